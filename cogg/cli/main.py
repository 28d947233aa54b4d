"""The `cogg` command: its list of commands, and what it does with errors."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from typing import cast

from cyclopts import App, CycloptsError, Parameter

from cogg.cli import output
from cogg.kernel.failures import CoggError, ConfigError, FailureClass

# Each command, and the module of cogg.cli that has a function or a group of its name.
COMMANDS = {
    "init": "project",
    "doctor": "doctor",
    "up": "up",
    "link": "up",
    "message": "talk",
    "chat": "chat",
    "tick": "talk",
    "wake": "talk",
    "status": "look",
    "timeline": "look",
    "replay": "look",
    "verify": "look",
    "suspend": "control",
    "resume": "control",
    "inbox": "control",
    "wakes": "control",
    "watches": "watches",
    "event": "watches",
    "cancel": "actions",
    "tools": "actions",
    "approvals": "actions",
    "approve": "actions",
    "deny": "actions",
    "actions": "actions",
    "self": "selfhood",
    "recall": "recall",
    "memory": "notes",
    "media": "media",
    "import": "recall",
    "deploy": "deploy",
    "beliefs": "beliefs",
    "skills": "skills",
    "forget": "custody",
    "export": "custody",
    "restore": "custody",
    "keys": "custody",
    "experiment": "experiment",
    "schema": "project",
}
_TAKES_A_VALUE = ("--config", "--subject")


def build(only: str | None = None) -> App:
    """The whole command or, to start sooner, one with just the subcommand that was asked for."""
    app = App(
        name="cogg",
        help="Always-on local agents that outlive any request, process or model.",
        help_format="markdown",
        default_parameter=Parameter(negative=()),
        version=_version,
        result_action="return_value",
    )
    for place, name in enumerate([only] if only in COMMANDS else COMMANDS):
        module = import_module(f"cogg.cli.{COMMANDS[name]}")
        command = getattr(module, name, None) or getattr(module, f"{name}_")
        app.command(command, name=name)
        app[name].sort_key = place
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    arguments = _command_first(list(arguments))
    as_json = _wants_json(arguments)
    output.use(sys.stdout, as_json=as_json)
    try:
        app = build(next(iter(arguments), None))
        command, bound, _ = app.parse_args(arguments, print_error=False, exit_on_error=False)
        # What a substrate's own code prints must not end up inside the JSON document.
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            return int(command(*bound.args, **bound.kwargs) or 0)
    except CycloptsError as error:
        return output.fail(
            ConfigError("USAGE", str(error), action="See `cogg --help`. Text that starts with a dash goes after `--`.")
        )
    except CoggError as error:
        return output.fail(error)
    except KeyboardInterrupt:
        return output.fail(CoggError(FailureClass.CANCELLED, "CANCELLED", "Cancelled. What was stored stays stored."))
    except BrokenPipeError:
        sys.stdout = None  # whoever was reading has left, so there is nothing to flush at exit
        return 1
    except OSError as error:
        return output.fail(CoggError(FailureClass.DEPENDENCY_FAILED, "OS_ERROR", str(error)))


def main() -> None:
    gc.freeze()  # what is imported lives until exit, so neither a collection nor the exit need scan it
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    if _wants_json(sys.argv[1:]):
        # The document gets a descriptor of its own, which nothing that a substrate starts can write to.
        sys.stdout = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
    sys.exit(run(sys.argv[1:]))


def _wants_json(arguments: list[str]) -> bool:
    return "--json" in arguments[: arguments.index("--") if "--" in arguments else None]


def _command_first(arguments: list[str]) -> list[str]:
    """The options that every command takes may also come before it."""
    count = 0
    while count < len(arguments) and arguments[count].partition("=")[0] in (*_TAKES_A_VALUE, "--json"):
        count += 2 if arguments[count] in _TAKES_A_VALUE else 1
    leading, rest = arguments[:count], arguments[count:]
    end = rest.index("--") if "--" in rest else len(rest)
    return [*rest[:end], *leading, *rest[end:]]


def _version() -> str:
    from importlib.metadata import version

    return version("cogg")
