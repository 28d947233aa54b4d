"""What `cogg up` keeps running: the loop that fires wakes, Prefect, and a runtime that follows cogg.yaml."""

import gc
import logging
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from cogg.api import logs, presence
from cogg.api.chores import Embedding, Preparing
from cogg.api.orchestrator import outside_server
from cogg.api.presence import Claim, Presence
from cogg.api.runtime import Runtime
from cogg.api.sessions import Sessions
from cogg.api.subject import Subject
from cogg.api.ticker import Ticker, TickRequest
from cogg.flows import ahead, deploying, dispatch, watching
from cogg.flows.config.load import Project, find, load
from cogg.flows.config.runtime import RuntimeSettings
from cogg.flows.resident import Resident
from cogg.flows.tick import tick
from cogg.kernel import clock, inbox, operations
from cogg.kernel.chain.records import Hold
from cogg.kernel.failures import CoggError, ConfigError, FailureClass
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.store.tables import Inbox
from cogg.kernel.tick.results import TickResult, TickStatus
from cogg.schedules import ports, server
from cogg.schedules.address import HOST, Address, hush
from cogg.schedules.loop import Loop

if TYPE_CHECKING:
    from cogg.api.conductor import Conductor
    from cogg.schedules.link import Link

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_HEAD_START = clock.SECOND // 2
_LOGGED = {"subject", "tick", "occasion", "occasion_kind", "kind", "substrate", "usage"}
_LAST_TICKS = 10  # seconds in which cancelled ticks may end

log = logging.getLogger(__name__)


class Daemon(Ticker):
    """Entering it takes the data directory and the ports, and starts everything but the HTTP server.

    It sets Prefect's environment variables, so it wants a process of its own.
    """

    listener: socket.socket  # for the HTTP API
    sessions: Sessions

    def __init__(self, config: Path | None = None) -> None:
        self._resident = Resident(find(config))
        super().__init__(self._resident.assembly, here=True)
        self.runtime = Runtime(self._assembly, self)
        self.stopping = self._assembly.stopping
        self.started_at = clock.now()
        self.started_with = self._assembly.project.config.runtime
        self._followed = self._assembly.project
        self._loop = Loop(self, self.stopping, self._assembly.calls.count)
        self.embedding = Embedding(self.runtime)
        self._preparing = Preparing(self.prepare, self.stopping)
        self._conductor: Conductor | None = None
        self._cleanup = ExitStack()
        self._lately: deque[str] = deque(maxlen=512)  # commits
        self._rearranging = threading.Lock()
        self._listeners: dict[Callable[[], object], str] = {}

    def __enter__(self) -> Self:
        api, data_dir = self.started_with.api, self.runtime.data_dir
        with ExitStack() as stack:
            stack.callback(self._resident.close)
            self._claim = Claim(data_dir)
            stack.callback(self._claim.close)
            self.listener = stack.enter_context(ports.take(api.host, api.port, setting="runtime.api"))
            self.sessions = Sessions(presence.secret(data_dir, presence.TOKEN), os.getpid())
            for subject in self.runtime.subjects:
                self._settle_in(subject, starting=True)
            if self.started_with.orchestrator != "direct":
                self._start_prefect(stack)
            gc.freeze()  # or each full collection would walk all that was imported, while a person waits
            stack.callback(self._loop.wait_until_idle, _LAST_TICKS)
            checking = partial(watching.keep_checking, self._assembly, self.changed)
            for work in (self._loop.run, self.embedding.run, self._preparing.run, checking):
                (thread := threading.Thread(target=work, daemon=True)).start()
                stack.callback(thread.join, _LAST_TICKS)
            stack.callback(self.stop)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def announce(self) -> Presence:
        """Let other commands find the HTTP API."""
        api = self.started_with.api
        here = Presence(
            pid=os.getpid(),
            config=self._assembly.project.path.resolve(),
            host=_EVERYWHERE.get(api.host, api.host),
            port=api.port,
            prefect_api_url=self._conductor.recorder.link.address.url if self._conductor else None,
        )
        self._claim.announce(here)
        return here

    def stop(self) -> None:
        """Turn callers away, and cancel the attempts in flight. Their occasions stay in the inbox."""
        self._claim.withdraw()
        self.stopping.set()
        self._preparing.interrupt()
        self._loop.poke("")

    @property
    def prefect(self) -> Literal["up", "down", "off"]:
        return "off" if self._conductor is None else "up" if self._conductor.recorder.link.up else "down"

    def refresh(self) -> None:
        """Take up cogg.yaml, if it was saved."""
        self._resident.refresh()

    @property
    def project(self) -> Project:
        self.refresh()
        return self._assembly.project

    @property
    def link(self) -> "Link | None":
        return self._conductor.recorder.link if self._conductor else None

    @property
    def prefect_ui_url(self) -> str | None:
        """Known only of the server that was started here."""
        link = None if outside_server(self.started_with) else self.link
        return link.address.url.removesuffix("/api") if link else None

    def subject(self, name: str) -> Subject:
        self.refresh()  # the caller may have read a newer cogg.yaml
        return self.runtime.subject(name)

    @contextmanager
    def rearranging(self) -> Iterator[Project]:
        """A block that changes the roster. What it did is in force when it ends."""
        with self._rearranging:
            project = self.project
            if problem := self._resident.problem:
                message = f"Subjects cannot be changed while the settings are broken. {problem.message}"
                raise CoggError(FailureClass.CONFLICT, problem.code, message)
            yield project
            self._assembly.apply(load(project.path))
            for name, subject in self._assembly.project.config.subjects.items():
                if subject != project.config.subjects.get(name):
                    self._settle_in(name)
        self._loop.poke("")

    def listen(self, subject: str, pulse: Callable[[], object]) -> Callable[[], object]:
        """Call `pulse` whenever this process may have changed the subject, until the returned function is called."""
        self._listeners[pulse] = subject
        return lambda: self._listeners.pop(pulse, None)

    def requested(self, subject: str, request: TickRequest) -> TickResult:
        """Run the tick that another process asks for."""
        if request.until is not None:
            with self._assembly.core(subject).read() as tx:
                if tx.get(Inbox, request.until) is None:
                    raise ConfigError("UNKNOWN_OCCASION", f"{subject} has no occasion {request.until}.")
        result = self.tick(subject, evidence=request.context, until=request.until)
        if result.status is TickStatus.CANCELLED and self.stopping.is_set():
            raise CoggError(FailureClass.CANCELLED, "STOPPING", "`cogg up` is stopping. The occasion stays pending.")
        return result

    def tick(self, subject: str, *, evidence: Evidence | None = None, until: int | None = None) -> TickResult:
        with self._loop.ticking(subject):
            return self._tick(subject, evidence, until)

    def _tick(self, subject: str, evidence: Evidence | None = None, until: int | None = None) -> TickResult:
        self._pulse(subject)
        if self._conductor:
            result = self._conductor.recorder.tick(subject, evidence=evidence, until=until)
        else:
            result = tick(self._assembly.seat(subject), evidence=evidence, until=until)
        self._pulse(subject)
        # A caller whose occasion another thread has answered gets that commit too.
        if result.status is TickStatus.COMMITTED and result.head not in self._lately:
            self._lately.append(result.head)
            told = logs.fields("commit", **result.model_dump(include=_LOGGED))
            log.info("%s: tick %d, %s, %s", subject, result.tick, result.occasion_kind, result.kind, extra=told)
            self.embedding.note(subject)
            # If the next tick will begin a new generation of the context, that is computed while the subject sleeps.
            self._preparing.note(subject)
        elif result.error and not self.stopping.is_set():
            failure, code = result.error.failure_class, result.error.code
            told = logs.fields("failure", **result.model_dump(include=_LOGGED), failure=failure, code=code)
            log.warning("%s: %s (%s)", subject, failure, code, extra=told)
        return result

    def changed(self, subject: str) -> None:
        self._loop.poke(subject)
        self._pulse(subject)
        if self._conductor:
            self._conductor.recorder.changed(subject)

    def names(self) -> list[str]:
        self.refresh()
        if (project := self._assembly.project) is not self._followed:
            before, self._followed = self._followed, project
            if _fixed(project.config.runtime) not in (_fixed(before.config.runtime), _fixed(self.started_with)):
                log.warning("A changed address, port or orchestrator takes effect when `cogg up` is started again.")
            for subject in project.config.subjects:
                self._settle_in(subject)
            if self._conductor:
                self._write_prefect_file()
        return self.runtime.subjects

    def next_due(self, name: str) -> int | None:
        core = self._assembly.core(name)
        due = ahead.next_due(core)
        if due is None or due > clock.now() or not core.born:
            return due
        with core.read() as tx:
            first = next(inbox.queue(tx), None)
        # Whoever has just stored a message and waits for it is about to ask for its tick.
        return max(due, first.at + _HEAD_START) if first and first.awaited and first.at <= clock.now() else due

    def serve(self, name: str) -> bool:
        return self._tick(name).status is TickStatus.COMMITTED

    def hurry(self, name: str) -> None:
        dispatch.hurry(self._assembly.seat(name))

    def prepare(self, name: str) -> None:
        with suppress(CoggError):
            if not self.stopping.is_set():
                ahead.prefill(self._assembly.seat(name))

    def _pulse(self, subject: str) -> None:
        for pulse, wanted in self._listeners.copy().items():
            if wanted == subject:
                with suppress(RuntimeError):  # its event loop has ended
                    pulse()

    def _settle_in(self, subject: str, *, starting: bool = False) -> None:
        """Give the subject its store, or record its changed settings, which may plan wakes."""
        try:
            core = self._assembly.core(subject)
            with core.write() as tx:
                held = tx.state.hold
            if starting and not (held or core.settings.auto_resume):
                operations.hold(core, Hold.STOPPED)
                log.info("%s is stopped, as `auto_resume` is off. `cogg resume` starts it.", subject)
            self.changed(subject)
        except CoggError as error:
            log.warning("%s: %s", subject, error)

    def _start_prefect(self, stack: ExitStack) -> None:
        data_dir, port = self.runtime.data_dir, self.started_with.prefect.port
        target: Address | server.Server
        if url := outside_server(self.started_with):
            target = Address(url)
        else:
            target = server.Server(data_dir / "prefect", port, presence.secret(data_dir, presence.PREFECT_AUTH))
            stack.callback(target.stop)
            target.start()
            os.environ["PREFECT_HOME"] = str(data_dir / "prefect")
            bypassed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
            os.environ["no_proxy"] = ",".join(filter(None, (bypassed, HOST)))
            log.info("Starting Prefect.")
        hush()
        from cogg.api.conductor import Conductor

        self._write_prefect_file()
        conductor = Conductor(self._assembly, target)
        conductor.start()
        stack.callback(conductor.close)
        conductor.tried.wait()
        self._conductor = conductor

    def _write_prefect_file(self) -> None:
        try:
            deploying.write_prefect_file(self._assembly.project)
        except (CoggError, OSError) as error:
            log.warning("prefect.yaml is not up to date: %s", error)


def _fixed(runtime: RuntimeSettings) -> tuple[object, ...]:
    return (
        runtime.orchestrator == "direct",
        runtime.api.host,
        runtime.api.port,
        runtime.prefect.port,
        runtime.prefect.api_url,
    )
