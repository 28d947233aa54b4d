"""Keeping Prefect going for `cogg up`: its server, the deployments, the mirror and the resident worker."""

import asyncio
import logging
import math
import threading
from contextlib import suppress

from prefect.events.worker import EventsWorker

from cogg.flows import deploying, mirroring
from cogg.flows.assembly import Assembly
from cogg.flows.config.load import Project
from cogg.flows.recorder import Recorder
from cogg.kernel import clock
from cogg.kernel.failures import CoggError
from cogg.schedules.address import Address
from cogg.schedules.link import describe
from cogg.schedules.register import register
from cogg.schedules.server import Server
from cogg.schedules.worker import ResidentWorker

_STEP = 0.5
_HEED_EVERY = 5
_COUNT_EVERY = 30
_LONGEST_START = 180
_AFRESH_AFTER = 4  # the pause that follows three failures in a row
_LONGEST_PAUSE = 60

log = logging.getLogger(__name__)


class Conductor:
    """Whatever fails, it starts again from the server up. Until that has worked, ticks run directly."""

    def __init__(self, assembly: Assembly, server: Server | Address) -> None:
        self._assembly = assembly
        self._server = server if isinstance(server, Server) else None
        self.recorder = Recorder(assembly, server.address if isinstance(server, Server) else server, served=True)
        self.tried = threading.Event()  # the first start has worked, or failed
        self._link = self.recorder.link
        self._link.mark(up=False, seconds=math.inf)
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name="cogg-conductor", daemon=True)

    def start(self) -> None:
        self._link.give_up_on_events_quickly()
        self._thread.start()

    def close(self) -> None:
        """Record what is left, while the server is still there."""
        self._over.set()
        closing = threading.Thread(target=self._finish, daemon=True)
        closing.start()
        closing.join(5)

    def _finish(self) -> None:
        self._thread.join(2)
        self.recorder.close()
        EventsWorker.drain_all(timeout=2)

    def _supervise(self) -> None:
        pause, reported = _STEP, False
        while not self._over.is_set():
            began = clock.running()
            try:
                with self._link.settings():
                    self._reach(afresh=pause >= _AFRESH_AFTER)
                    project, reported = self._deploy(), False
                with self._link.settings(patient=True):
                    asyncio.run(self._work(project))
                continue
            except Exception as error:
                why = str(error) if isinstance(error, CoggError | _Down) else describe(error)
            self._link.mark(up=False, seconds=math.inf)
            self.tried.set()
            if not (reported or self._over.is_set()):
                log.warning("Prefect is down (%s). Ticks go on directly, and it is tried again.", why)
                reported = True
            pause = _STEP if clock.running() - began > _LONGEST_PAUSE else min(2 * pause, _LONGEST_PAUSE)
            self._over.wait(pause)

    def _reach(self, *, afresh: bool) -> None:
        """A server that keeps failing is replaced even if it answers, as one does whose database was deleted."""
        server, address = self._server, self._link.address
        if server is None:
            if not address.answers(3):
                raise _Down(f"nothing answers at {address.url}")
            return
        sound = not self.tried.is_set() or (not afresh and server.running and address.answers(30))
        if not (sound or self._over.is_set()):
            server.start()
        give_up = clock.running() + _LONGEST_START
        while not address.answers(5):
            if not server.running or clock.running() > give_up or self._over.wait(_STEP):
                raise _Down(f"its server did not start; see {server.log}")

    def _deploy(self) -> Project:
        project, geneses = self._assembly.project, {}
        for subject in project.config.subjects:
            with mirroring.apart(subject):
                geneses[subject] = deploying.genesis(self._assembly.core(subject))
        register(self._link.client, deploying.deployments_of(project), str(project.path), geneses)
        recovered = self.tried.is_set() and not self._link.up
        self._link.mark(up=True)
        self.recorder.repair()
        if recovered:
            log.info("Prefect is up.")
        self.tried.set()
        return project

    async def _work(self, project: Project) -> None:
        """Run the worker until there is a reason to deploy again."""
        # The loop of `cogg up` starts each wake's run on time, so this worker takes no run early.
        worker = ResidentWorker(project.config.runtime.prefect.work_pool, name="cogg up", prefetch_seconds=0)
        worker.beside_loop = True
        working = asyncio.create_task(worker.start(printer=lambda *_: None))
        heeded = counted = clock.running()
        try:
            while not self._over.is_set() and self._assembly.project is project:
                if (await asyncio.wait([working], timeout=_STEP))[0]:
                    raise working.exception() or _Down("the worker stopped")
                if self._server and not self._server.running:
                    raise _Down("its server stopped")
                if not self._link.up:
                    raise _Down("a call to it failed")
                if clock.running() - heeded >= _HEED_EVERY:
                    await asyncio.to_thread(self.recorder.heed)
                    heeded = clock.running()
                if clock.running() - counted >= _COUNT_EVERY:
                    if self._server and self._server.outgrown:
                        await asyncio.to_thread(self._server.stop)
                        raise _Down("its server had grown too large, and is being replaced")
                    if not await asyncio.to_thread(self.recorder.in_order):
                        await asyncio.to_thread(self._deploy)
                    counted = clock.running()
        except Exception:
            self._link.mark(up=False, seconds=math.inf)
            raise
        finally:
            working.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await working


class _Down(Exception):
    """Why Prefect cannot be used."""
