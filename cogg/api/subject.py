"""One subject, as a program uses it."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import get_args

from cogg.api import media, texts
from cogg.api.actions import Acting
from cogg.api.arguments import checked, whole_number
from cogg.api.beliefs import Believing
from cogg.api.custody import Custody
from cogg.api.invocations import Invoking
from cogg.api.memory import Memory
from cogg.api.recall import Recall
from cogg.api.skills import Skilled
from cogg.api.steps import Steps
from cogg.api.watches import Watches
from cogg.flows import ahead
from cogg.kernel import clock, operations
from cogg.kernel.chain import verify
from cogg.kernel.chain.records import Hold
from cogg.kernel.chain.verify import Verification
from cogg.kernel.seam.evidence import Evidence, parse_evidence
from cogg.kernel.seam.present import OccasionKind
from cogg.kernel.seam.proposal import Wake
from cogg.kernel.tick.results import TickResult
from cogg.kernel.values import Progress
from cogg.kernel.views import history, status
from cogg.kernel.views.history import PromptMessage, Replay, Timeline
from cogg.kernel.views.status import PendingOccasion, Status, WakeStatus
from cogg.substrates.dialects.base import DialectName
from cogg.substrates.dialects.registry import get_dialect

OPERATOR_REASON = "An operator woke the subject."


class Subject(Memory, media.Perceiving, Recall, Steps, Believing, Acting, Invoking, Skilled, Custody, Watches):
    """Methods that only read create nothing. The first that writes gives the subject its store and its key."""

    def submit(
        self,
        text: str = "",
        *,
        key: str | None = None,
        attach: Sequence[texts.Attached] = (),
        allow_self_update: bool = False,
    ) -> str:
        """Store a message, and return its occasion's id. Sending a key again stores nothing new."""
        return self._accepted(media.submit(self._core, text, attach, key=key, self_update=allow_self_update))

    def event(self, text: str, *, key: str | None = None) -> str:
        """Store something that a program observed. Unlike a person's message, its tick is bound by every limit."""
        return self._accepted(operations.submit(self._core, OccasionKind.SENSOR_EVENT, text, key=key))

    def tick(self, context: Evidence | dict[str, object] | str | bytes | None = None) -> TickResult:
        """Run the one tick that is due, or say what the subject is waiting for."""
        return self._ticker.tick(self.name, evidence=None if context is None else parse_evidence(context))

    def message(
        self,
        text: str = "",
        *,
        key: str | None = None,
        attach: Sequence[texts.Attached] = (),
        allow_self_update: bool = False,
    ) -> TickResult:
        """Store a message and tick until it is settled, through any tool rounds. What cannot go on yet stays stored."""
        occasion = media.submit(self._core, text, attach, key=key, awaited=True, self_update=allow_self_update)
        return self._settle(occasion)

    def wake(self, reason: str = OPERATOR_REASON, *, key: str | None = None) -> TickResult:
        """Give the subject a tick now, as its operator."""
        return self._settle(operations.submit(self._core, OccasionKind.OPERATOR_WAKE, reason, key=key, awaited=True))

    def suspend(self) -> Status:
        """Stop ticking. Messages are still stored, and wakes wait."""
        return self._after(operations.hold, Hold.SUSPENDED)

    def resume(self) -> Status:
        """Tick again, and try parked substrates once more."""
        return self._after(operations.hold, Hold.RESUMED)

    def inbox(self) -> tuple[PendingOccasion, ...]:
        return self.status().pending

    def retry(self, occasion: str) -> Status:
        """Put a held or set-aside occasion back in the queue."""
        return self._after(operations.retry, occasion)

    def drop(self, occasion: str) -> Status:
        return self._after(operations.drop, occasion)

    def wakes(self) -> tuple[WakeStatus, ...]:
        return self.status().wakes

    def add_wake(
        self,
        reason: str,
        *,
        after: timedelta | str | None = None,
        at: datetime | str | None = None,
        cron: str | None = None,
        key: str | None = None,
        reminder: bool = True,
    ) -> WakeStatus:
        """Set a wake for one of `after`, `at` and `cron`. A time without an offset is on the subject's own clock."""
        kind = "cron" if cron else "at" if at else "after"
        wake = checked(Wake, kind=kind, after=after, at=at, cron=cron, key=key, reason=reason, reminder=reminder)
        added = operations.add_wake(self._core, wake)
        self._changed()
        return added

    def cancel_wake(self, key: str) -> Status:
        return self._after(operations.cancel_wake, key)

    def status(self) -> Status:
        return status.status(self._core)

    def next_due(self) -> datetime | None:
        """When `tick` will next have something to do. It is cheap enough to poll."""
        at = ahead.next_due(self._core, checks=True)
        return clock.stamp_if_any(at, self._core.settings.zone)

    def timeline(self, limit: int = 20, *, before: int | None = None) -> Timeline:
        """The newest commits, oldest first; or those just before a tick."""
        return history.timeline(self._core, limit=whole_number("limit", limit), before=before)

    def replay(self, tick: int) -> Replay:
        """One tick explained: what was shown, who was asked, and what was committed."""
        replay = history.replay(self._core, tick)
        dialects = (get_dialect(name, allow_abstention=on) for name in get_args(DialectName) for on in (False, True))
        dialect = next((it for it in dialects if it.version == replay.dialect), None) if replay.dialect else None
        if not (replay.present and dialect):
            return replay
        prompt = tuple(PromptMessage(role=it.role, content=it.content) for it in dialect.render(replay.present))
        return replay.model_copy(update={"prompt": prompt})

    def verify(
        self,
        *,
        head: str | None = None,
        public_key: str | None = None,
        rebuild: bool = False,
        progress: Progress | None = None,
    ) -> Verification:
        """Check the chain, its signatures and all that follows from it. `head` is a commit that must be in it.

        `rebuild` first restores the derived tables, unless the chain itself is at fault.
        """
        return verify.verify(self._core, head=head, public_key=public_key, rebuild=rebuild, progress=progress)

    def _accepted(self, occasion: int) -> str:
        self._changed()
        return str(occasion)

    def _after(self, operation: Callable[..., object], argument: object) -> Status:
        operation(self._core, argument)
        self._changed()
        return self.status()
