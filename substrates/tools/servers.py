"""The tools of an MCP server. The connection stays open, and is made again once it has been lost."""

import difflib
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.tools import Tool, Toolbox, ToolCall, ToolError, ToolResult
from cogg.substrates.tools.functions import KEY, Function
from cogg.substrates.tools.kept import Kept
from cogg.substrates.tools.loop import Loop, check
from cogg.substrates.tools.settings import McpSettings

if TYPE_CHECKING:
    from mcp import types

    from cogg.substrates.tools.connection import Connection


class ServerTools(Toolbox):
    def __init__(self, name: str, settings: McpSettings, root: Path) -> None:
        self.timeout = settings.timeout
        self._name, self._settings, self._root = name, settings, root
        self._finder = Function(settings.lookup, root) if settings.lookup and ":" in settings.lookup else None
        self._lookup = None if self._finder else settings.lookup
        self._loop = Loop()
        self._connection = Kept["Connection"]()
        self._lock = threading.Lock()
        self._offered: tuple[object, tuple[Tool, ...]] = (None, ())

    def tools(self) -> tuple[Tool, ...]:
        """The list outlives the connection: a server that has ended starts again only for a call."""
        connection = self._connection.get(lambda: self._connect(None))
        with self._lock:
            if (listed := connection.tools) is not self._offered[0]:
                hide = connection.secrets.hide
                offered = (
                    Tool(f"{self._name}.{it.name}", hide(it.description or it.title or ""), _keyless(it.input_schema))
                    for it in listed
                    if it.name != self._lookup
                )
                self._offered = listed, tuple(offered)
            return self._offered[1]

    def call(self, call: ToolCall) -> ToolResult:
        return self._send(call.tool.removeprefix(f"{self._name}."), call.args, call)

    def look_up(self, call: ToolCall) -> ToolResult | None:
        if self._finder:
            return self._finder.find(call)
        if not self._lookup:
            return None
        found = self._send(self._lookup, {}, call)
        return None if found.failed or found.text.strip() in ("", "null", '{"result":null}') else found

    def close(self) -> None:
        if self._finder:
            self._finder.close()
        if connection := self._connection.drop():
            self._loop.finish(connection.close())
        self._loop.close()

    def _send(self, tool: str, args: Mapping[str, Any], call: ToolCall, *, again: bool = True) -> ToolResult:
        from cogg.substrates.tools.connection import SESSION_GONE

        connection = self._connection.get(lambda: self._connect(call), lambda known: known.open)
        check(call, sent=False)
        keyed = {name: call.key for it in connection.tools if it.name == tool for name in self._takes_key(it)}
        try:
            return self._loop.run(connection.call(tool, {**args, **keyed}, call.key), call)
        except ToolError as error:
            if again and error.code == SESSION_GONE:  # no tool has seen the call
                return self._send(tool, args, call, again=False)
            raise

    def _takes_key(self, tool: "types.Tool") -> list[str]:
        """The parameter that gets the idempotency key, if any. A lookup's only parameter may have any name."""
        names = Tool(tool.name, "", tool.input_schema).parameters
        return [KEY] if KEY in names else names if tool.name == self._lookup and len(names) == 1 else []

    def _connect(self, call: ToolCall | None) -> "Connection":
        from cogg.substrates.tools.connection import Connection  # the SDK takes a second to import

        if self._finder:
            self._finder.load()  # a misspelling shows now, and not after a crash
        connection = Connection(self._name, self._settings, self._root)
        self._loop.run(connection.start(), call, sent=False)
        names = [tool.name for tool in connection.tools]
        if self._lookup and self._lookup not in names:
            self._loop.finish(connection.close())
            nearest = ", ".join(difflib.get_close_matches(self._lookup, names, cutoff=0)) or "it has none"
            message = f"The MCP server {self._name} has no tool {self._lookup}."
            action = f"Set `lookup` to one that it has: {nearest}."
            raise ToolError(FailureClass.CAPABILITY_UNAVAILABLE, "TOOL_UNAVAILABLE", message, action=action, sent=False)
        return connection


def _keyless(schema: dict[str, Any]) -> dict[str, Any]:
    """cogg fills in the idempotency key, so a model is not asked for it."""
    if not isinstance(properties := schema.get("properties"), dict) or KEY not in properties:
        return schema
    required = [name for name in schema.get("required") or () if name != KEY]
    return schema | {"properties": {name: it for name, it in properties.items() if name != KEY}, "required": required}
