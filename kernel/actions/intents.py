"""The gate on a proposed action, and its intent, which is committed before anything is sent."""

import secrets
from collections.abc import Iterable

from cogg.kernel import clock, configure, notices, outbox
from cogg.kernel.actions import journal
from cogg.kernel.actions.catalogue import Catalogue
from cogg.kernel.actions.grants import Grant, grant_of, narrowest
from cogg.kernel.beliefs import standing
from cogg.kernel.beliefs.reading import Doubt, Reading
from cogg.kernel.chain.records import Entry, EventType, Intent
from cogg.kernel.failures import denied
from cogg.kernel.memory import items
from cogg.kernel.seam import proposal
from cogg.kernel.seam.present import Standing
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.settings import Settings
from cogg.kernel.store import payloads
from cogg.kernel.store.database import Tx
from cogg.kernel.store.tables import Action, Inbox, Note

MAX_OPEN = 100
ROUND_LIMIT = "ROUND_LIMIT"
SOURCES_IN_DOUBT = "SOURCES_IN_DOUBT"
MAY_HAVE_RUN = "MAY_HAVE_RUN"
RESTORED = "RESTORED"

_DOUBTFUL = (Standing.CONTESTED, Standing.UNCERTAIN, Standing.NOT_NOW, Standing.NEEDS_REVIEW, Standing.REVOKED)
WHY_ASKED = {
    None: "",
    SOURCES_IN_DOUBT: " A note that it rests on has changed or is in doubt.",
    MAY_HAVE_RUN: " The same call was sent before, and its outcome is unknown.",
    RESTORED: " It comes from an export, and the original subject may have made the call since.",
}


def rounds_left(tx: Tx, settings: Settings, row: Inbox) -> int:
    """The tool calls that may still follow from this occasion. Nobody's silence is asked about twice."""
    if row.outcome == ActionState.EXPIRED:
        return 0
    made = tx.need(Action, row.action).round if row.action else 0
    return max(0, settings.limits.max_recursive_cogg_rounds - made)


def grant(tx: Tx, settings: Settings, began_under: int, tool: str) -> Grant:
    """Rounds keep the authority that they began with. A change of cogg.yaml can narrow it, and never widens it."""
    now = grant_of(settings.tools, tool)
    if began_under == tx.state.settings:
        return now
    if payloads.read(tx, began_under) == payloads.ERASED:
        return Grant.DENY
    return narrowest(now, grant_of(configure.recorded(tx, began_under).tools, tool))


def in_doubt(tx: Tx, sources: Iterable[int]) -> bool:
    """What is not current cannot drive an action that nobody has looked at."""
    reading = Reading(tx)

    def doubtful(item: int) -> bool:
        if not items.load(tx, [item]):
            return True
        note = tx.get(Note, item)
        lost = note and reading.source_doubts(note) - {Doubt.NO_SOURCES}
        return bool(note and (lost or standing.of(reading, item) in _DOUBTFUL))

    return any(map(doubtful, sources))


def check(
    tx: Tx, settings: Settings, row: Inbox, action: proposal.Action, catalogue: Catalogue, heard: str | None
) -> None:
    """`heard` is the handle under which the occasion's own text was shown."""
    if grant(tx, settings, _began_under(tx, row), action.tool) is Grant.DENY:
        raise denied("TOOL_DENIED", f"This subject is not granted the tool {action.tool!r}.")
    if not rounds_left(tx, settings, row):
        limit = settings.limits.max_recursive_cogg_rounds
        message = (
            f"No tool call is left for this occasion (`max_recursive_cogg_rounds` is {limit}). Answer without one."
        )
        raise denied(ROUND_LIMIT, message)
    catalogue.check(action)
    cited = set(action.sources) - {heard}
    if unknown := items.missing(tx, cited):
        raise denied("UNKNOWN_SOURCE", f"The action cites {min(unknown)}, which is not in memory.")
    if len(journal.open_actions(tx)) >= MAX_OPEN:
        raise denied("TOO_MANY_ACTIONS", f"{MAX_OPEN} actions already wait for a person.")


def add(tx: Tx, entry: Entry, settings: Settings, row: Inbox, action: proposal.Action, heard: str | None) -> Intent:
    """Journal a checked action, for the commit that is being written."""
    began_under, args = _began_under(tx, row), action.args_json
    sources = tuple(items.number(handle) for handle in action.sources if handle != heard)
    tool, code = payloads.intern(tx, action.tool), None
    unknown = (
        it for it in journal.open_actions(tx) if it.state in (ActionState.OUTCOME_UNKNOWN, ActionState.DISPATCHED)
    )
    if any(it.tool == tool and payloads.read(tx, it.args) == args for it in unknown):
        code = MAY_HAVE_RUN
    if in_doubt(tx, sources):
        code = SOURCES_IN_DOUBT
    asks = code is not None or grant(tx, settings, began_under, action.tool) is Grant.ASK
    signed = {
        "tool": tool,
        "args": payloads.put(tx, args),
        "root": row.root or row.id,
        "round": tx.need(Action, row.action).round + 1 if row.action else 1,
        "authority": began_under,
        "nonce": secrets.token_hex(4),
        "expires_at": min(tx.now + clock.span(settings.approvals_expire_after), row.deadline or 2**62),
    }
    place = {"occasion": row.id, "seq": tx.state.seq + 1, "tick": tx.state.tick + 1, "at": tx.now}
    made = tx.insert(Action, state=ActionState.READY, **signed, **place)
    if asks:
        ask(tx, entry, settings, tx.need(Action, made), code)
    return Intent.model_validate(signed | {"id": made, "sources": sources, "asks": asks})


def ask(tx: Tx, entry: Entry, settings: Settings, row: Action, code: str | None) -> None:
    tx.update(Action, row.id, state=ActionState.AWAITING_APPROVAL, code=code, approval=None)
    news = f"{described(tx, row)} waits for approval.{WHY_ASKED[code]} `cogg approvals` shows the call."
    notify(tx, entry, settings, EventType.APPROVAL_REQUESTED, news)


def restored(tx: Tx) -> None:
    """What was unsent at an export may have been sent since. Neither a grant nor an earlier approval covers it."""
    for row in journal.open_actions(tx):
        if row.state in journal.UNSENT:
            tx.update(Action, row.id, code=RESTORED, approval=None)


def described(tx: Tx, row: Action) -> str:
    """Without its arguments, which a notification would carry off the machine."""
    return f"Action {journal.name(row.id)} ({payloads.read(tx, row.tool)})"


def notify(tx: Tx, entry: Entry, settings: Settings, event: EventType, news: str) -> None:
    outbox.post(tx, settings, notices.tell(tx, entry, event, news).notices[-1].text)


def _began_under(tx: Tx, row: Inbox) -> int:
    return tx.need(Action, row.action).authority if row.action else tx.state.settings
