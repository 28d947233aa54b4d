"""The part of a subject that other programs invoke and follow."""

from cogg.api.arguments import whole_number
from cogg.api.feeds import SubjectFeed
from cogg.kernel.core import Core
from cogg.kernel.views import contexts
from cogg.kernel.views.contexts import Generation


class Invoking:
    _core: Core

    def contexts(self, limit: int = 20, *, before: int | None = None) -> list[Generation]:
        """The generations of the context, newest first; or those before a tick."""
        return contexts.generations(self._core, limit=whole_number("limit", limit), before=before)

    def follow(self, after: int | None = None) -> SubjectFeed:
        """The subject's events from now on, or after the one with this `seq`."""
        return SubjectFeed(self._core, after)
