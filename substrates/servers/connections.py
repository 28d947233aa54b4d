"""Pooled HTTP requests that end at a deadline, on cancellation, on a stall or at a size, whatever the server does.

httpx has only a timeout for each read, which a dripping server never trips, and a blocked read cannot be cancelled. So
a request runs on a thread of its own while its caller watches, and ends it by shutting its socket down.
"""

import contextlib
import socket
import ssl
import threading
import zlib
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx

from cogg.kernel import clock
from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.substrate import Call, SubstrateError

POLL_SECONDS = 0.05
CONNECT_SECONDS = 10
MAX_ERROR_BYTES = 64 * 1024
MAX_IDLE_CONNECTIONS = 8


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    max_reply_bytes: int


@dataclass(frozen=True, slots=True)
class Rejection:
    """Any answer but a success."""

    status: int
    text: str
    retry_after: str | None = None
    date: str | None = None


class Reader:
    """Takes the body of a successful answer as it comes."""

    def __init__(self) -> None:
        self.opened = False  # the server has said that it will answer
        self.body = bytearray()
        self.give_up_at = float("inf")  # on `clock.running()`; a reader that expects more soon moves it

    def feed(self, data: bytes) -> None:
        self.body += data


class _Line:
    """A client that makes one request at a time, so that the socket in use is always known."""

    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.sent = False
        self._socket: socket.socket | None = None
        self._cut = False

    def exchange(self, request: Request, reader: Reader) -> Rejection | None:
        headers = {"accept-encoding": "identity", "user-agent": "cogg", **request.headers}
        with self.client.stream(
            request.method, request.url, headers=headers, content=request.body, extensions={"trace": self._trace}
        ) as response:
            if response.is_success:
                reader.opened = True
                _read(response, reader.feed, request.max_reply_bytes)
                return None
            body = bytearray()
            reader.give_up_at = clock.running() + CONNECT_SECONDS
            with contextlib.suppress(httpx.HTTPError, SubstrateError):  # the status says enough
                _read(response, body.extend, MAX_ERROR_BYTES)
            header = response.headers.get
            return Rejection(response.status_code, body.decode(errors="replace"), header("retry-after"), header("date"))

    def cut(self) -> None:
        self._cut = True
        if self._socket:
            with contextlib.suppress(OSError):
                # Not SSLSocket's own method, which drops the encryption first while another thread may be writing.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")
            if self._cut:
                self.cut()
        elif event.endswith("send_request_body.started") and info["request"].method != b"CONNECT":
            self.sent = True


def _read(response: httpx.Response, feed: Callable[[bytes], None], limit: int) -> None:
    # Some gateways compress though asked not to. httpx would inflate each piece whole, however large it grows.
    compressed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    size = 0
    for raw in response.iter_raw():
        try:
            data = inflater.decompress(raw, limit + 1) if compressed else raw
        except zlib.error:
            raise httpx.DecodingError("the reply's compression is broken") from None
        size += max(len(raw), len(data))
        if size > limit:
            message = f"The server sent more than {limit / 2**20:.0f} MiB, far more than was asked for."
            raise SubstrateError(FailureClass.DEPENDENCY_FAILED, "REPLY_TOO_LARGE", message)
        feed(data)


class Connections:
    """The connections to one server. Redirects are never followed."""

    def __init__(self, url: str, *, loopback: bool) -> None:
        self._url = url
        self._loopback = loopback
        self._idle: list[_Line] = []
        self._closed = False
        self._lock = threading.Lock()

    def send(self, request: Request, reader: Reader, call: Call) -> Rejection | None:
        """Feed the reader a successful answer, or return any other. Every failure is a `SubstrateError`."""
        _check(call, sent=False)
        line = self._take()
        result: Future[Rejection | None] = Future()

        def run() -> None:
            try:
                result.set_result(line.exchange(request, reader))
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=run, name="cogg-request", daemon=True).start()
        try:
            while not wait([result], POLL_SECONDS).done:
                _check(call, sent=line.sent)
                if clock.running() > reader.give_up_at:
                    message = "The server fell silent in the middle of its reply."
                    action = "If the model is only slow, raise `stall_timeout`."
                    raise SubstrateError(FailureClass.DEADLINE_EXCEEDED, "STALLED", message, action=action)
            rejection = result.result()
        except BaseException as error:
            line.cut()
            result.add_done_callback(lambda _: line.client.close())
            if not isinstance(error, httpx.HTTPError | OSError):
                raise
            failure = self._lost(error, sent=line.sent)
        else:
            self._give_back(line)
            return rejection
        raise failure  # outside the handler, so that it holds no httpx error, which holds the request and its key

    def close(self) -> None:
        with self._lock:
            idle, self._idle, self._closed = self._idle, [], True
        for line in idle:
            line.client.close()

    def _take(self) -> _Line:
        with self._lock:
            self._closed = False
            if self._idle:
                return self._idle.pop()
        try:
            client = httpx.Client(
                verify=self._tls,
                trust_env=not self._loopback,  # no proxy variable may carry a local call away
                timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
                limits=httpx.Limits(max_connections=1, keepalive_expiry=30),
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise SubstrateError(
                FailureClass.CAPABILITY_UNAVAILABLE,
                "BAD_NETWORK_SETTINGS",
                f"The environment's proxy or certificate settings cannot be used ({type(error).__name__}).",
                action="Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE. A SOCKS proxy needs `pip install socksio`.",
                sent=False,
            ) from None
        return _Line(client)

    def _give_back(self, line: _Line) -> None:
        line.sent = False
        with self._lock:
            if not self._closed and len(self._idle) < MAX_IDLE_CONNECTIONS:
                self._idle.append(line)
                return
        line.client.close()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        # Loading the certificate authorities takes longer than a local request, and plain HTTP never consults them.
        secure = self._url.lower().startswith("https:")
        return httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def _lost(self, error: Exception, *, sent: bool) -> SubstrateError:
        # A protocol error quotes what was on the wire, so only its kind is told.
        if sent:
            message = f"The connection to {self._url} was lost ({type(error).__name__})."
            return SubstrateError(FailureClass.DEPENDENCY_FAILED, "CONNECTION_LOST", message)
        why = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
        action = "Check that the server is running, and `base_url`."
        if "CERTIFICATE_VERIFY_FAILED" in why:
            action = "If its certificate is from your own authority, name that in SSL_CERT_FILE."
        message = f"Cannot connect to {self._url} ({why})."
        return SubstrateError(FailureClass.DEPENDENCY_FAILED, "UNREACHABLE", message, action=action, sent=False)


def _check(call: Call, *, sent: bool) -> None:
    try:
        call.check()
    except SubstrateError as error:
        raise SubstrateError(error.failure_class, error.code, error.message, sent=sent) from None
