"""Where the ticks that a caller asks for are run: in `cogg up`, here as a flow run, or here as plain calls."""

import logging
import sys
import threading
from typing import TYPE_CHECKING

from pydantic import Field

from cogg.api import presence
from cogg.api.arguments import Body
from cogg.api.orchestrator import named_server, profile_server
from cogg.flows.assembly import Assembly
from cogg.flows.tick import tick
from cogg.kernel import clock
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.tick.results import TickResult
from cogg.kernel.values import Positive
from cogg.schedules.address import Address, hush

if TYPE_CHECKING:
    from cogg.flows.recorder import Recorder

_PAUSE = 30  # seconds for which a server that did not answer is not asked again

log = logging.getLogger(__name__)


class TickRequest(Body):
    context: Evidence | None = Field(None, description="Evidence packets, bound to a head and an occasion.")
    until: Positive | None = Field(None, description="An occasion whose answer a person is waiting for.")


class Ticker:
    """`here` keeps ticks out of `cogg up`, for a caller whose substrates are its own."""

    def __init__(self, assembly: Assembly, *, here: bool = False) -> None:
        self._assembly = assembly
        self._here = here
        self._recorder: Recorder | None = None
        self._ask_again = 0.0
        self._connecting = threading.Lock()

    def tick(self, subject: str, *, evidence: Evidence | None = None, until: int | None = None) -> TickResult:
        if answer := self._through_daemon(subject, "ticks", evidence, until):
            return TickResult.model_validate_json(answer)
        if recorder := self._prefect():
            return recorder.tick(subject, evidence=evidence, until=until)
        return tick(self._assembly.seat(subject), evidence=evidence, until=until)

    def changed(self, subject: str) -> None:
        """The caller has changed what is due, without a tick."""
        if self._through_daemon(subject, "changes") is None and (recorder := self._prefect()):
            recorder.changed(subject)

    def close(self) -> None:
        """Finish recording, and let go of any connection."""
        with self._connecting:
            if self._recorder:
                self._recorder.close()
                self._recorder = None

    def _through_daemon(
        self, subject: str, route: str, evidence: Evidence | None = None, until: int | None = None
    ) -> bytes | None:
        project = self._assembly.project
        daemon = None if self._here else presence.find(project.data_dir)
        if daemon is None or daemon.config != project.path.resolve():
            return None
        from cogg.api import remote

        body = TickRequest(context=evidence, until=until).model_dump_json(by_alias=True)
        return remote.post(project.data_dir, daemon, f"/v1/subjects/{subject}/{route}", body, self._assembly.stopping)

    def _prefect(self) -> "Recorder | None":
        runtime = self._assembly.project.config.runtime
        if runtime.orchestrator == "direct" or (runtime.orchestrator == "auto" and not named_server(runtime)):
            return None
        with self._connecting:
            if self._recorder is None and clock.running() >= self._ask_again:
                self._ask_again = clock.running() + _PAUSE
                alone = "prefect" not in sys.modules
                url = named_server(runtime) or profile_server()
                if url and Address(url).answers():
                    hush()
                    from cogg.flows.recorder import Recorder

                    self._recorder = Recorder(self._assembly, Address(url))
                    if alone:
                        self._recorder.link.give_up_on_events_quickly()
                else:
                    log.warning(
                        "No Prefect server %s, so ticks run directly.", f"answers at {url}" if url else "is set"
                    )
            return self._recorder
