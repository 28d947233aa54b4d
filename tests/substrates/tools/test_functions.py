"""Python functions as tools."""

import json
import textwrap

import pytest

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import ToolError, ToolResult
from tests.project import wait_for


@pytest.fixture
def tool(build, tmp_path):
    def tool(source, **settings):
        (tmp_path / "kit.py").write_text(textwrap.dedent(source))
        return build({"kind": "python", "call": "kit:tool", **settings})

    return tool


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_the_signature_gives_the_schema_and_the_arguments_their_types(kind, tool, call):
    box = tool(f'''
        from __future__ import annotations
        from datetime import date
        from typing import Literal

        {kind} tool(json: str, /, day: date, size: Literal["s", "m"] = "m", *, idempotency_key: str):
            """Book a table.

            Args:
                json: Whose table it is.
            """
            return {{"who": json, "weekday": day.weekday(), "size": size, "key": idempotency_key}}
    ''')
    (described,) = box.tools()
    assert (described.name, described.description) == ("box", "Book a table.")
    assert described.schema["required"] == ["json", "day"]
    assert described.schema["properties"] == {
        "json": {"type": "string", "description": "Whose table it is."},
        "day": {"type": "string", "format": "date"},
        "size": {"type": "string", "enum": ["s", "m"], "default": "m"},
    }
    result = box.call(call(json="Åsa", day="2027-03-09"))
    assert json.loads(result.text) == {"who": "Åsa", "weekday": 1, "size": "m", "key": "key-1"}
    for wrong in ({"day": "soon"}, {"day": "2027-03-09", "idempotency_key": "mine"}):
        refused = box.call(call(json="Åsa", **wrong))
        assert refused.failed
        assert refused.text.startswith("The arguments are invalid")


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("pass", ToolResult("")),
        ("return 'as it is'", ToolResult("as it is")),
        ("return [1.5, {2}]", ToolResult("[1.5,[2]]")),
        ("return b'\\xff'", ToolResult("b'\\xff'")),
        ("raise KeyError('gone')", ToolResult("KeyError: 'gone'", failed=True)),
        ("raise SystemExit(3)", ToolResult("SystemExit: 3", failed=True)),
    ],
)
def test_whatever_it_returns_or_raises_is_a_result(kind, body, expected, tool, call):
    box = tool(f"{kind} tool(): {body}")
    assert box.call(call()) == box.call(call()) == expected


def test_a_function_that_overruns_has_an_unknown_outcome(tool, call):
    with pytest.raises(ToolError) as raised:
        tool("import time\ndef tool(): time.sleep(30)").call(call(within=0.5))
    assert (raised.value.failure_class, raised.value.sent) == (FailureClass.DEADLINE_EXCEEDED, True)


def test_an_async_function_is_cancelled(tool, call, tmp_path):
    box = tool("""
        import asyncio, pathlib

        async def tool(folder: pathlib.Path):
            (folder / "began").touch()
            try:
                await asyncio.sleep(60)
            finally:
                (folder / "ended").touch()
    """)
    with pytest.raises(ToolError) as raised:
        box.call(call(folder=str(tmp_path), cancelled=(tmp_path / "began").exists))
    assert raised.value.failure_class is FailureClass.CANCELLED
    wait_for((tmp_path / "ended").exists)


def test_a_lookup_finds_an_earlier_call_by_its_key(tool, call):
    source = """
        done = {}
        def tool(idempotency_key):
            done[idempotency_key] = "Sent."
        def find(key):
            return done.get(key)
    """
    box = tool(source, lookup="kit:find")
    assert box.look_up(call()) is None
    box.call(call())
    assert box.look_up(call()) == ToolResult("Sent.")


@pytest.mark.parametrize(
    ("source", "settings", "says"),
    [
        ("def other(): ...", {}, "Cannot load kit:tool: AttributeError"),
        ("def tool(:", {}, "Cannot load kit:tool: SyntaxError"),
        ("def tool(): ...", {"lookup": "kit:find"}, "Cannot load kit:find"),
        ("import socket\ndef tool(a: socket.socket): ...", {}, "The parameters of kit:tool have no JSON Schema"),
    ],
)
def test_a_function_that_cannot_be_used_says_why(source, settings, says, tool):
    with pytest.raises(ToolError, match=says) as raised:
        tool(source, **settings).tools()
    assert not raised.value.sent
