"""The members' answers as evidence packets, and the observations that they rest on."""

from collections.abc import Sequence

from pydantic import JsonValue

from cogg.flows.council.bench import Sitter
from cogg.kernel.core import Core
from cogg.kernel.memory import items, notes
from cogg.kernel.seam.evidence import Evidence, Packet, canonical, packet
from cogg.kernel.seam.proposal import Outcome, Proposal
from cogg.kernel.tick.occasion import Chosen
from cogg.kernel.tick.present import Draft

_LONGEST_SHOWN = 2000  # bytes of one answer that the other members are shown
_ABRIDGED = 400  # characters


def given(chosen: Chosen) -> tuple[Packet, ...]:
    """What every member starts from: the host's packets, and one that stands for the occasion."""
    occasion = packet("cogg", {"occasion": str(chosen.occasion.id)})
    return (*(it for it in (chosen.evidence.inputs if chosen.evidence else ()) if it != occasion), occasion)


def observations(inputs: Sequence[Packet]) -> tuple[Packet, ...]:
    """An inference adds no source: it comes after the observations that it was drawn from."""
    return tuple(it for it in inputs if not it.body.sources)


def of(sitter: Sitter, outcome: Outcome, roots: Sequence[Packet]) -> Packet:
    content = {"kind": str(outcome.kind)} | outcome.model_dump(mode="json", exclude_defaults=True)
    return packet(f"{sitter.name} ({sitter.role})", content, sources=roots)


def shown(head: str, occasion: int, inputs: Sequence[Packet], answers: Sequence[Packet]) -> Evidence | None:
    """The answers as the evidence of a further attempt, or None if they do not fit beside the inputs."""
    try:
        return Evidence(head=head, occasion=str(occasion), inputs=(*inputs, *answers))
    except ValueError:
        return None


def abridged(answer: Packet, roots: Sequence[Packet]) -> Packet:
    content = answer.body.content
    if len(canonical(content)) <= _LONGEST_SHOWN or not isinstance(content, dict):
        return answer
    short: JsonValue = {"kind": content["kind"], "text": str(content.get("text", ""))[:_ABRIDGED], "abridged": True}
    return packet(answer.body.producer, short, sources=roots)


def cited(core: Core, draft: Draft, proposal: Proposal) -> list[str]:
    """The earlier turns that it rests on. A note stands for what it was learned from, so the two count once."""
    handles = {handle for note in proposal.notes for handle in (*note.sources, *note.any_of)}
    handles.update(proposal.sources, proposal.action.sources if proposal.action else ())
    present = draft.present
    # What a member was not shown is a guess, and must not win it a tie.
    known = {item.id for block in present.blocks for item in (*block.pinned, *block.recent, *block.memory)}
    known.update(block.occasion.handle or "" for block in present.blocks[:-1])
    waiting = {items.number(handle) for handle in handles & known}
    if not waiting:
        return []
    seen, roots = set(waiting), []
    with core.read() as tx:
        while waiting:
            item = waiting.pop()
            under = {*notes.sources(tx, item), *notes.sources(tx, item, any_of=True)}
            roots += [item] * (not under)
            waiting |= under - seen
            seen |= under
        return [it.id for it in items.load(tx, sorted(roots))]
