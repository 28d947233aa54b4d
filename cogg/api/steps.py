"""The tick's own steps, for a host that approves each transition itself: admit, respond, commit."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cogg.api.part import Part
from cogg.flows.perceiving import observed
from cogg.flows.step import call
from cogg.kernel.failures import CoggError, ConfigError, FailureClass, StoreError
from cogg.kernel.seam.evidence import Evidence, Packet, parse_evidence
from cogg.kernel.seam.present import Present
from cogg.kernel.seam.proposal import Outcome, parse_outcome
from cogg.kernel.seam.substrate import Answer, Usage
from cogg.kernel.store.tables import Inbox, InboxState
from cogg.kernel.tick import attempt, commit, occasion, present, reports
from cogg.kernel.tick.attempt import Emission
from cogg.kernel.tick.results import TickResult
from cogg.kernel.tick.validate import Verdict, validate
from cogg.kernel.views.status import status


@dataclass(slots=True)
class Admission:
    """An attempt that a host holds: its budget is reserved, and its present is frozen."""

    present: Present
    head: str
    _admitted: attempt.Admission = field(repr=False)
    _emission: Emission | None = field(default=None, repr=False)


class Steps(Part):
    def bind(self, packets: Iterable[Packet], *, occasion: str | None = None) -> Evidence:
        """Bind packets to the current head and to an occasion: by default the first that is held, or else the next."""
        now = status(self._core)
        waiting = sorted(now.pending, key=lambda it: it.state is not InboxState.HELD)
        if not waiting:
            raise ConfigError("NOTHING_PENDING", "There is no occasion to bind evidence to.")
        return parse_evidence({"head": now.head, "occasion": occasion or waiting[0].id, "inputs": list(packets)})

    def admit(self, context: Evidence | None = None, *, substrate: str | None = None) -> Admission | None:
        """Begin an attempt on the next occasion, or return None if none is due. The default substrate is the first."""
        core, route = self._core, self._assembly.seat(self.name).route
        asked = next((it for it in route if substrate in (None, it.profile.name)), None)
        if asked is None:
            raise ConfigError("UNKNOWN_SUBSTRATE", f"The route of {self.name} has no substrate {substrate!r}.")
        with core.tick_lock() as lock:
            chosen = occasion.occasion(core, lock, evidence=context and parse_evidence(context))
            if isinstance(chosen, occasion.Chosen) and chosen.occasion.files:
                chosen = observed(self._assembly.seat(self.name), call, chosen)
            if isinstance(chosen, TickResult):
                if error := chosen.error:
                    raise CoggError(error.failure_class, error.code, error.message, retry_after=error.retry_after)
                return None
            ask = present.Ask(asked, core.settings.limits.max_tokens_per_tick)
            draft = present.present(core, chosen.occasion, ask, chosen.evidence)
            return Admission(draft.present, draft.state.head, attempt.admit(core, draft, hosted=True))

    def respond(self, admission: Admission) -> Outcome:
        """Ask the substrate, once, and return its validated proposal or abstention. Nothing is committed."""
        if admission._emission is None:
            admission._emission = attempt.respond(self._core, admission._admitted)
        return validate(self._core, admission._emission).outcome

    def commit(self, admission: Admission, outcome: object) -> TickResult:
        """Commit a proposal, or record an abstention, whoever made it. Every gate applies."""
        core, emission = self._core, self._emission(admission)
        try:
            with attempt.failing(core, emission):
                verdict = Verdict(emission, parse_outcome(outcome))
            return commit.commit(core, verdict)
        except StoreError:
            raise
        except CoggError as error:
            with core.read() as tx:
                return reports.failed(core, tx, tx.need(Inbox, emission.admission.draft.occasion.id), error)
        finally:
            self._changed()

    def reject(self, admission: Admission) -> None:
        """End the attempt without a commit. It is charged for what it used, and the occasion stays pending."""
        emission = self._emission(admission)
        error = CoggError(FailureClass.POLICY_DENIED, "HOST_REJECTED", "The host rejected the proposal.")
        attempt.fail(self._core, emission.admission, error, emission.answer.usage, emission.seconds)

    def _emission(self, admission: Admission) -> Emission:
        return admission._emission or Emission(admission._admitted, Answer(None, Usage()), 0)
