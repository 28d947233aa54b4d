"""A scripted model server on a real loopback socket. It speaks Chat Completions and Ollama's API.

with MockServer() as server:
    server.script(error(429, headers={"Retry-After": "2"}), says({"kind": "speech", "text": "Hello."}))
    settings = {"kind": "openai", "base_url": server.url + "/v1", "model": "mock"}

A step is a function of an `Exchange`. Each chat request takes the next step, and the last step repeats.
"""

import contextlib
import email
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LONGEST_SECONDS = 30  # no step outlasts this, whatever its test forgets


class Exchange(BaseHTTPRequestHandler):
    """One request, and the means to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.append(self.connection)
        with contextlib.suppress(OSError):
            super().handle()
        self.server.hung_up.set()

    def do_POST(self):
        data, kind = self.rfile.read(int(self.headers.get("content-length", 0))), self.headers.get("content-type", "")
        if kind.startswith("multipart/"):
            parts = email.message_from_bytes(f"content-type: {kind}\r\n\r\n".encode() + data).get_payload()
            self.body = {
                part.get_filename() or part.get_param("name", header="content-disposition"): part.get_payload(
                    decode=True
                )
                for part in parts
            }
        else:
            self.body = json.loads(data or "null")
        self.server.serve(self)

    do_GET = do_CONNECT = do_POST

    def log_message(self, *_):
        pass

    @property
    def is_ollama(self):
        return self.path.startswith("/api/")

    def send(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self._head(status, {"Content-Type": "application/json", "Content-Length": len(data)} | (headers or {}))
        self.wfile.write(data)

    def begin(self, headers=None):
        """Start a body of unknown length, for `write` to continue and `write(b"")` to end."""
        self._head(200, {"Transfer-Encoding": "chunked"} | (headers or {}))

    def write(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def event(self, event):
        data = json.dumps(event, ensure_ascii=False).encode()
        self.write(data + b"\n" if self.is_ollama else b"data: " + data + b"\n\n")

    def hang(self):
        """Say nothing more until the client hangs up."""
        self.connection.settimeout(LONGEST_SECONDS)
        self.connection.recv(1)
        self.close_connection = True

    def drip(self, write):
        """Call `write` every 20 ms until the client hangs up."""
        for _ in range(LONGEST_SECONDS * 50):
            write()
            time.sleep(0.02)

    def _head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


class MockServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, *steps, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.calls = []  # the body of each chat request
        self.seen = []  # the path and headers of every request
        self.connections = []
        self.hung_up = threading.Event()
        self.pages = {
            "/v1/models": page({"object": "list", "data": [{"id": "mock"}]}),
            "/api/tags": page({"models": [{"name": "mock:latest"}]}),
            "/api/show": page({"capabilities": ["completion"]}),
        }
        self._lock = threading.Lock()
        self.script(*steps or [says({"kind": "speech", "text": "Hello."})])

    def script(self, *steps):
        self._steps = list(steps)

    def serve(self, exchange):
        with self._lock:
            self.seen.append((exchange.path, {name.lower(): value for name, value in exchange.headers.items()}))
            if exchange.path in ("/v1/chat/completions", "/v1/audio/transcriptions", "/api/chat"):
                self.calls.append(exchange.body)
                step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
            else:
                step = self.pages.get(exchange.path, page(b"404 page not found", 404))
        step(exchange)

    def __enter__(self):
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self._thread.join()
        self.drop_connections()
        self.server_close()

    def drop_connections(self):
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


def page(body, status=200, headers=None):
    """Answer with exactly this JSON, or these bytes."""
    return lambda exchange: exchange.send(status, body, headers)


def error(status, message="Something went wrong.", *, headers=None, **fields):
    def step(exchange):
        exchange.send(status, {"error": message if exchange.is_ollama else {"message": message, **fields}}, headers)

    return step


def says(answer, *, finish="stop", usage=None, stream=None, **fields):
    """Answer as a model would, with text, a proposal or None.

    `fields` go into the message. `usage` is in the form of Chat Completions; by default it is plausible, and False
    leaves it out. `stream` overrides what the request asks for.
    """
    text = json.dumps(answer, ensure_ascii=False) if isinstance(answer, dict) else answer

    def step(exchange):
        prompt = sum(len(message["content"]) for message in exchange.body["messages"]) // 4
        used = {"prompt_tokens": prompt, "completion_tokens": len(text or "") // 4 + 1} if usage is None else usage
        streams = exchange.body.get("stream") if stream is None else stream
        pieces = [{"content": text[at : at + 7]} for at in range(0, len(text or ""), 7)]
        whole = {"role": "assistant", "content": text, **fields}
        if exchange.is_ollama:
            events = [{"message": piece, "done": False} for piece in [fields, *pieces]]
            last = {"message": {"content": ""} if streams else whole, "done": True, "done_reason": finish}
            if used:
                last |= {"prompt_eval_count": used["prompt_tokens"], "eval_count": used["completion_tokens"]}
        else:
            events = [{"choices": [{"delta": piece}]} for piece in [{"role": "assistant", **fields}, *pieces]]
            events.append({"choices": [{"delta": {}, "finish_reason": finish}]})
            last = {"choices": [] if streams else [{"message": whole, "finish_reason": finish}], "usage": used or None}
        if not streams:
            exchange.send(200, last)
            return
        exchange.begin({"Content-Type": "application/x-ndjson" if exchange.is_ollama else "text/event-stream"})
        for event in [*events, last]:
            exchange.event(event)
        if not exchange.is_ollama:
            exchange.write(b"data: [DONE]\n\n")
        exchange.write(b"")

    return step
