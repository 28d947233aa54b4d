"""Checking a project: each thing that could keep it from running, and its fix. Nothing is created."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from cogg.api import presence
from cogg.api.orchestrator import outside_server
from cogg.flows import deploying
from cogg.flows.assembly import Assembly
from cogg.flows.config.load import Project, load
from cogg.kernel.failures import CoggError, ConfigError
from cogg.kernel.values import Frozen
from cogg.kernel.views.status import Lifecycle, status
from cogg.schedules import ports, server
from cogg.schedules.address import HOST, Address, hush
from cogg.substrates import notify

_LEAST_FREE = 100 * 2**20


class Check(Frozen):
    name: str
    ok: bool
    detail: str
    fix: str | None = None


class Diagnosis(Frozen):
    ok: bool
    checks: tuple[Check, ...]


def checks(config: Path | None = None) -> Iterator[Check]:
    try:
        project = load(config)
    except ConfigError as error:
        yield Check(name="config", ok=False, detail=error.message, fix=error.action or "Edit the lines named.")
        return
    yield Check(name="config", ok=True, detail=str(project.path))
    yield _check("data directory", partial(_data_dir, project.data_dir))
    with closing(Assembly(project)) as assembly:
        for name in project.config.substrates:
            yield _check(f"substrate {name}", lambda name=name: assembly.substrate(name).probe())  # type: ignore[misc]
        for name in project.config.tools:
            yield _check(f"tools {name}", partial(_toolbox, assembly, name))
        for name, subject in project.config.subjects.items():
            yield _check(f"subject {name}", partial(_subject, assembly, name))
            for place, url in enumerate(subject.notify, 1):
                yield _check(f"notify {name} {place}", partial(_notify, url))
    yield _check("cogg up", partial(_daemon, project))
    if project.config.runtime.orchestrator != "direct":
        yield _check("Prefect", partial(_prefect, project))
        yield _check("prefect.yaml", partial(_prefect_file, project))


def _check(name: str, look: Callable[[], str]) -> Check:
    try:
        return Check(name=name, ok=True, detail=look())
    except CoggError as error:
        return Check(name=name, ok=False, detail=error.message, fix=error.action or "Check its settings in cogg.yaml.")
    except OSError as error:
        return Check(name=name, ok=False, detail=str(error), fix="Check that path and its permissions.")


def _problem(message: str, fix: str) -> ConfigError:
    return ConfigError("UNHEALTHY", message, action=fix)


def _data_dir(path: Path) -> str:
    nearest = next(folder for folder in (path, *path.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise _problem(f"{nearest} is not a folder that can be written to.", "Fix that, or set `runtime.data_dir`.")
    if (free := shutil.disk_usage(nearest).free) < _LEAST_FREE:
        raise _problem(f"Only {free // 2**20} MiB is free at {nearest}.", "Free some disk space.")
    return f"{path}, {free / 2**30:.1f} GiB free" + ("" if nearest == path else "; it is made at first use")


def _toolbox(assembly: Assembly, name: str) -> str:
    offered = [tool.name for tool in assembly.toolbox(name).tools()]
    for subject, settings in assembly.project.config.subjects.items():
        for pattern in settings.tools:
            if pattern.startswith(f"{name}.") and not any(fnmatchcase(tool, pattern) for tool in offered):
                message = f"`{pattern}`, which {subject} names, matches none of: {', '.join(offered[:50])}."
                raise _problem(message, "Correct it in the subject's `tools`.")
    return ", ".join(offered[:8]) + (f" and {len(offered) - 8} more" if offered[8:] else "")


def _subject(assembly: Assembly, name: str) -> str:
    now = status(core := assembly.core(name))
    if now.head:
        with core.read() as tx:
            core.signing_key(tx)
    if now.lifecycle is Lifecycle.DEGRADED:
        action = next((it.required_action for it in now.substrates if it.required_action), "Fix its substrates.")
        raise _problem(f"It is degraded. {now.reason}", f"{action} Then run `cogg resume`.")
    return f"{now.lifecycle} at tick {now.tick}" if now.head else "has not run yet"


def _notify(url: str) -> str:
    if problem := notify.problem(url):
        raise _problem(f"It cannot be used: {problem}.", "Correct this entry of `notify`, or set its variable.")
    return "Apprise knows the URL; nothing was sent"


def _daemon(project: Project) -> str:
    api, daemon = project.config.runtime.api, presence.find(project.data_dir)
    if daemon is None:
        ports.take(api.host, api.port, setting="runtime.api").close()
        return "not running, so wakes wait for `cogg up`, `cogg tick` or a Prefect worker"
    if daemon.config != project.path.resolve():
        raise _problem(f"It runs on this data directory for {daemon.config}.", "Set another `runtime.data_dir`.")
    return f"running as process {daemon.pid}, at {daemon.url}"


def _prefect(project: Project) -> str:
    runtime, daemon = project.config.runtime, presence.find(project.data_dir)
    if daemon and daemon.prefect_api_url == server.url(runtime.prefect.port) and not outside_server(runtime):
        if not Address(daemon.prefect_api_url).answers(3):
            raise _problem("The server of `cogg up` is down.", f"See {project.data_dir / 'prefect' / 'server.log'}.")
        return f"the server of `cogg up` answers at {daemon.prefect_api_url}"
    if url := outside_server(runtime):
        return _outside(project, Address(url))
    ports.take(HOST, runtime.prefect.port, setting="runtime.prefect").close()
    return f"`cogg up` will start a server on port {runtime.prefect.port}"


def _outside(project: Project, address: Address) -> str:
    if not address.answers(3):
        fix = "Start that server, or correct `runtime.prefect.api_url` or PREFECT_API_URL."
        raise _problem(f"Nothing answers at {address.url}, so ticks run directly.", fix)
    hush()
    from cogg.flows import mirroring
    from cogg.schedules.link import FAILURES, Link, describe

    with closing(Link(address)) as link, closing(Assembly(project)) as assembly, link.settings():
        try:
            deployed = mirroring.find_all(link.client, assembly)
        except FAILURES as error:
            fix = "Check that the URL ends in /api, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
            raise _problem(f"{address.url} refused the request ({describe(error)}).", fix) from None
    if missing := [name for name in project.config.subjects if name not in deployed]:
        message = f"{address.url} has no deployment for the store of {', '.join(missing)}."
        raise _problem(message, "Run `prefect deploy --all`, or `cogg up`.")
    return f"{address.url} has every subject's deployment"


def _prefect_file(project: Project) -> str:
    if not deploying.prefect_file(project).exists():
        return "there is none; `cogg deploy` writes one, for `prefect deploy --all`"
    if deploying.revised_prefect_file(project) is not None:
        raise _problem("It does not match cogg.yaml.", "Run `cogg deploy`.")
    return "up to date"
