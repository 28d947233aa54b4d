"""Building the present for one substrate, with the manifest that records exactly what it shows."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from cogg.kernel import clock, notices
from cogg.kernel.actions import intents
from cogg.kernel.actions.catalogue import NO_TOOLS, Catalogue
from cogg.kernel.beliefs import standing
from cogg.kernel.beliefs.reading import Reading
from cogg.kernel.chain import log
from cogg.kernel.chain.records import Manifest, Occasioned, Owner, ShownWake
from cogg.kernel.core import Core
from cogg.kernel.memory import compaction, items, recall
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.seam.present import Block, Channel, ComingWake, Coverage, Item, OccasionKind, Present
from cogg.kernel.seam.proposal import NoteType
from cogg.kernel.seam.substrate import Capability, Profile, Substrate
from cogg.kernel.seam.tools import ActionState, Tool
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Inbox, Origin, State
from cogg.kernel.tick import context, fitting, offering
from cogg.kernel.tick.context import Context
from cogg.kernel.wakes import book

RECENT = 20
RECALLED = 8
WAKES = 32
WATCHES = 8
NOTICES = 8
_AGAIN = 3
_MOST_BLOCKS = 400
_LEAST_OUTPUT = 128

_WHOLE = tuple(Coverage(channel, completed=True, truncated=False) for channel in Channel)
_CUT = tuple(Coverage(channel, completed=False, truncated=True) for channel in Channel)


@dataclass(frozen=True, slots=True)
class Ask:
    """One place in a route: which substrate is to be asked, and how."""

    substrate: Substrate
    tokens_left: int  # that this tick may still generate
    repair: str | None = None
    more_room_than: int = 0  # the output limit at which the last answer was cut off
    smaller_than: int | None = None  # the size of a prompt that the server rejected
    brief: str | None = None  # follows the persona: this substrate's part, where several are asked together


@dataclass(frozen=True, slots=True)
class Draft:
    """A present that is ready for admission."""

    ask: Ask
    occasion: Inbox
    evidence: Evidence | None
    state: State  # the anchors
    present: Present
    manifest: Manifest
    new_tokens: int
    room: int  # the output limit
    catalogue: Catalogue = NO_TOOLS  # every tool that it may call, shown or not


class _Gathered(NamedTuple):
    """Everything that a present could show, and the ids that a manifest needs to name it."""

    state: State
    manifest: Manifest
    whole: Block
    wakes: dict[ComingWake, ShownWake]
    notices: list[int]
    context: Context | None  # the generation that could go on


def present(core: Core, occasion: Inbox, ask: Ask, evidence: Evidence | None = None) -> Draft:
    """Measuring may load a model, so it is done after the store is read, outside any transaction."""
    profile = ask.substrate.profile
    catalogue = offering.catalogue_for(core, occasion, profile)
    with core.read() as tx:
        found = _gather(core, tx, occasion, evidence, ask, catalogue)
    room = min(max(profile.max_output_tokens or ask.tokens_left, 2 * ask.more_room_than), ask.tokens_left)
    earlier, block, tokens = None, found.whole, 0
    if profile.window:
        earlier, block, tokens = _fit(core, found, ask, profile.window, room)
        room = min(room, profile.window - tokens)
    shown = found.manifest.model_copy(
        update={
            "first": earlier.first if earlier else found.state.tick + 1,
            "tokens": tokens,
            "omitted": block.occasion.omitted,
            "pinned": _numbers(block.pinned),
            "recent": _numbers(block.recent),
            "memory": _numbers(block.memory),
            "again": _numbers(block.again),
            "marks": {
                items.number(it.id): it.standing for it in (*block.pinned, *block.memory, *block.again) if it.standing
            },
            "wakes": tuple(found.wakes[wake] for wake in block.wakes),
            "notices": tuple(found.notices[len(found.notices) - len(block.notices) :]),
            "truncated": block.truncated,
        }
    )
    new_tokens = max(0, tokens - earlier.tokens) if earlier else tokens
    built = _present(core, found, ask, earlier, block)
    return Draft(ask, occasion, evidence, found.state, built, shown, new_tokens, room, catalogue)


def occasioned(row: Inbox) -> Occasioned:
    return Occasioned(
        id=row.id,
        kind=OccasionKind(row.kind),
        origin=Origin(row.origin),
        at=row.at,
        text=row.text,
        reason=row.reason,
        key=row.key,
        wake=row.wake,
        cause=row.cause,
        reminder=row.deliver_by is not None,
        missed=row.missed,
        action=row.action,
        outcome=ActionState(row.outcome) if row.outcome else None,
    )


def context_name(state: State) -> str:
    return state.genesis.removeprefix("sha256:")[:24]


def briefed(persona: str, brief: str | None) -> str:
    return f"{persona}\n\n{brief}".lstrip() if brief else persona


def coverage(blocks: tuple[Block, ...]) -> tuple[Coverage, ...]:
    """What the newest block cut, and the turns and tools that the context began without."""
    truncated = {*blocks[-1].truncated, *({Channel.EXPERIENCES, Channel.TOOLS} & {*blocks[0].truncated})}
    return tuple([cut if cut.channel in truncated else whole for whole, cut in zip(_WHOLE, _CUT, strict=True)])


def callable_tools(blocks: tuple[Block, ...], ranked: tuple[Tool, ...]) -> tuple[Tool, ...]:
    result, shown = blocks[-1].occasion.result, {tool.name for tool in blocks[0].tools}
    return () if result and not result.rounds_left else tuple([tool for tool in ranked if tool.name in shown])


def _gather(core: Core, tx: Tx, row: Inbox, evidence: Evidence | None, ask: Ask, catalogue: Catalogue) -> _Gathered:
    state, zone, occasion, profile = tx.state, core.settings.zone, occasioned(row), ask.substrate.profile
    shown = Manifest(
        at=tx.now,
        seq=state.seq,
        epoch=state.epoch,
        settings=state.settings,
        first=0,
        dialect=profile.dialect,
        last_item=state.items,
        woken=tuple(wake.reason for wake in book.waiting_for(tx, occasion.kind) if wake.reason),
        rounds_left=intents.rounds_left(tx, core.settings, row) if row.action else 0,
        self_update_granted=state.self_grant == row.id and Capability.UPDATE_SELF in profile.capabilities,
        shared=bool(ask.brief) and Capability.READ_MEMORY in profile.capabilities,
    )
    happened = context.occasion_of(tx, occasion, shown, zone)
    reading = Reading(tx, occasion=row)
    summarising = occasion.kind is OccasionKind.MEMORY_PRESSURE
    memory: list[Item]
    if Capability.READ_MEMORY not in profile.capabilities:
        recent, memory, more_turns = [], [], False
    elif summarising:
        recent, memory, more_turns = items.unsummarised(tx, zone, limit=compaction.MOST_TURNS), [], False
    else:
        recent = _recent(core, tx)
        more_turns, recent = len(recent) > RECENT, recent[-RECENT:]
        query = "\n".join(
            filter(None, (happened.result.request,) if happened.result else (happened.text, happened.reason))
        )
        memory = recall.recall(tx, query, zone, limit=RECALLED, quick=True, embedder=core.embedder)
        if procedures := tuple(item for item in memory if item.type is NoteType.PROCEDURE):
            shown = shown.model_copy(update={"procedures": _numbers(procedures)})
    booked = list(islice((wake for wake, _ in book.plain(tx) if wake.owner is not Owner.IDLE), WAKES + 1))
    watches = [wake for wake, _ in islice(book.watches(tx), WATCHES + 1)]
    wakes = [ShownWake.model_validate(wake, from_attributes=True) for wake in (*booked[:WAKES], *watches[:WATCHES])]
    news = notices.newest(tx, after=state.noticed, limit=NOTICES + 1)
    cuts = {Channel.COMMITMENTS: len(booked) > WAKES or len(watches) > WATCHES, Channel.FAILURES: len(news) > NOTICES}
    coming = {context.coming(tx, wake, zone): wake for wake in wakes}
    offer = offering.offer(catalogue, happened, profile)
    whole = Block(
        at=clock.moment(tx.now, zone),
        occasion=happened,
        pinned=standing.assess(reading, items.pinned(tx, zone)),
        recent=tuple(recent),
        memory=standing.recalled(reading, memory, zone),
        wakes=tuple(coming),
        notices=tuple(payloads.read(tx, notice.text) for notice in news[-NOTICES:]),
        inputs=evidence.inputs if evidence else (),
        tools=offer.tools,
        self_update_granted=shown.self_update_granted,
        truncated=tuple(channel for channel, is_cut in (cuts | {Channel.EXPERIENCES: more_turns}).items() if is_cut),
    )
    earlier = _continuable(core, reading, profile, shown.shared) if profile.window and not summarising else None
    if earlier and not offer.is_met_by(earlier.blocks[0]):
        earlier = None
    return _Gathered(state, shown, whole, coming, [notice.id for notice in news[-NOTICES:]], earlier)


def _recent(core: Core, tx: Tx) -> list[Item]:
    """One more turn than is shown. A turn changes only by erasure, so only the new ones are read."""
    basis, known = core.recent
    if basis != (tx.state.epoch, core.settings.timezone) or (known and items.number(known[-1].id) > tx.state.items):
        known = []
    new = items.recent(tx, core.settings.zone, limit=RECENT + 1, after=items.number(known[-1].id) if known else 0)
    turns = (known + new)[-RECENT - 1 :]
    core.recent = (tx.state.epoch, core.settings.timezone), turns
    return turns


def _continuable(core: Core, reading: Reading, profile: Profile, shared: bool) -> Context | None:
    """The context goes on while the same substrate answers under the same settings, and nothing shown was revised.

    Substrates that are asked together, and may read memory, go on from the same blocks, each under its own brief.
    """
    tx, state = reading.tx, reading.tx.state
    last = next(log.commits(tx, state.tick, state.tick)).entry.commit
    if not (last and (shown := last.present)) or last.occasion.kind is OccasionKind.MEMORY_PRESSURE:
        return None
    saw_it = shared == shown.shared and (shared or last.bindings[-1].substrate == profile.name)
    same = saw_it and (shown.dialect, shown.settings) == (profile.dialect, state.settings)
    if not same or state.revised > shown.seq or state.tick - shown.first >= _MOST_BLOCKS:
        return None
    core.context = found = context.load(tx, shown.first, state.tick, core.settings.zone, core.context)
    return found if all(standing.of(reading, note) == mark for note, mark in found.marks.items()) else None


def _fit(core: Core, found: _Gathered, ask: Ask, window: int, room: int) -> tuple[Context | None, Block, int]:
    kept_free = min(room, window // 2 if ask.more_room_than or ask.substrate.profile.max_output_tokens else window // 8)
    space = fitting.Space(window - max(kept_free, min(room, _LEAST_OUTPUT)), window - min(room, _LEAST_OUTPUT))
    if ask.smaller_than is not None:
        space = fitting.Space(min(space.wanted, ask.smaller_than * 2 // 3), min(space.most, ask.smaller_than - 1))
    space = space._replace(tools=window // 4)
    sizes: dict[int, tuple[Block, int]] = {}

    def measure(earlier: Context | None, block: Block) -> int:
        if id(block) not in sizes:
            sizes[id(block)] = block, ask.substrate.measure(_present(core, found, ask, earlier, block))
        return sizes[id(block)][1]

    if earlier := found.context:
        block = fitting.appended(_only_new(found, earlier), space, lambda block: measure(earlier, block))
        if block:
            return earlier, block, measure(earlier, block)
    block = fitting.fresh(found.whole, space, lambda block: measure(None, _without_twins(block)))
    block = _without_twins(block)
    return None, block, measure(None, block)


def _only_new(found: _Gathered, earlier: Context) -> Block:
    whole = found.whole

    def new(candidates: tuple[Item, ...]) -> tuple[Item, ...]:
        return tuple(item for item in candidates if items.number(item.id) not in earlier.items)

    recent = tuple(item for item in new(whole.recent) if items.number(item.id) > earlier.last_item)
    block = replace(
        whole,
        pinned=new(whole.pinned),
        tools=(),
        recent=recent,
        memory=new(whole.memory),
        again=tuple(item for item in whole.memory[:_AGAIN] if items.number(item.id) in earlier.items),
        wakes=tuple(wake for wake in whole.wakes if found.wakes[wake] not in earlier.wakes),
        truncated=tuple(it for it in whole.truncated if it is not Channel.EXPERIENCES or len(recent) == RECENT),
    )
    return _without_twins(block)


def _without_twins(block: Block) -> Block:
    """What is recalled and also pinned or recent is shown once, and marked as a match."""
    elsewhere = {item.id for item in (*block.pinned, *block.recent)}
    again = (*block.again, *(item for item in block.memory[:_AGAIN] if item.id in elsewhere))
    return replace(block, memory=tuple(item for item in block.memory if item.id not in elsewhere), again=again[:_AGAIN])


def _present(core: Core, found: _Gathered, ask: Ask, earlier: Context | None, block: Block) -> Present:
    whole, blocks = found.whole, (*earlier.blocks, block) if earlier else (block,)
    seen = whole
    if block is not whole:
        ids = {item.id for item in (*block.recent, *block.memory, *block.pinned)}
        before = earlier.items if earlier else ()
        recent, memory = (
            tuple(item for item in channel if item.id in ids or items.number(item.id) in before)
            for channel in (whole.recent, whole.memory)
        )
        seen = replace(block, recent=recent, memory=memory, wakes=whole.wakes if earlier else block.wakes)
    return Present(
        subject=core.name,
        context=context_name(found.state),
        tick=found.state.tick,
        now=block.at,
        persona=briefed(core.settings.persona, ask.brief),
        occasion=block.occasion,
        pinned=whole.pinned,
        recent=seen.recent,
        memory=seen.memory,
        wakes=seen.wakes,
        notices=block.notices,
        inputs=block.inputs,
        tools=callable_tools(blocks, whole.tools),
        self_update_granted=block.self_update_granted,
        coverage=coverage(blocks),
        blocks=blocks,
        repair=ask.repair,
    )


def _numbers(shown: tuple[Item, ...]) -> tuple[int, ...]:
    return tuple([int(item.id[1:]) for item in shown])
