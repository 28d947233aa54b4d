"""What every part of `Subject` builds on: its core, and ticking for a caller who waits."""

from collections.abc import Iterator
from contextlib import suppress

from cogg.api.ticker import Ticker
from cogg.flows.assembly import Assembly
from cogg.kernel import inbox, operations
from cogg.kernel.failures import StoreError
from cogg.kernel.retries import Reaction
from cogg.kernel.seam.tools import ActionState
from cogg.kernel.tick.crashes import CRASHES, CRASHES_BEFORE_ASIDE
from cogg.kernel.tick.results import REPAIR_FOLLOWS, TickResult, TickStatus

_RETRIES = 4
_UNDER_WAY = (ActionState.READY, ActionState.DISPATCHED)
_POLL = 0.5
_PATIENCE = 30  # seconds of retries that a waiting person sits out


class Part:
    def __init__(self, assembly: Assembly, ticker: Ticker, name: str) -> None:
        self.name = name
        self._assembly = assembly
        self._ticker = ticker
        self._core = assembly.core(name)

    def _changed(self) -> None:
        """Tell whatever schedules the subject that what is due may have changed."""
        self._ticker.changed(self.name)

    def _settle(self, occasion: int) -> TickResult:
        """Tick until the occasion is settled, or cannot go on."""
        result, earlier = None, []
        try:
            for result in self._ticks_until(occasion):
                if result.speech and result.unprompted and not result.follows_from(occasion):
                    earlier.append(result.speech)
        finally:
            if not (
                result and result.status is TickStatus.COMMITTED and result.follows_from(occasion) and not result.action
            ):
                with suppress(StoreError):
                    operations.stop_awaiting(self._core, occasion)
        assert result
        # What stopped an earlier occasion is what this one waits for, too.
        behind = (
            {} if result.follows_from(occasion) else {"occasion": str(occasion), "occasion_kind": None, "began": None}
        )
        return result.model_copy(update=behind | {"earlier_speech": tuple(earlier)}) if behind or earlier else result

    def _has_left(self, result: TickResult) -> bool:
        """Whether its occasion was cancelled or expired, and so stands in nobody's way."""
        with self._core.read() as tx:
            return result.occasion is not None and inbox.get_open(tx, result.occasion) is None

    def _ticks_until(self, occasion: int) -> Iterator[TickResult]:
        """Tick through the occasions ahead of this one, and sit out short retries."""
        waits: list[float] = []
        crashes = 0
        while True:
            yield (result := self._ticker.tick(self.name, until=occasion))
            error = result.error
            reaction = self._core.settings.reaction(error.failure_class) if error else None
            if result.action and result.status is TickStatus.COMMITTED:
                continue
            if result.action and result.action.state in _UNDER_WAY and result.status is TickStatus.WAITING:
                if self._assembly.stopping.wait(_POLL):  # another worker has the call, and its lease bounds the wait
                    return
                continue
            if not result.follows_from(occasion):
                crashes += bool(error and error.failure_class in CRASHES)
                if error is None or reaction in (Reaction.REPAIR, Reaction.REFIT) or self._has_left(result):
                    continue
                if error.failure_class in CRASHES and crashes <= CRASHES_BEFORE_ASIDE:
                    continue
            if result.waiting_for == REPAIR_FOLLOWS:
                continue
            wait = error.retry_after if error and reaction is Reaction.RETRY else None
            if wait is None or len(waits) == _RETRIES or sum(waits) + wait > _PATIENCE:
                return
            waits.append(wait)
            if self._assembly.stopping.wait(wait + 0.002):
                return
