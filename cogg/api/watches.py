"""A subject's watches."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path

from cogg.api.arguments import checked
from cogg.api.part import Part
from cogg.flows.watching import check_watches
from cogg.kernel.failures import ConfigError
from cogg.kernel.seam.proposal import Wake
from cogg.kernel.seam.watch import Condition, kind_of
from cogg.kernel.watches import conditions, declared, hosting, polls
from cogg.kernel.watches.hosting import WatchStatus


class Watches(Part):
    def watch(
        self,
        reason: str,
        *,
        when: Condition | Mapping[str, object] | None = None,
        unless: Condition | Mapping[str, object] | None = None,
        after: timedelta | str | None = None,
        at: datetime | str | None = None,
        cron: str | None = None,
        key: str | None = None,
        repeat: bool = False,
        reminder: bool = True,
        excerpt: bool = False,
    ) -> WatchStatus:
        """Tell the reason `when` something changes, or at a deadline `unless` it has.

        A file is looked at now, so that every later change counts. `excerpt` shows the subject the end of it.
        """
        if when is None and unless is None:
            raise ConfigError("INVALID_ARGUMENT", "A watch needs a condition, under `when` or `unless`.")
        change, silence = _condition(when), _condition(unless)
        kind = kind_of(change, cron=cron, at=at, after=after)
        given = {"after": after, "at": at, "cron": cron, "key": key, "repeat": repeat, "reminder": reminder}
        wake = checked(Wake, kind=kind, reason=reason, when=change, unless=silence, **given)
        if (condition := change or silence) and condition.tool and not polls.forbidden(self._core.settings, condition):
            self._core.kit.catalogue().check(conditions.action(condition))
        added = hosting.add(self._core, wake, excerpt=excerpt)
        if added.condition.source.polled:
            check_watches(self._assembly.seat(self.name), only_new=True)
        self._changed()
        return added

    def watches(self) -> tuple[WatchStatus, ...]:
        return hosting.standing(self._core)

    def cancel_watch(self, key: str) -> None:
        hosting.cancel(self._core, key)
        self._changed()


def _condition(given: Condition | Mapping[str, object] | None) -> Condition | None:
    if given is None:
        return None
    if not isinstance(given, Condition | Mapping):
        raise ConfigError("INVALID_ARGUMENT", 'A condition is a mapping, such as {"event": "backup ok"}.')
    fields = {str(name): str(value) if isinstance(value, Path) else value for name, value in dict(given).items()}
    return declared.rooted(checked(Condition, **fields), Path.cwd())
