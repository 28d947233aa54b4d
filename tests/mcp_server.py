"""A real MCP server for tests: `python mcp_server.py FOLDER [--http] [--legacy] [--extra N]`.

What it does shows as files in FOLDER. Import this module for `entry` and `Seen`, which need no SDK.

effects.jsonl   one line {"key", "text"} for each `append`. It never skips a repeat, so a doubled effect shows
calls.jsonl     one line {"tool", "args", "key"} as each call arrives, and {"cancelled"} if one is cancelled
pids            one line for each start
port            with --http, where it listens. TOKEN in the environment is then the bearer token that it demands
hold-before     while this exists, `append` waits before its effect
hold-after      while this exists, `append` waits between its effect and its answer
"""

import argparse
import json
import os
import socket
import sys
import time
from pathlib import Path

PAGE = 4
TEXT, NUMBER = {"type": "string"}, {"type": "number"}
TOOLS = {
    "append": ("Append a line of text to the log.", {"text": TEXT}),
    "read": ("Read the lines of the log.", {}),
    "find": ("Find what an earlier call returned.", {"key": TEXT}),
    "echo": ("Return the text.", {"text": TEXT}),
    "slow": ("Wait for some seconds.", {"seconds": NUMBER}),
    "hang": ("Block the whole server for a minute.", {}),
    "huge": ("Return many characters.", {"size": NUMBER}),
    "fail": ("Report an error.", {}),
    "refuse": ("Answer with a protocol error.", {}),
    "die": ("End the server in the middle of a call.", {}),
    "environment": ("Return the server's environment.", {}),
    "shaped": ("Return the result that is given.", {"result": {"type": "object"}}),
    "keyed": ("Return the key that it was given as an argument.", {"idempotency_key": TEXT}),
    "grow": ("Add a tool, and announce it.", {}),
}


def entry(folder, *flags, **settings):
    """An entry for `tools` in cogg.yaml."""
    return {"kind": "mcp", "command": [sys.executable, __file__, str(folder), *flags], **settings}


class Seen:
    """What the server in a folder has done."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def lines(self, name):
        path = self.folder / name
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def add(self, name, value):
        with (self.folder / name).open("a") as file:
            file.write(json.dumps(value) + "\n")

    effects = property(lambda self: [line["text"] for line in self.lines("effects.jsonl")])
    calls = property(lambda self: self.lines("calls.jsonl"))
    pids = property(lambda self: self.lines("pids"))


def build(seen, options):
    import anyio
    from mcp import MCPError, types
    from mcp.server import Server

    tools = TOOLS | {f"extra_{number}": (f"Do job {number}.", {"text": TEXT}) for number in range(options.extra)}

    async def list_tools(context, params):
        start = int(params.cursor or 0) if params else 0
        page = [
            types.Tool(
                name=name,
                description=description,
                input_schema={"type": "object", "properties": fields, "required": list(fields)},
            )
            for name, (description, fields) in list(tools.items())[start : start + PAGE]
        ]
        return types.ListToolsResult(tools=page, next_cursor=str(start + PAGE) if start + PAGE < len(tools) else None)

    async def held(name):
        for _ in range(6000):
            if not (seen.folder / name).exists():
                return
            await anyio.sleep(0.02)

    async def answer(context, name, args, key):
        match name:
            case "append":
                await held("hold-before")
                seen.add("effects.jsonl", {"key": key, "text": args["text"]})
                await held("hold-after")
                return f"Appended: {args['text']}"
            case "read":
                return "\n".join(seen.effects)
            case "find":
                found = [line for line in seen.lines("effects.jsonl") if line["key"] == args["key"]]
                return f"Appended: {found[0]['text']}" if found else ""
            case "slow":
                await anyio.sleep(args["seconds"])
                return "Done."
            case "hang":
                time.sleep(60)
            case "huge":
                return "x" * int(args["size"])
            case "fail":
                return {"content": [{"type": "text", "text": "The disk is full."}], "isError": True}
            case "refuse":
                raise MCPError(types.INVALID_PARAMS, "Not like that.")
            case "die":
                os._exit(1)
            case "environment":
                return json.dumps(dict(os.environ))
            case "shaped":
                return args["result"]
            case "keyed":
                return args["idempotency_key"]
            case "grow":
                tools["grown"] = ("A new tool.", {})
                await context.session.send_tool_list_changed()
        return args.get("text", "")

    async def call_tool(context, params):
        args, key = params.arguments or {}, (params.meta or {}).get("cogg/idempotency-key")
        seen.add("calls.jsonl", {"tool": params.name, "args": args, "key": key})
        print(f"called with {args}", file=sys.stderr, flush=True)  # as careless servers do
        try:
            result = await answer(context, params.name, args, key)
        except anyio.get_cancelled_exc_class():
            seen.add("calls.jsonl", {"cancelled": params.name})
            raise
        result = {"content": [{"type": "text", "text": result}]} if isinstance(result, str) else result
        return types.CallToolResult.model_validate(result)

    return Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(server, legacy):
    from mcp.server.runner import serve_loop
    from mcp.server.stdio import stdio_server

    async with stdio_server() as streams:
        if legacy:
            await serve_loop(server, *streams, lifespan_state={})
        else:
            await server.run(*streams, server.create_initialization_options())


def serve_http(server, folder, legacy):
    import uvicorn
    from starlette.responses import Response

    app, token = server.streamable_http_app(), os.environ.get("TOKEN")

    async def guarded(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        if headers and token and headers.get(b"authorization") != f"Bearer {token}".encode():
            await Response(status_code=401)(scope, receive, send)
        elif legacy and headers.get(b"mcp-method") == b"server/discover":
            await Response(status_code=400)(scope, receive, send)
        else:
            await app(scope, receive, send)

    port = folder / "port"  # after a restart it listens where it did before
    listener = socket.create_server(("127.0.0.1", int(port.read_text()) if port.exists() else 0))
    port.write_text(str(listener.getsockname()[1]))
    Seen(folder).add("pids", os.getpid())
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listener])


def main():
    import anyio

    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--http", action="store_true")
    parser.add_argument("--legacy", action="store_true", help="speak only the versions that begin with `initialize`")
    parser.add_argument("--extra", type=int, default=0, help="offer this many more tools")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    server = build(seen := Seen(options.folder), options)
    if options.http:
        serve_http(server, options.folder, options.legacy)
    else:
        seen.add("pids", os.getpid())
        anyio.run(serve_stdio, server, options.legacy)


if __name__ == "__main__":
    main()
