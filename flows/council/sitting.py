"""A council's part of a tick.

( each member at once: present → attempt → validate ) → weigh, again while they disagree → select → render → commit
"""

from contextlib import suppress
from dataclasses import replace

from cogg.flows.assembly import Seat
from cogg.flows.council import packets, selection
from cogg.flows.council.bench import Bench
from cogg.flows.council.hearing import Hearing, Reply
from cogg.flows.council.minutes import Candidate, Minutes, Part, Round, Voice
from cogg.flows.council.settings import LEAST_SHARE
from cogg.flows.step import Step
from cogg.kernel.failures import CoggError, StoreError
from cogg.kernel.seam.evidence import Evidence, Packet
from cogg.kernel.seam.proposal import Abstention, Proposal, Transition
from cogg.kernel.store.locks import Phase, TickLock
from cogg.kernel.tick import events
from cogg.kernel.tick.commit import commit, pass_over
from cogg.kernel.tick.occasion import Chosen
from cogg.kernel.tick.results import TickResult
from cogg.kernel.tick.route import Route
from cogg.kernel.tick.validate import Verdict


def convene(seat: Seat, bench: Bench, step: Step, lock: TickLock, chosen: Chosen, route: Route) -> TickResult:
    sitting = _Sitting(seat, bench, step, chosen, route)
    try:
        sitting.debate()
        if sitting.standing and not route.stopped and (result := sitting.conclude(lock)):
            return result
    finally:
        with suppress(StoreError):  # then the next tick finds the attempts interrupted
            sitting.release()
    return step(route.give_up)


class _Sitting:
    def __init__(self, seat: Seat, bench: Bench, step: Step, chosen: Chosen, route: Route) -> None:
        self.standing: dict[str, Reply] = {}  # each member's last answer
        self._core, self._bench, self._step, self._chosen, self._route = seat.core, bench, step, chosen, route
        self._hearing = Hearing(seat.core, chosen, route, step, seat.stopping.is_set)
        self._inputs = packets.given(chosen)
        self._roots = packets.observations(self._inputs)
        self._rounds: list[Round] = []
        self._candidates: tuple[Candidate, ...] = ()
        self._released: set[int] = set()

    def debate(self) -> None:
        """A member who fails in a later round stands by its last answer. A reminder waits for one round only."""
        bench, hearing = self._bench, self._hearing
        most = min(bench.settings.rounds, self._core.settings.limits.max_recursive_cogg_rounds)
        sitters, evidence = bench.members, self._chosen.evidence
        for number in range(1 if self._chosen.occasion.deliver_by else most):
            share = hearing.tokens_left // (len(sitters) + bool(bench.renderer))
            if number and (share < LEAST_SHARE or evidence is None):
                return
            replies = hearing.ask(sitters, evidence, max(share, 1))
            self._step(self.weigh, replies)
            answered = [it for it in replies if _proposal(it)]
            if len(self._rounds[-1].camps) < 2 or not answered or self._route.stopped:
                return
            self.release(*self.standing.values())
            answers = [
                packets.of(it.sitter, said, self._roots) for it in self.standing.values() if (said := _proposal(it))
            ]
            evidence = self._shown([packets.abridged(it, self._roots) for it in answers])
            # The others' answers may quote memory, so a member that may not read it sits in the first round only.
            if not (sitters := tuple(it.sitter for it in answered if it.sitter.reads_memory)):
                return

    def weigh(self, replies: list[Reply]) -> None:
        self.standing |= {it.sitter.name: it for it in replies if it.verdict}
        proposals, sources = {}, {}
        for name, reply in self.standing.items():
            if reply.verdict and (proposal := _proposal(reply)):
                proposals[name], draft = proposal, reply.verdict.emission.admission.draft
                sources[name] = [*(it.id for it in self._roots), *packets.cited(self._core, draft, proposal)]
        self._candidates = selection.candidates(proposals, sources)
        camps = tuple(it.members for it in self._candidates if it.members)
        self._rounds.append(Round(voices=tuple(map(self._voice, replies)), camps=camps))

    def conclude(self, lock: TickLock) -> TickResult | None:
        """Commit through the attempt of the member whose proposal it is, so that its own authority is what is checked.

        A null that nobody proposed goes through the first who proposed anything. If all abstain, so does the council.
        """
        proposers = [it for it in self.standing.values() if _proposal(it)]
        speaker = (proposers or list(self.standing.values()))[0]
        assert speaker.verdict
        try:
            verdict = speaker.verdict
            if proposers:
                chosen = self._step(
                    selection.select, self._bench.settings.selection, self._bench.root, self._candidates
                )
                speaker = next((self.standing[it] for it in self._candidates[chosen].members), speaker)
                verdict = self._decided(speaker, chosen)
            if self._route.stopped:
                return None
            self.release(speaker)
            lock.enter(Phase.COMMITTING)
            result = self._step(commit, self._core, verdict)
        except CoggError as error:
            speaker.route.failed(error)
            return None
        self._released.update(speaker.attempts)
        return result

    def release(self, *kept: Reply) -> None:
        """Settle every answer but these, which gives back what its attempt had reserved and did not use."""
        held = self._released.union(*(reply.attempts for reply in kept))
        heard = [it.verdict for it in self._hearing.replies if it.verdict and it.attempts[-1] not in held]
        if heard:
            pass_over(self._core, heard)
            self._released.update(it.emission.admission.id for it in heard)

    def _decided(self, speaker: Reply, chosen: int) -> Verdict:
        assert speaker.verdict
        proposal, rendering = self._render(speaker, self._candidates[chosen].proposal)
        minutes = Minutes(
            observations=self._roots,
            rounds=tuple(self._rounds),
            candidates=self._candidates,
            selection=self._bench.settings.selection,
            chosen=chosen,
            renderer=rendering,
        )
        rounds = [
            events.Round(tuple(attempt for voice in it.voices for attempt in voice.attempts), len(it.camps) > 1)
            for it in self._rounds
        ]
        rounds += [events.Round(rendering.attempts)] if rendering else []
        record = minutes.model_dump_json(exclude_defaults=True)
        return replace(speaker.verdict, outcome=proposal, rounds=tuple(rounds), deliberation=record)

    def _render(self, speaker: Reply, proposal: Proposal) -> tuple[Proposal, Voice | None]:
        """Only the text of the renderer's speech is taken. Without one, the member's own words stand."""
        renderer, left = self._bench.renderer, self._hearing.tokens_left
        if not renderer or proposal.kind is not Transition.SPEECH or left <= 0:
            return proposal, None
        intent = packets.of(speaker.sitter, Proposal(kind=proposal.kind, text=proposal.text), self._roots)
        if (evidence := self._shown([intent])) is None:
            return proposal, None
        (reply,) = self._hearing.ask([renderer], evidence, left)
        if (worded := _proposal(reply)) and worded.kind is Transition.SPEECH:
            proposal = proposal.model_copy(update={"text": worded.text})
        return proposal, self._voice(reply)

    def _shown(self, answers: list[Packet]) -> Evidence | None:
        return packets.shown(self._hearing.anchors.head, self._chosen.occasion.id, self._inputs, answers)

    def _voice(self, reply: Reply) -> Voice:
        who = {"member": reply.sitter.name, "role": reply.sitter.role, "attempts": reply.attempts}
        if reply.verdict:
            part = Part.ABSTAINED if isinstance(reply.verdict.outcome, Abstention) else Part.PROPOSED
            how: dict[str, object] = {"packet": packets.of(reply.sitter, reply.verdict.outcome, self._roots)}
        elif reply.error:
            part, how = Part.FAILED, {"failure": reply.error.failure_class, "code": reply.error.code}
        else:
            failing = self._chosen.failing.get(reply.sitter.name)
            part, how = Part.ABSENT, {"failure": failing.failure, "code": failing.code} if failing else {}
        return Voice.model_validate({**who, "part": part, **how})


def _proposal(reply: Reply) -> Proposal | None:
    outcome = reply.verdict.outcome if reply.verdict else None
    return outcome if isinstance(outcome, Proposal) else None
