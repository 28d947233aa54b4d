"""Fitting a block into a model's window, channel by channel. Nothing here reads the store."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.present import Block, Channel, Item, OccasionKind

Measure = Callable[[Block], int]

TOO_LARGE = "PRESENT_TOO_LARGE"
_LEAST_TEXT = 200  # characters of an occasion
_CHARACTERS_PER_TOKEN = 12  # more than any tokenizer manages, so that a huge text is never measured whole


class Space(NamedTuple):
    """Tokens for the prompt: `wanted` leaves the output its full room, and `most` leaves it the least that will do."""

    wanted: int
    most: int
    tools: int = 0  # of which tools may take this many


def cut(block: Block, *channels: Channel) -> tuple[Channel, ...]:
    return tuple(dict.fromkeys((*block.truncated, *channels)))


def within(items: Iterable[Item], characters: int) -> tuple[Item, ...]:
    """The best items whose text fits. One that is too long does not keep out shorter ones behind it."""
    kept = []
    for item in items:
        if len(item.text) <= characters:
            kept.append(item)
            characters -= len(item.text) + 40
    return tuple(kept)


def appended(block: Block, space: Space, measure: Measure) -> Block | None:
    """The block for a context that goes on, or None if the window is full."""
    if len(block.occasion.text or "") > space.wanted * _CHARACTERS_PER_TOKEN:
        return None
    memory = within(block.memory, space.wanted // 2)
    if memory != block.memory:
        block = replace(block, memory=memory, truncated=cut(block, Channel.EVIDENCE))
    return block if measure(block) <= space.wanted else None


def fresh(whole: Block, space: Space, measure: Measure) -> Block:
    """The first block of a generation, with room to spare for the ticks that follow.

    Pinned notes and evidence packets are never cut. Then come tools, the occasion, notices, wakes, recall and turns.
    """
    bare = replace(whole, recent=(), memory=(), again=(), wakes=(), notices=(), tools=())
    block = _with_text(bare, _LEAST_TEXT)
    floor = measure(block)
    if floor > space.most:
        raise CoggError(
            FailureClass.INVALID_REQUEST,
            TOO_LARGE,
            f"The instructions, persona, pinned notes and evidence take {floor:,} tokens, "
            f"and the substrate's `context_size` leaves {space.most:,}.",
            action="Raise `context_size`, or shorten them.",
        )

    def grown(make: Callable[[int], Block], count: int, share: float) -> Block:
        """`make(n)` for the largest n that takes no more than this share of the free room."""
        limit = floor + share * (space.wanted - floor)
        if measure(make(count)) <= limit:
            return make(count)
        return make(bisect_right(range(1, count), limit, key=lambda n: measure(make(n))))

    def part(name: str, channel: Channel, values: tuple[object, ...], share: float, *, newest: bool = False) -> Block:
        def make(count: int) -> Block:
            kept = values[len(values) - count :] if newest else values[:count]
            truncated = cut(block, channel) if count < len(values) else block.truncated
            return replace(block, truncated=truncated, **{name: kept})  # type: ignore[arg-type]

        return grown(make, len(values), share) if values else block

    if whole.tools:
        block = part("tools", Channel.TOOLS, whole.tools, min(0.7, space.tools / max(1, space.wanted - floor)))
        left_out = [Channel.TOOLS] * (block.tools != whole.tools)
        bare, floor = replace(bare, tools=block.tools, truncated=cut(bare, *left_out)), measure(block)
    text = len(whole.occasion.text or "")
    if text > _LEAST_TEXT:
        most = min(text, space.wanted * _CHARACTERS_PER_TOKEN)
        block = grown(lambda more: _with_text(bare, _LEAST_TEXT + more), max(0, most - _LEAST_TEXT), 0.8)
    used = (measure(block) - floor) / max(1, space.wanted - floor)
    block = part("notices", Channel.FAILURES, whole.notices, used + (1 - used) * 0.15, newest=True)
    block = part("wakes", Channel.COMMITMENTS, whole.wakes, used + (1 - used) * 0.3)
    if whole.occasion.kind is OccasionKind.MEMORY_PRESSURE:
        block = part("recent", Channel.EXPERIENCES, whole.recent, 0.95)
    else:
        block = part("memory", Channel.EVIDENCE, whole.memory, used + (1 - used) * 0.4)
        block = part("recent", Channel.EXPERIENCES, whole.recent, used + (1 - used) * 0.6, newest=True)
    return block


def _with_text(block: Block, characters: int) -> Block:
    text = block.occasion.text or ""
    if len(text) <= characters:
        return block
    occasion = replace(block.occasion, text=text[:characters], omitted=len(text) - characters)
    return replace(block, occasion=occasion, truncated=cut(block, Channel.OCCASION))
