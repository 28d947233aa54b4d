"""`cogg up`: everything, in the foreground."""

import logging
import shlex
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from cogg.api import logs, presence
from cogg.cli import output
from cogg.cli.options import PROJECT_DEFAULTS, ProjectOptions
from cogg.flows.config.load import load
from cogg.kernel.values import Frozen

if TYPE_CHECKING:
    from cogg.api.daemon import Daemon

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Up(Frozen):
    status: str = "up"
    pid: int
    subjects: list[str]
    page_url: str  # it signs one browser in
    api_url: str
    token_file: Path
    prefect_api_url: str | None
    prefect_ui_url: str | None  # these two only for the server that was started here
    prefect_auth_file: Path | None


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        style = "yellow" if record.levelno > logging.INFO else ""
        with suppress(OSError):  # the terminal is gone
            output.line((time.strftime("%H:%M:%S "), "dim"), (record.getMessage(), style), file=sys.stderr)


def up(*, options: ProjectOptions = PROJECT_DEFAULTS) -> int:
    """Run in the foreground: Prefect's server and UI, the resident worker, the HTTP API and the web page.

    With `--json` the log on stderr is JSON Lines, and has a line for each request.
    """
    from cogg.api.daemon import Daemon
    from cogg.http.server import serving

    log = logging.getLogger("cogg")
    handler = logging.StreamHandler() if options.json else _Lines()
    handler.setFormatter(logs.JsonLines())
    log.handlers, log.propagate = [handler], False
    logging.getLogger(logs.REQUESTS).setLevel(logging.INFO if options.json else logging.WARNING)
    log.setLevel(logging.INFO)
    for number in _STOP_SIGNALS:
        if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), Daemon(options.config) as daemon, serving(daemon) as http:
        output.show(_describe(daemon), _for_people)
        while http.is_alive():
            time.sleep(1)
        return 1
    log.info("Stopped.")
    return 0


def link(
    *,
    url: Annotated[
        str | None, Parameter(help="The address of a proxy or tunnel that the browser comes through.")
    ] = None,
    options: ProjectOptions = PROJECT_DEFAULTS,
) -> int:
    """Print a link that signs a browser in to the running `cogg up`. It works once, within an hour."""
    page_url = presence.link(load(options.config).data_dir, url)
    return output.show({"page_url": page_url}, lambda _: output.line(page_url))


def _interrupt(*_: object) -> None:
    """Stopping takes a bounded time, and a second signal must not cut it short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _describe(daemon: "Daemon") -> Up:
    here, data_dir = daemon.announce(), daemon.runtime.data_dir
    return Up(
        pid=here.pid,
        subjects=daemon.runtime.subjects,
        page_url=daemon.sessions.link(here.url),
        api_url=here.url,
        token_file=data_dir / presence.TOKEN,
        prefect_api_url=here.prefect_api_url,
        prefect_ui_url=daemon.prefect_ui_url,
        prefect_auth_file=data_dir / presence.PREFECT_AUTH if daemon.prefect_ui_url else None,
    )


def _for_people(it: Up) -> None:
    output.line(("cogg is up", "bold green"), f" with {output.brief(', '.join(it.subjects))}. Ctrl-C stops it.")
    rows = [
        ("Web page", f"{it.page_url}  (`cogg link` prints another)"),
        ("HTTP API", f"{it.api_url}  (the token is in {it.token_file})"),
    ]
    if it.prefect_auth_file:
        password = f'PREFECT_API_AUTH_STRING="$(cat {shlex.quote(str(it.prefect_auth_file))})"'
        rows += [
            ("Prefect UI", f"{it.prefect_ui_url}  (sign in with the line in {it.prefect_auth_file})"),
            ("`prefect`", f"export PREFECT_API_URL={it.prefect_api_url} {password}"),
        ]
    else:
        rows += [("Prefect", it.prefect_api_url or "off, as `runtime.orchestrator` is `direct`")]
    output.columns(((label, "dim"), text) for label, text in rows)
