import datetime
import gzip
import ipaddress
import json
import socket
import ssl
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cogg.kernel.seam.substrate import Usage
from tests.mock_server import MockServer, error, page, says
from tests.substrates.servers.support import HELLO, ask, both_kinds, failure, named

WHOLE = {"choices": [{"message": {"content": json.dumps(HELLO)}, "finish_reason": "stop"}]}


def word(exchange, text="a"):
    message = {"content": text}
    exchange.event({"message": message} if exchange.is_ollama else {"choices": [{"delta": message}]})


def silent(exchange):
    exchange.hang()


def drips_headers(exchange):
    exchange.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
    exchange.drip(lambda: exchange.wfile.write(b"a"))


def drips_spaces(exchange):
    exchange.begin()
    exchange.drip(lambda: exchange.write(b" "))


def drips_words(exchange):
    exchange.begin()
    exchange.drip(lambda: word(exchange))


def stops_writing(exchange):
    exchange.begin()
    word(exchange)
    exchange.hang()


def only_keeps_alive(exchange):
    exchange.begin()
    word(exchange)
    exchange.drip(lambda: (exchange.write(b": ping\n\n"), word(exchange, "")))


def stops_in_plain_json(exchange):
    exchange.begin()
    exchange.write(b'{"choices": [')
    exchange.hang()


@pytest.mark.parametrize("step", [silent, drips_headers, drips_spaces, drips_words])
def test_the_deadline_ends_any_request_and_its_connection(build, server, step):
    server.script(step, says(HELLO))
    substrate = build()
    failed = failure(substrate, seconds=0.4)
    assert (named(failed), failed.usage, failed.sent) == ("DEADLINE_EXCEEDED TIMEOUT", None, True)
    assert server.hung_up.wait(10)
    assert ask(substrate).outcome.text == "Hello."


@both_kinds
@pytest.mark.parametrize("step", [stops_writing, only_keeps_alive, stops_in_plain_json])
def test_a_stalled_reply_ends_before_the_deadline(build, server, step):
    server.script(step)
    assert named(failure(build(stall_timeout="100ms"))) == "DEADLINE_EXCEEDED STALLED"


@both_kinds
def test_silence_before_the_first_word_is_no_stall(build, server):
    def thinks(exchange):
        exchange.begin()
        word(exchange, "")
        exchange.hang()

    server.script(thinks)
    assert failure(build(stall_timeout="50ms"), seconds=0.4).code == "TIMEOUT"


@pytest.mark.parametrize("pooled", [False, True])
def test_cancelling_ends_the_wait_for_the_first_byte(build, server, pooled):
    substrate, asked = build(), threading.Event()
    if pooled:
        ask(substrate)
    server.script(lambda exchange: (asked.set(), exchange.hang()))
    assert named(failure(substrate, cancelled=asked.is_set)) == "CANCELLED CANCELLED"
    assert server.hung_up.wait(10)


def test_a_call_cancelled_beforehand_is_never_sent(build, server):
    failed = failure(build(), cancelled=lambda: True)
    assert (failed.code, failed.sent, server.connections) == ("CANCELLED", False, [])


@pytest.mark.parametrize("then", ["hangs", "hangs up"])
def test_a_whole_answer_stands_whatever_the_server_does_next(build, server, then):
    def step(exchange):
        exchange.begin()
        word(exchange, json.dumps(HELLO))
        exchange.write(b"data: [DONE]\n\n")
        exchange.close_connection = True
        if then == "hangs":
            exchange.hang()

    server.script(step)
    assert ask(build()).outcome.text == "Hello."


@both_kinds
@pytest.mark.parametrize("cleanly", [True, False])
def test_a_stream_that_breaks_off_is_a_lost_connection(build, server, cleanly):
    def step(exchange):
        exchange.begin()
        word(exchange, json.dumps(HELLO))
        exchange.close_connection = True
        if cleanly:
            exchange.write(b"")

    server.script(step)
    failed = failure(build())
    assert (named(failed), failed.usage) == ("DEPENDENCY_FAILED CONNECTION_LOST", None)


def test_a_free_server_that_drops_a_stream_unbegun_is_asked_plainly_for_the_reason(build, server):
    def step(exchange):
        if exchange.body["stream"]:
            exchange.begin()
            exchange.close_connection = True
        else:
            error(400, code="context_length_exceeded")(exchange)

    server.script(step)
    assert failure(build()).code == "PROMPT_TOO_LONG"
    assert failure(build(price={"output": 1})).code == "CONNECTION_LOST"
    assert [call["stream"] for call in server.calls] == [True, False, True]


@both_kinds
def test_a_server_that_is_down_costs_nothing(build):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        failed = failure(build(base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}"))
    assert (named(failed), failed.sent, failed.usage) == ("DEPENDENCY_FAILED UNREACHABLE", False, Usage())


@pytest.mark.parametrize("compressed", [False, True])
def test_a_hundred_megabytes_are_refused_without_being_held(build, server, compressed):
    megabyte = b"a" * 2**20
    bomb = compressed and gzip.compress(megabyte * 100, 4)

    def floods(exchange):
        exchange.begin()
        for _ in range(100):
            exchange.write(megabyte)

    server.script(says(HELLO), page(bomb, headers={"Content-Encoding": "gzip"}) if compressed else floods)
    substrate = build()
    ask(substrate)
    tracemalloc.start()
    try:
        assert named(failure(substrate)) == "DEPENDENCY_FAILED REPLY_TOO_LARGE"
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()


def test_a_reply_compressed_unasked_is_read(build, server):
    server.script(page(gzip.compress(json.dumps(WHOLE).encode()), headers={"Content-Encoding": "gzip"}))
    assert ask(build()).outcome.text == "Hello."


@both_kinds
@pytest.mark.parametrize(
    "body", [b"", b"<html>Sign in</html>", b"[]", b'{"choices": 3}', b"\xff\x00", b"[" * 10**5], ids=range(6)
)
def test_a_reply_that_is_not_the_api_is_named(build, server, body):
    server.script(page(body))
    assert named(failure(build())) == "DEPENDENCY_FAILED BAD_REPLY"


@pytest.mark.parametrize("status", [301, 307])
def test_no_redirect_is_followed(build, server, status):
    with MockServer() as elsewhere:
        server.script(page(b"", status, {"Location": f"{elsewhere.url}/v1/chat/completions"}))
        assert failure(build()).code == "REDIRECTED"
        assert not elsewhere.connections


def test_a_proxy_variable_never_carries_a_loopback_call(build, monkeypatch):
    with MockServer() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert ask(build()).outcome.text == "Hello."
        assert not proxy.connections


@both_kinds
def test_calls_share_a_connection_and_replace_one_that_the_server_closed(build, server):
    substrate = build()
    for _ in range(5):
        ask(substrate)
    assert len(server.connections) == 1
    server.drop_connections()
    assert server.hung_up.wait(10)
    assert ask(substrate).outcome.text == "Hello."


def test_one_substrate_serves_many_threads_at_once(build, server):
    together = threading.Barrier(12)

    def echoes(exchange):
        together.wait(10)
        says({"kind": "speech", "text": exchange.body["messages"][-1]["content"]})(exchange)

    server.script(echoes)
    substrate = build()
    with ThreadPoolExecutor(12) as pool:
        texts = list(pool.map(lambda number: ask(substrate, f"<{number}>").outcome.text, range(12)))
    assert all(f"<{number}>" in text for number, text in enumerate(texts))


@pytest.fixture
def certificate(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(address, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "server.pem").write_bytes(signed.public_bytes(pem) + private)
    return tmp_path / "server.pem"


def test_https_checks_the_certificate_and_keeps_the_deadline(build, certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with MockServer(says(HELLO), drips_spaces, tls=tls) as secure:
        failed = failure(build(base_url=f"{secure.url}/v1"))
        assert (failed.code, failed.sent, secure.seen) == ("UNREACHABLE", False, [])
        assert "SSL_CERT_FILE" in failed.action

        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        substrate = build(base_url=f"{secure.url}/v1")
        assert ask(substrate).outcome.text == "Hello."
        assert failure(substrate, seconds=0.2).code == "TIMEOUT"
        assert secure.hung_up.wait(10)
