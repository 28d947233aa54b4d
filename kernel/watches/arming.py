"""Who may watch what, and turning a granted wake into a watch."""

import re
from collections.abc import Sequence

import sqlalchemy as sa

from cogg.kernel.chain.records import WakeGrant, Watched
from cogg.kernel.failures import denied
from cogg.kernel.seam.proposal import Wake
from cogg.kernel.seam.watch import Condition, Source, words
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads, tables
from cogg.kernel.store.database import Tx
from cogg.kernel.store.statements import Sql, param
from cogg.kernel.wakes import book
from cogg.kernel.watches import conditions, limits, polls

_wake = tables.table(tables.Wake)
_COUNTED = sa.select(sa.func.count()).select_from(_wake).where(_wake.c.watch.is_not(None))
_ALL = Sql[int](_COUNTED)
_OWN = Sql[int](sa.select(sa.func.count()).where(_wake.c.own == 1))
_ON_TOOLS = Sql[int](_COUNTED.where(_wake.c.watch == Source.TOOL.value))
_ON_WORD = Sql[int](_COUNTED.where(_wake.c.watch == Source.EVENT.value, _wake.c.cue == param("cue")))


def check(tx: Tx, settings: Settings, wakes: Sequence[Wake], *, said: str | None, by_host: bool) -> None:
    """Refuse the whole request, so that no reply can promise a watch that was not set."""
    asked = [(wake, condition) for wake in wakes if (condition := wake.when or wake.unless)]
    if not asked:
        return
    watches, on_tools = tx.scalar(_ALL), tx.scalar(_ON_TOOLS)
    for wake, condition in asked:
        replaced = current.watch if wake.key and (current := book.named(tx, wake.key)) else None
        watches += replaced is None
        on_tools += condition.source is Source.TOOL and not (replaced and replaced.source is Source.TOOL)
        problem = (
            polls.forbidden(settings, condition)
            or (not by_host and _unnamed_path(condition, said))
            or limits.too_often(wake, by_host=by_host)
            or limits.too_many(watches, on_tools)
        )
        if problem:
            raise denied("WATCH_REFUSED", f"The watch is refused: {problem}.")


def count_own(tx: Tx) -> int:
    return int(tx.scalar(_OWN))


def arm(tx: Tx, granted: WakeGrant, wake: Wake, *, excerpt: bool = False) -> WakeGrant:
    """The grant with the wake's condition, if it has one. Nothing that happened before now counts for it."""
    condition = wake.when or wake.unless
    if condition is None:
        return granted
    stored = payloads.put(tx, conditions.text(condition))
    if condition.source.polled:
        polls.start(tx, stored)
    watch = Watched(
        source=condition.source,
        condition=stored,
        cue=stored if condition.source.polled else _cue(tx, condition),
        since=tx.now,
        silence=wake.unless is not None,
        repeat=wake.repeat,
        excerpt=excerpt,
    )
    return granted.model_copy(update={"watch": watch})


def _cue(tx: Tx, condition: Condition) -> int:
    """Of an event's words, the one that the fewest other watches are looked up by."""

    def crowding(word: str) -> tuple[int, int, str]:
        known = payloads.find(tx, word)
        return -1 if known is None else tx.scalar(_ON_WORD, cue=known), -len(word), word

    word = min(words(condition.event), key=crowding) if condition.event else None
    return payloads.intern(tx, word or condition.note or condition.predicate or condition.type or "")


def _unnamed_path(condition: Condition, said: str | None) -> str | None:
    """The whole path must be in the message: /srv/app does not name /srv, /app or /srv/app/key."""
    path = condition.file
    if path is None:
        return None
    if not condition.path.is_absolute():
        return "a path starts with / or ~"
    if not re.search(rf"""(?<![^\s"'`(“‘]){re.escape(path)}(?=[.,;:!?)"'`”’]*(?:\s|$))""", said or ""):
        return "a file can be watched only if the person's message gives its path"
    return None
