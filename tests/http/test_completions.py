import base64
import json
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import openai
import pytest

from cogg.kernel.views import sendings
from tests.project import Project, wait_for
from tests.schedules.support import MIND, Up, free_port, listener

PATH = "/v1/chat/completions"
SUBJECTS = ("physalia", "failing", "held", "acting")
ACTING = f"""{MIND}
plain = respond

def respond(present):
    said = present.occasion.text or ""
    if said.startswith("write"):
        return {{"kind": "tool_action", "action": {{"tool": "append", "args": {{"line": said}}}}}}
    if said.startswith("abstain"):
        return {{"kind": "abstain", "reason": "missing_input", "detail": "No data."}}
    if said.startswith("hang, then invalid"):
        plain(present)
        return {{"kind": "nonsense"}}
    return plain(present)

def append(line: str) -> str:
    return "appended"
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Project(tmp_path_factory.mktemp("completions")) as project:
        yield project.mind(ACTING).configure(
            runtime={"orchestrator": "direct", "semantic": False, "api": {"port": free_port()}},
            tools={"append": {"kind": "python", "call": "mind:append"}},
            subjects={name: {"tools": {"append": "ask"}} for name in SUBJECTS},
        )


@pytest.fixture(scope="module")
def up(home):
    return Up(home)


@pytest.fixture(scope="module")
def client(up):
    own = openai.DefaultHttpxClient(trust_env=False)
    with openai.OpenAI(base_url=f"{up.said['api_url']}/v1", api_key=up.token, http_client=own) as made:
        yield made


@pytest.fixture
def hanging(home):
    (flag := home.folder / "hang").touch()
    yield flag
    flag.unlink(missing_ok=True)


def user(content):
    return {"role": "user", "content": content}


def say(client, content, model="physalia", **options):
    return client.chat.completions.create(model=model, messages=[user(content)], **options)


def reply(completion):
    return completion.choices[0].message.content


def times_stored(home, text, name="physalia"):
    subject = home.open(name)
    pending = [it.excerpt for it in subject.inbox()]
    return pending.count(text) + [it.heard for it in subject.timeline(1000).commits].count(text)


def test_each_subject_is_a_model(client):
    assert tuple(model.id for model in client.models.list()) == SUBJECTS
    assert client.models.retrieve("held").owned_by == "cogg"


def test_only_the_new_message_of_a_conversation_becomes_an_occasion(home, client):
    history, before = [{"role": "system", "content": "You are a helpful assistant."}], home.open().status().tick
    for text in ("one", "twö\u2028", "three"):
        history.append(user(text))
        completion = client.chat.completions.create(model="physalia", messages=history, temperature=0.3, tools=[])
        assert (reply(completion), completion.choices[0].finish_reason) == (f"Heard: {text}", "stop")
        history.append(completion.choices[0].message)
    assert [it.heard for it in home.open().timeline().commits if it.tick > before] == ["one", "twö\u2028", "three"]


def test_a_streamed_reply_adds_up_to_the_speech(client):
    options = {"model": "physalia", "messages": [user("stream\nthis")], "stream_options": {"include_usage": True}}
    with client.chat.completions.stream(**options) as stream:
        completion = stream.get_final_completion()
    assert (reply(completion), completion.choices[0].finish_reason) == ("Heard: stream\nthis", "stop")
    assert completion.usage.total_tokens == 0


def test_a_stream_is_kept_alive_and_holds_no_speech_before_the_commit(up, hanging):
    with up.http.stream("POST", PATH, json={"model": "physalia", "messages": [user("hang")], "stream": True}) as sent:
        lines = filter(None, sent.iter_lines())
        opening, alive = next(lines), next(lines)
        hanging.unlink()
        *_, speech, _, done = lines
    assert json.loads(opening.removeprefix("data:"))["choices"][0]["delta"] == {"role": "assistant", "content": ""}
    assert (alive, "Heard: hang" in speech, done) == (": alive", True, "data: [DONE]")


def test_the_same_words_said_again_are_a_new_message(home, up, client):
    for _ in range(2):
        say(client, "again")
        up.http.post(PATH, json={"model": "physalia", "messages": [user("again")]}).raise_for_status()
    assert times_stored(home, "again") == 4


def test_the_official_clients_retries_do_not_double_a_message(home, up, hanging):
    def let_go(request):
        if request.headers["x-stainless-retry-count"] == "2":
            hanging.unlink()

    own = openai.DefaultHttpxClient(trust_env=False, event_hooks={"request": [let_go]})
    with openai.OpenAI(base_url=f"{up.said['api_url']}/v1", api_key=up.token, http_client=own) as impatient:
        assert reply(say(impatient.with_options(timeout=0.7, max_retries=6), "hang on")) == "Heard: hang on"
    assert times_stored(home, "hang on") == 1


def test_a_retry_is_not_mistaken_for_a_longer_message(client):
    say(client, "good night")
    assert reply(say(client, "good", extra_headers={"X-Stainless-Retry-Count": "1"})) == "Heard: good"


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_hung_up_gets_the_reply_by_asking_again_once(home, up, hanging, stream):
    text, subject = f"hang up {stream}", home.open()
    body = {"model": "physalia", "messages": [user(text)]}
    with (
        suppress(httpx.ReadTimeout),
        up.http.stream("POST", PATH, json=body | {"stream": stream}, timeout=1 + 9 * stream),
    ):
        pass
    wait_for(lambda: any(it.abandoned for it in sendings.recent(subject._core, "chat-", text, within=60_000)))
    hanging.unlink()
    first = wait_for(lambda: [it for it in subject.timeline().commits if it.heard == text])[0]
    ticks = [up.http.post(PATH, json=body).json()["cogg"]["tick"] for _ in range(2)]
    assert (first.unprompted, ticks) == (True, [first.tick, first.tick + 1])


def test_a_cancelled_message_is_a_conflict_and_is_not_said_to_be_stored(home, client, hanging):
    subject = home.open()
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(say, client, "hang until cancelled")
        subject.cancel(wait_for(subject.inbox)[0].id)
        error = asking.exception()
    assert isinstance(error, openai.ConflictError) and "stored" not in error.message


def test_an_idempotency_key_is_honoured(client):
    first, again = (say(client, "keyed", extra_headers={"Idempotency-Key": "k"}) for _ in range(2))
    assert first.cogg == again.cogg
    with pytest.raises(openai.ConflictError):
        say(client, "other", extra_headers={"Idempotency-Key": "k"})


def test_parts_are_joined_and_files_are_attached(home, client):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", 1, 1, 8, 0, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(b"\0\0")) + chunk(b"IEND", b"")
    parts = [
        {"type": "text", "text": "look"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(png).decode()}"}},
        {"type": "file", "file": {"filename": "list.txt", "file_data": "data:text/plain;base64,ZWdncw=="}},
        {"type": "text", "text": "here"},
    ]
    said, subject = reply(say(client, parts)), home.open()
    assert said.startswith("Heard: look\n\nhere") and "[File: list.txt]\neggs" in said
    assert "[cogg: " in said  # no substrate here can see
    assert subject.media_file(subject.media().media[0].id).data == png


def test_an_image_is_never_fetched(client):
    with listener() as server, pytest.raises(openai.BadRequestError, match="data:"):
        say(client, [{"type": "image_url", "image_url": {"url": f"http://127.0.0.1:{server.server_port}/a.png"}}])
    assert not server.heard


@pytest.mark.parametrize(
    ("change", "status", "code"),
    [
        ({"model": "gpt-4o"}, 404, "UNKNOWN_SUBJECT"),
        ({"n": 2}, 400, "INVALID_BODY"),
        ({"messages": []}, 400, "INVALID_BODY"),
        ({"messages": [{"role": "system", "content": "Be brief."}]}, 400, "NO_NEW_MESSAGE"),
        ({"messages": [user("hi"), {"role": "assistant", "content": "Hel"}]}, 400, "NO_NEW_MESSAGE"),
        ({"messages": [user(" ")]}, 400, "INVALID_MESSAGE"),
        ({"messages": [user("a\0")]}, 400, "INVALID_MESSAGE"),
        ({"messages": [user([{"type": "text", "text": "a"}] * 1001)]}, 400, "INVALID_CONTENT"),
        ({"messages": [user(None)]}, 400, "INVALID_CONTENT"),
        ({"messages": [user([{"type": "video"}])]}, 400, "INVALID_CONTENT"),
        ({"messages": [user([{"type": "image_url", "image_url": "data:image/png;base64,é"}])]}, 400, "INVALID_CONTENT"),
    ],
)
def test_a_refusal_is_an_error_that_the_client_understands(client, change, status, code):
    with pytest.raises(openai.APIStatusError) as raised:
        client.chat.completions.create(**({"model": "physalia", "messages": [user("hi")], "stream": True} | change))
    assert (raised.value.status_code, raised.value.code) == (status, code)


def test_a_wrong_key_is_an_authentication_error(client):
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_a_failed_tick_is_an_error_and_its_message_is_stored_once(home, client, hanging):
    with pytest.raises(openai.InternalServerError, match="stored as occasion 1"):
        say(client, "invalid", "failing")
    assert times_stored(home, "invalid", "failing") == 1
    with pytest.raises(openai.APIError, match="stored as occasion 2"):
        for _ in say(client, "hang, then invalid", "failing", stream=True):
            hanging.unlink()


def test_where_there_is_no_speech_cogg_says_why(home, client):
    quiet = say(client, "quiet", "held")
    assert (reply(quiet), quiet.cogg["speech"]) == ("[cogg: held took this in, and said nothing.]", None)
    assert reply(say(client, "abstain", "held")).startswith("[cogg: held abstained")
    home.open("held").suspend()
    stored = say(client, "later", "held")
    assert (stored.cogg["status"], "cogg resume" in reply(stored)) == ("suspended", True)


def test_a_call_that_needs_approval_is_shown_exactly(home, client):
    notice, call = reply(say(client, "write ```\n\n![x](y)", "acting")).split("\n\n")
    (action,) = home.open("acting").approvals()
    assert f"`cogg approve {action.id}`" in notice
    assert call.startswith("    ") and json.loads(call) == {"tool": "append", "args": action.args}
