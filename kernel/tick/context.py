"""A subject's append-only context, read back from the manifests that its commits signed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta, tzinfo

from cogg.kernel import clock, selfhood
from cogg.kernel.actions import catalogue, journal
from cogg.kernel.beliefs import claims, standing
from cogg.kernel.chain import log
from cogg.kernel.chain.projections import last_item
from cogg.kernel.chain.records import Commit, Entry, Manifest, Occasioned, Owner, ShownWake, WakeGrant
from cogg.kernel.memory import items
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.seam.present import ActionResult, Block, ComingWake, Item, Occasion, Standing
from cogg.kernel.seam.proposal import Note, Proposal, Transition, Wake
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Action, Inbox, Notice
from cogg.kernel.watches import conditions

_REQUEST = 1000  # characters


@dataclass(frozen=True, slots=True)
class Context:
    """One generation: the blocks since the last fresh start, and what they have shown."""

    first: int
    blocks: tuple[Block, ...] = ()
    items: frozenset[int] = frozenset()
    wakes: frozenset[ShownWake] = frozenset()
    marks: Mapping[int, Standing | None] = field(default_factory=dict)  # of every note in it, as it was shown
    last_item: int = 0
    tokens: int = 0  # up to the end of the last answer

    def extended(self, tx: Tx, entry: Entry, zone: tzinfo) -> "Context":
        commit = entry.commit
        assert commit and commit.present
        shown, used = commit.present, commit.bindings[-1].usage
        block = replace(block_of(tx, commit.occasion, shown, zone), answer=proposal_of(tx, entry, commit, zone))
        written = (*(turn.item for turn in entry.turns), *(note.item for note in entry.notes if not note.pinned))
        notes = [items.number(item.id) for item in (*block.pinned, *block.memory) if item.key]
        notes += [note.item for note in entry.notes]
        return Context(
            self.first,
            (*self.blocks, block),
            self.items.union(shown.pinned, shown.recent, shown.memory, written),
            self.wakes.union(shown.wakes),
            {**self.marks, **{note: shown.marks.get(note) for note in notes}},
            # Turns that a host imported during the attempt came before this commit's, and have not been shown.
            last_item(entry, shown.last_item) if entry.seq == shown.seq + 1 else shown.last_item,
            shown.tokens + (used.output_tokens if used else 0),
        )


def load(tx: Tx, first: int, last: int, zone: tzinfo, known: Context | None = None) -> Context:
    """The generation that began at tick `first`, up to tick `last`. `known` spares reading its start again."""
    context = known if known and known.first == first and first + len(known.blocks) <= last + 1 else Context(first)
    for signed in log.commits(tx, first + len(context.blocks), last):
        context = context.extended(tx, signed.entry, zone)
    return context


def occasion_of(tx: Tx, occasion: Occasioned, shown: Manifest, zone: tzinfo) -> Occasion:
    text = payloads.read(tx, occasion.text)
    reasons = [payloads.read(tx, reason) for reason in (occasion.reason, *shown.woken) if reason]
    return Occasion(
        id=str(occasion.id),
        kind=occasion.kind,
        at=clock.moment(occasion.at, zone),
        text=text[: -shown.omitted] if text and shown.omitted and text != payloads.ERASED else text,
        reason="\n".join(reasons) or None,
        key=payloads.read(tx, occasion.wake),
        handle=None if text is None else f"m{shown.last_item + 1}",
        reminder=occasion.reminder,
        missed=occasion.missed,
        omitted=shown.omitted,
        result=_result(tx, occasion, shown),
    )


def _result(tx: Tx, occasion: Occasioned, shown: Manifest) -> ActionResult | None:
    if occasion.action is None or occasion.outcome is None:
        return None
    action = tx.need(Action, occasion.action)
    root = tx.need(Inbox, action.root)
    request = payloads.read(tx, root.text or root.reason) or ""
    return ActionResult(journal.call_of(tx, action), occasion.outcome, request[:_REQUEST], shown.rounds_left)


def coming(tx: Tx, wake: ShownWake, zone: tzinfo) -> ComingWake:
    due_at = None if wake.due_at is None else clock.moment(wake.due_at, zone)
    return ComingWake(
        payloads.read(tx, wake.key), payloads.read(tx, wake.reason) or "", due_at, wake.cron, wake.reminder
    )


def block_of(tx: Tx, occasion: Occasioned, shown: Manifest, zone: tzinfo) -> Block:
    def as_shown(ids: tuple[int, ...]) -> tuple[Item, ...]:
        return standing.marked(items.load(tx, ids, zone), shown.marks)

    evidence, tools = payloads.read(tx, shown.evidence), payloads.read(tx, shown.tools)
    return Block(
        at=clock.moment(shown.at, zone),
        occasion=occasion_of(tx, occasion, shown, zone),
        pinned=as_shown(shown.pinned),
        recent=as_shown(shown.recent),
        memory=as_shown(shown.memory),
        again=as_shown(shown.again),
        wakes=tuple(coming(tx, wake, zone) for wake in shown.wakes),
        notices=tuple(payloads.read(tx, tx.need(Notice, notice).text) for notice in shown.notices),
        inputs=Evidence.model_validate_json(evidence).inputs if evidence and evidence != payloads.ERASED else (),
        tools=catalogue.from_text(tools) if tools and tools != payloads.ERASED else (),
        self_update_granted=shown.self_update_granted,
        truncated=shown.truncated,
    )


def proposal_of(tx: Tx, entry: Entry, commit: Commit, zone: tzinfo) -> Proposal:
    """The part of a proposal that was committed. It was validated then, so it is not validated again."""
    own = {turn.item for turn in entry.turns}.union(*(file.notes for file in entry.files))
    notes = [
        Note.model_construct(
            key=payloads.read(tx, note.key),
            type=note.type,
            text=payloads.read(tx, note.text),
            sources=tuple(item.id for item in items.load(tx, (it for it in note.sources if it not in own))),
            closed=note.closed,
            due=None if note.due is None else clock.moment(note.due, zone).replace(tzinfo=None),
            omissions=payloads.read(tx, note.omissions),
            any_of=tuple(item.id for item in items.load(tx, note.any_of)),
            claim=claims.as_proposed(tx, note.claim, zone) if note.claim else None,
        )
        for note in entry.notes
        if note.item not in own
    ]
    action = journal.call_of(tx, tx.need(Action, commit.action.id)) if commit.action else None
    return Proposal.model_construct(
        kind=commit.transition,
        text=payloads.read(tx, commit.text),
        sources=tuple(item.id for item in items.load(tx, commit.sources)),
        action=action,
        update=selfhood.as_update(notes) if commit.transition is Transition.SELF_UPDATE else None,
        notes=tuple(note for note in notes if not selfhood.is_reserved(note.key)),
        wakes=tuple(_asked(tx, wake, zone) for wake in entry.wakes if wake.owner in (Owner.SUBJECT, Owner.PERSON)),
        cancel_wakes=tuple(payloads.read(tx, key) for key in commit.cancelled),
        uncertainties=tuple(payloads.read(tx, doubt) for doubt in commit.uncertainties),
    )


def _asked(tx: Tx, wake: WakeGrant, zone: tzinfo) -> Wake:
    at = wake.requested_at if wake.kind in ("at", "whichever_first") and wake.after is None else None
    return Wake.model_construct(
        kind=wake.kind,
        after=None if wake.after is None else timedelta(milliseconds=wake.after),
        at=None if at is None else clock.moment(at, zone).replace(tzinfo=None),
        cron=wake.cron,
        key=None if wake.unnamed else payloads.read(tx, wake.key),
        reason=payloads.read(tx, wake.reason) or "",
        reminder=wake.reminder,
        urgency=wake.urgency,
        expected_value=wake.expected_value,
        **conditions.as_asked(tx, wake),
    )
