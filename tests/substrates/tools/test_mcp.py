"""Tools from a real MCP server process, on stdio and on HTTP."""

import contextlib
import json
import logging
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest
from pydantic import ValidationError

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import ToolError, ToolResult
from tests import mcp_server
from tests.mcp_server import Seen, entry
from tests.project import wait_for

SECRET = "sesame-4417/open"


@pytest.fixture
def seen(tmp_path):
    return Seen(tmp_path)


@pytest.fixture
def listen(seen):
    """Starts the server on HTTP, and gives its process and its URL."""
    with contextlib.ExitStack() as stack:

        def listen(*flags):
            command = entry(seen.folder, "--http", *flags)["command"]
            process = stack.enter_context(subprocess.Popen(command, env={"TOKEN": SECRET}, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            wait_for(lambda: process.pid in seen.pids)
            return process, f"http://127.0.0.1:{(seen.folder / 'port').read_text()}/mcp"

        yield listen


def over_http(url, token=SECRET):
    return {"kind": "mcp", "url": url, "headers": {"Authorization": f"Bearer {token}"}}


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def failure(function, *arguments):
    with pytest.raises(ToolError) as raised:
        function(*arguments)
    return raised.value


@pytest.mark.parametrize("way", ["stdio", "stdio --legacy", "http", "http --legacy"])
def test_one_connection_lists_calls_looks_up_and_cancels(way, build, call, seen, listen):
    transport, *flags = way.split()
    reached = over_http(listen(*flags)[1]) if transport == "http" else entry(seen.folder, *flags)
    box = build(reached | {"lookup": "find"})

    tools = {tool.name: tool for tool in box.tools()}
    assert list(tools) == [f"box.{name}" for name in mcp_server.TOOLS if name != "find"]
    assert tools["box.append"].schema["required"] == ["text"]
    assert tools["box.keyed"].schema == {"type": "object", "properties": {}, "required": []}

    append = call("box.append", text="naïve 猫")
    assert box.look_up(append) is None
    assert box.call(append) == box.look_up(append) == ToolResult("Appended: naïve 猫")
    assert box.look_up(replace(append, key="another")) is None
    assert seen.lines("effects.jsonl") == [{"key": "key-1", "text": "naïve 猫"}]
    assert box.call(call("box.keyed")).text == "key-1"
    assert box.call(call("box.fail")) == ToolResult("The disk is full.", failed=True)
    assert box.call(call("box.refuse")) == ToolResult("Not like that.", failed=True)
    assert len(box.call(call("box.huge", size=3_000_000)).text) == 3_000_000

    stopped = failure(box.call, call("box.slow", seconds=60, cancelled=lambda: seen.calls[-1]["tool"] == "slow"))
    assert (stopped.failure_class, stopped.sent) == (FailureClass.CANCELLED, True)
    wait_for(lambda: {"cancelled": "slow"} in seen.calls)
    late = failure(box.call, call("box.slow", seconds=60, within=0.3))
    assert (late.failure_class, late.sent) == (FailureClass.DEADLINE_EXCEEDED, True)
    assert not failure(box.call, call("box.append", text="never", cancelled=lambda: True)).sent

    with ThreadPoolExecutor(8) as pool:
        echoed = pool.map(lambda number: box.call(call("box.echo", text=str(number))).text, range(16))
        assert list(echoed) == [str(number) for number in range(16)]
    assert len(seen.pids) == 1
    assert seen.effects == ["naïve 猫"]


def test_every_kind_of_content_becomes_text_and_a_changed_list_is_followed(build, call, seen):
    box = build(entry(seen.folder, "--legacy"))
    text, image = {"type": "text", "text": "Two."}, {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    for result, expected in [
        ({"content": []}, ""),
        ({"content": [], "structuredContent": {"n": 2}}, '{"n":2}'),
        ({"content": [text], "structuredContent": {"n": 2}}, "Two."),
        ({"content": [text, image]}, "Two.\n[image/png, not shown]"),
        ({"content": [{"type": "resource_link", "name": "a", "uri": "file:///a"}]}, "[link: a, file:///a]"),
        ({"content": [{"type": "resource", "resource": {"uri": "file:///a", "text": "In a."}}]}, "In a."),
        (
            {"content": [{"type": "resource", "resource": {"uri": "file:///a", "blob": "AAAA"}}]},
            "[file at file:///a, not shown]",
        ),
    ]:
        assert box.call(call("box.shaped", result=result)) == ToolResult(expected)
    assert box.tools() is box.tools()
    box.call(call("box.grow"))
    wait_for(lambda: box.tools()[-1].name == "box.grown")
    box.close()
    assert has_ended(seen.pids[0])


def test_a_server_that_dies_is_started_again_and_its_call_is_not_repeated(build, call, seen):
    box = build(entry(seen.folder))
    lost = failure(box.call, call("box.die"))
    assert (lost.sent, lost.message) == (True, "The MCP server box gave no result: its process ended.")
    assert box.call(call("box.echo", text="back")).text == "back"

    tether = psutil.Process(seen.pids[-1]).ppid()
    os.kill(seen.pids[-1], signal.SIGKILL)  # while it is idle, which costs no call
    wait_for(lambda: not psutil.pid_exists(tether))
    assert box.call(call("box.echo", text="again")).text == "again"
    assert [line["tool"] for line in seen.calls] == ["die", "echo", "echo"]


def test_a_server_that_hangs_is_replaced(build, call, seen):
    box = build(entry(seen.folder, timeout="200ms"))
    box.tools()
    assert failure(box.call, call("box.hang", within=0.2)).sent
    wait_for(lambda: has_ended(seen.pids[0]))
    assert box.call(call("box.echo", text="back")).text == "back"


@pytest.mark.parametrize("flags", [[], ["--legacy"]])
def test_a_call_on_http_is_unsent_only_if_it_cannot_have_arrived(flags, build, call, seen, listen):
    process, url = listen(*flags)
    denied = failure(build(over_http(url, "wrong")).tools)
    assert (denied.sent, denied.message) == (False, "The MCP server box cannot be used: it answered HTTP 401.")

    box = build(over_http(url))
    assert failure(box.call, call("box.die")).sent
    process.wait()
    assert not failure(box.call, call("box.append", text="down")).sent
    listen(*flags)
    assert box.call(call("box.append", text="up")).text == "Appended: up"
    assert [line["tool"] for line in seen.calls] == ["die", "append"]


def test_a_server_gets_only_its_own_variables_and_nothing_of_it_is_logged(
    build, call, seen, monkeypatch, capfd, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("GIVEN", SECRET)
    monkeypatch.setenv("FOLDER", str(seen.folder))
    monkeypatch.setenv("WITHHELD", "for cogg alone")
    box = build(entry("${FOLDER}", env={"KEY": "a ${GIVEN}", "ROOT": "${FOLDER}", "PRICE": "$5"}))
    environment = json.loads(box.call(call("box.environment")).text)
    assert (environment["KEY"], environment["ROOT"], environment["PRICE"]) == ("a ${GIVEN}", str(seen.folder), "$5")
    assert psutil.Process(seen.pids[0]).environ()["KEY"] == f"a {SECRET}"
    assert "WITHHELD" not in environment
    for _ in range(3):  # its stderr then has more than a pipe holds
        box.call(call("box.echo", text="private " * 10_000))
    box.close()
    assert "private" not in "".join(capfd.readouterr()) + caplog.text


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"command": ["no-such-program"]}, "no-such-program: No such file or directory"),
        ({"command": ["sh", "-c", "echo bad key $KEY >&2"], "env": {"KEY": "${GIVEN}"}}, "It said: bad key ${GIVEN}"),
        ({"command": ["sh", "-c", "echo hello; cat >/dev/null"], "start_timeout": "200ms"}, "within `start_timeout`"),
        ({"command": ["true"], "env": {"KEY": "${NOT_SET}"}}, "the environment variable NOT_SET is not set"),
        ({"command": ["true"], "lookup": "nowhere:find"}, "Cannot load nowhere:find"),
        ({"command": entry(".")["command"], "lookup": "fnd"}, "Set `lookup` to one that it has: find"),
    ],
)
def test_a_server_that_cannot_start_says_why_and_is_not_tried_at_every_tick(settings, says, build, monkeypatch):
    monkeypatch.setenv("GIVEN", SECRET)
    box = build({"kind": "mcp", **settings})
    error = failure(box.tools)
    assert says in str(error)
    assert not error.sent
    assert failure(box.tools) is error


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"command": ["a"], "url": "http://localhost/"},
        {"url": "localhost"},
        {"command": ["a"], "headers": {"A": ""}},
    ],
)
def test_an_entry_names_one_transport(settings, build):
    with pytest.raises(ValidationError):
        build({"kind": "mcp", **settings})


def test_a_busy_server_ends_when_cogg_is_killed(seen):
    script = f"""
import pathlib, sys
from cogg.kernel.seam.tools import ToolCall
from cogg.substrates.settings import Site
from cogg.substrates.tools.settings import McpSettings
box = McpSettings(**{entry(seen.folder)!r}).build("box", Site(pathlib.Path(), pathlib.Path(), None))
assert "mcp" not in sys.modules
box.call(ToolCall("box.hang", {{}}, "key", float("inf")))
"""
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            wait_for(lambda: seen.calls)
        finally:
            process.kill()
    wait_for(lambda: has_ended(seen.pids[0]), seconds=30)
