"""The generations of a subject's context, from the manifests that its commits signed."""

from cogg.kernel.chain import log
from cogg.kernel.core import Core
from cogg.kernel.seam.substrate import Continuation
from cogg.kernel.values import Frozen


class Generation(Frozen):
    """The ticks that shared one append-only prompt. The other fields are as of the last of them."""

    first_tick: int
    last_tick: int
    substrate: str
    model: str
    dialect: str | None
    tokens: int  # up to the end of the last answer
    window: int | None  # of that substrate, if it is still in the route
    continuation: Continuation | None  # where its KV came from


def generations(core: Core, *, limit: int, before: int | None = None) -> list[Generation]:
    """The newest first; or those before a tick."""
    if not core.born:
        return []
    found: list[Generation] = []
    windows = {step.name: step.window for step in core.settings.route}
    with core.read() as tx:
        tick = tx.state.tick if before is None else min(tx.state.tick, before - 1)
        while tick > 0 and len(found) < limit:
            commit = next(log.commits(tx, tick, tick)).entry.commit
            if commit and (shown := commit.present):
                by = commit.bindings[-1]
                generation = Generation(
                    first_tick=shown.first,
                    last_tick=tick,
                    substrate=by.substrate,
                    model=by.model,
                    dialect=shown.dialect,
                    tokens=shown.tokens + (by.usage.output_tokens if by.usage else 0),
                    window=windows.get(by.substrate),
                    continuation=by.usage.continuation if by.usage else None,
                )
                found.append(generation)
                tick = shown.first
            tick -= 1
    return found
