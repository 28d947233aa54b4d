"""How ticks, wakes and history read to people."""

import json
from collections.abc import Iterator

from cogg.cli import council
from cogg.cli.output import Span, aside, brief, columns, complain, line, when
from cogg.kernel.actions.intents import WHY_ASKED
from cogg.kernel.actions.journal import ActionStatus
from cogg.kernel.chain.records import Owner
from cogg.kernel.seam.present import Item, OccasionKind
from cogg.kernel.seam.substrate import Usage
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.kernel.views.history import CommitSummary, Replay, Timeline
from cogg.kernel.views.status import Lifecycle, NoticeStatus, PendingOccasion, Status, WakeStatus

_LISTED = 10
_SPEAKERS = {OccasionKind.EXTERNAL_MESSAGE: "you", OccasionKind.TOOL_RESULT: "tool"}
_TROUBLE = (Lifecycle.DEGRADED, Lifecycle.RECOVERING, Lifecycle.STOPPED, Lifecycle.SUSPENDED)


def words(name: str) -> str:
    return name.replace("_", " ")


def tick(result: TickResult) -> None:
    """Speech goes to stdout by itself, so that it can be piped."""
    for problem in result.unperceived:
        aside(problem)
    if result.speech is not None:
        line(result.speech)
    elif (asked := result.action) and asked.state is ActionState.AWAITING_APPROVAL:
        line(f"{result.subject} asks for approval:")
        approval(asked)
        aside(f"`cogg approve {asked.id}` or `cogg deny {asked.id}` decides.")
    elif result.action and result.status is not TickStatus.COMMITTED:
        line(f"{result.action.id}  {action(result.action)}")
    elif result.kind and result.occasion_kind:
        what = f"tick {result.tick}: {words(result.occasion_kind)} → {words(result.kind)}"
        line((f"{result.subject} said nothing ({what}).", "dim"))
    elif result.abstention:
        line(f"{result.subject} abstained ({words(result.abstention.reason)}). {result.abstention.detail}".strip())
        aside(f"The occasion is held for `cogg tick --context FILE` or `cogg inbox retry {result.occasion}`.")
    elif result.error and result.status is not TickStatus.WAITING:
        complain(result.error)
        if result.error.retry_at and result.occasion:
            aside(
                f"Occasion {result.occasion} stays in the inbox, and can be tried from {when(result.error.retry_at)}."
            )
    else:
        line(f"{result.subject}: {result.waiting_for}")


def action(it: ActionStatus) -> str:
    return f"{it.tool} {brief(json.dumps(it.args, ensure_ascii=False), 80)}: {words(it.state)}"


def approval(it: ActionStatus) -> None:
    """Nothing is cut, and no character hides, since an approval covers the whole call."""
    line((it.id, "bold"), "  ", (it.tool, "cyan"), (f"  until {when(it.expires_at)}", "dim"))
    for name, value in it.args.items():
        written = f"{json.dumps(name, ensure_ascii=False)[1:-1]}: {json.dumps(value, ensure_ascii=False)}"
        line("  ", "".join(char if char.isprintable() else ascii(char)[1:-1] for char in written))
    if why := WHY_ASKED.get(it.code):
        line((f" {why}", "yellow"))


def effects(commit: CommitSummary) -> Iterator[str]:
    if commit.action:
        yield action(commit.action)
    for note in commit.notes:
        yield f"{'closed' if note.closed else 'noted'} {note.type} {note.key}: {brief(note.text)}"
    for wake in commit.wakes:
        if wake.owner is not Owner.IDLE:
            what = "reminder" if wake.reminder else "wake"
            yield f"{what} {wake.key} {_due(wake)}: {brief(wake.reason)}{_remarks(wake)}"
    for key in commit.cancelled_wakes:
        yield f"cancelled {key}"


def status(now: Status) -> None:
    style = "yellow" if now.lifecycle in _TROUBLE else "green"
    place = f"  tick {now.tick}  {now.head}" if now.head else ""
    line((now.subject, "bold"), "  ", (words(now.lifecycle), style), (place, "dim"))
    line(now.reason)
    if now.forgetting:
        line(("An erasure has not reached every copy yet. The next tick or `cogg forget` finishes it.", "yellow"))
    if now.pending:
        _heading("Inbox")
        inbox(now.pending, _LISTED)
    if now.wakes:
        _heading("Wakes")
        wakes(now.wakes, _LISTED)
    _heading("Substrates")
    for it in now.substrates:
        trouble = f"{'parked' if it.parked else 'failing'}: {it.failure} ({it.code}). {it.required_action or ''}"
        line(f"  {it.name}  ", (it.model, "dim"), (f"  {trouble}" if it.failure else "", "red"))
    _heading("Budget left")
    columns(
        (
            name,
            (f"{it.left:,.10g} of {it.limit:,.10g}", "" if it.left else "red"),
            (when(it.resets_at) and f"frees from {when(it.resets_at)}", "dim"),
        )
        for name, it in now.budget.items()
    )
    if now.notices or now.undelivered or now.undeliverable:
        _heading("Notices")
        columns(((when(notice.at), "dim"), notice.text) for notice in now.notices)
        if now.undelivered:
            line((f"  Notifications that have not arrived yet, and are being retried: {now.undelivered}", "yellow"))
        if now.undeliverable:
            line((f"  Notifications that failed for a day, and were given up: {now.undeliverable}", "red"))


def inbox(pending: tuple[PendingOccasion, ...], most: int | None = None) -> None:
    columns(
        (it.id, words(it.kind), (f"{words(it.state)} {it.code or ''}".strip(), "yellow"), brief(it.excerpt, 60))
        for it in pending[:most]
    )
    _more(pending, most)


def wakes(coming: tuple[WakeStatus, ...], most: int | None = None) -> None:
    columns(
        (brief(it.key, 30), _due(it), f"{brief(it.reason, 60)}{' (reminder)' * it.reminder}{_remarks(it)}".strip())
        for it in coming[:most]
    )
    _more(coming, most)


def timeline(history: Timeline) -> None:
    if not history.commits:
        line(f"{history.subject} has no commits yet.")
    events: list[CommitSummary | NoticeStatus] = [*history.commits, *history.notices]
    for event in sorted(events, key=lambda event: event.at):
        if isinstance(event, NoticeStatus):
            line((f"      {when(event.at)}  ", "dim"), (event.text, "yellow"))
            continue
        line(
            (f"{event.tick:>4}", "bold"),
            (f"  {when(event.at)}  {words(event.occasion_kind)} → {words(event.kind)}", "dim"),
        )
        if event.heard:
            who = _SPEAKERS.get(event.occasion_kind, "why")
            line((f"      {who}: ", "cyan"), brief(event.heard, 300))
        if event.speech:
            line((f"      {history.subject}: ", "green"), brief(event.speech, 300))
        for effect in effects(event):
            line((f"      + {effect}", "dim"))


def replay(it: Replay) -> None:
    line((f"tick {it.tick}", "bold"), f"  {when(it.at)}")
    columns([("commit", it.id), ("parent", it.parent), ("occasion", f"{it.occasion}, {words(it.occasion_kind)}")])
    if it.heard:
        line("  ", brief(it.heard, 2000))
    _heading("Attempts")
    columns(
        (str(each.attempt), each.substrate, (each.model, "dim"), _ending(each.failure, each.code), _usage(each.usage))
        for each in it.attempts
    )
    if it.deliberation:
        council.minutes(it.deliberation)
    if it.substrate is None:
        line("  The kernel delivered the reminder's reason itself.")
    if it.unavailable:
        line()
        line((it.unavailable, "yellow"))
    if it.prompt:
        _heading(f"Prompt ({it.dialect})")
        for message in it.prompt:
            line((f"  [{message.role}]", "cyan"))
            line(_indented(message.content))
    elif it.present:
        _heading("Present")
        for name, shown in (
            ("pinned", it.present.pinned),
            ("recent", it.present.recent),
            ("recalled", it.present.memory),
        ):
            columns((name, *item_row(item)) for item in shown)
        columns(("wake", wake.key, brief(wake.reason)) for wake in it.present.wakes)
        columns(("notice", notice) for notice in it.present.notices)
        columns(("evidence", packet.id[:12], packet.body.producer) for packet in it.present.inputs)
    if it.present:
        cut = [entry.channel for entry in it.present.coverage if entry.truncated]
        line((f"  Cut to fit: {', '.join(cut)}." if cut else "  Nothing was cut.", "dim"))
    _heading(f"Committed: {words(it.kind)}")
    for text in (it.text, *(f"+ {effect}" for effect in effects(it)), *it.notices):
        if text:
            line(_indented(text))
    _heading("Events")
    columns(
        (event.id, event.type, (f"← {', '.join(cause[:19] for cause in event.parents)}", "dim")) for event in it.events
    )


def item_row(item: Item) -> tuple[Span, Span, Span]:
    return (item.id, "dim"), (item.key or item.speaker or item.kind, "cyan"), brief(item.text, 200)


def _due(wake: WakeStatus) -> str:
    return when(wake.due_at, words(wake.kind))


def _remarks(wake: WakeStatus) -> str:
    remarks = [f"cron {wake.cron}"] if wake.cron else []
    if wake.clamps:
        asked = f"asked for {wake.requested_at:%H:%M:%S}: " if wake.requested_at != wake.due_at else ""
        remarks.append(asked + ", ".join(map(words, wake.clamps)))
    return f" [{'; '.join(remarks)}]" if remarks else ""


def _ending(failure: str | None, code: str | None) -> Span:
    if code == "HEARD":
        return "heard"
    return (f"{failure} ({code})" if failure else code.lower(), "red") if code else ("answered", "green")


def _usage(usage: Usage | None) -> str:
    if usage is None or not (usage.prompt_tokens or usage.output_tokens):
        return ""
    reused = f" ({usage.cached_tokens} reused{f', {usage.continuation}' if usage.continuation else ''})"
    return f"{usage.prompt_tokens} tokens in{reused}, {usage.output_tokens} out"


def _indented(text: str) -> str:
    return "\n".join(f"  {part}" for part in text.split("\n"))


def _heading(text: str) -> None:
    line()
    line((text, "bold"))


def _more(listed: tuple[object, ...], most: int | None) -> None:
    if most and len(listed) > most:
        line((f"  and {len(listed) - most} more", "dim"))
