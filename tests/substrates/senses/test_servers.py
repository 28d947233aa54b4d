import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogg
from cogg import Attachment
from cogg.substrates.senses import formats
from tests.mock_server import MockServer, error, page, says
from tests.substrates.senses.samples import png, wav

CAT, MEMO = Attachment("cat.png", png()), Attachment("secret plans.wav", wav(30))
USED = {"prompt_tokens": 300, "completion_tokens": 20}


@pytest.fixture
def server():
    with MockServer() as server:
        yield server


@pytest.fixture
def sensing(project, server):
    def opened(capability, *, kind="openai", subject=None, **settings):
        url = server.url + "/v1" * (kind == "openai")
        sense = {"kind": kind, "base_url": url, "model": "mock", "capabilities": [capability]} | settings
        substrates = {"mind": {"kind": "python", "call": "mind:respond"}, "sense": sense}
        return project.configure(subject={"substrates": ["mind"], **(subject or {})}, substrates=substrates).open()

    return opened


def spent(subject):
    return round(1 - subject.status().budget["max_cost_per_day"].left, 6)


@pytest.mark.parametrize("kind", ["openai", "ollama"])
def test_an_image_is_described_in_plain_text_and_charged(sensing, server, kind):
    server.script(says("<think>Fur.</think> A ginger cat", usage=USED, finish="length"))
    subject = sensing("vision", kind=kind, price={"input": 10, "output": 100})
    subject.message("Whose is it?", attach=[CAT])
    (call,), encoded = server.calls, base64.b64encode(CAT.data).decode()
    (asked,) = call["messages"]
    if kind == "ollama":
        assert asked["images"] == [encoded]
    else:
        assert asked["content"][0] == {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded}"}}
    assert {"format", "response_format"}.isdisjoint(call) and "Whose" not in str(call)
    assert (subject.media().media[0].observation, spent(subject)) == ("A ginger cat", 0.005)


def test_a_server_that_wants_another_form_of_request_gets_it(sensing, server):
    server.script(error(400, "Unsupported parameter: 'max_tokens'."), says("A cat.", usage=USED))
    assert sensing("vision").message(attach=[CAT]).unperceived == ()
    assert server.calls[1]["max_completion_tokens"] == 1024


@pytest.mark.parametrize(
    ("capability", "step", "why"),
    [
        ("vision", error(400, "Image input is not supported."), "Image input is not supported"),
        ("vision", says(None, usage=USED, refusal="No."), "declined"),
        ("audio", error(503), "The server failed"),
        ("audio", page(b"<html>"), "not in the form of its API"),
        ("audio", page({"text": " "}), "nothing to put into words"),
        ("audio", lambda exchange: exchange.hang(), "did not answer in time"),
    ],
)
def test_a_servers_failure_is_told_and_the_message_is_answered(sensing, server, capability, step, why):
    server.script(step)
    subject = sensing(capability, timeout="300ms" if "time" in why else "1m")
    result = subject.message("Here.", attach=[CAT if capability == "vision" else MEMO])
    assert (result.status, why in result.unperceived[0]) == ("committed", True), result.unperceived


def test_a_recording_is_uploaded_without_its_name_and_the_key_is_not_kept(sensing, server, monkeypatch):
    monkeypatch.setenv("EARS_KEY", "sk-0123456789")
    server.script(page({"text": "Buy milk. sk-0123456789"}))
    subject = sensing("audio", api_key_env="EARS_KEY", parameters={"language": "en"})
    subject.message(attach=[MEMO])
    assert server.calls == [{"language": b"en", "model": b"mock", "response_format": b"json", "audio.wav": MEMO.data}]
    assert server.seen[0][1]["authorization"] == "Bearer sk-0123456789"
    assert subject.media().media[0].observation == "Buy milk. [key]"


@pytest.mark.parametrize(
    ("price", "reported", "cost"),
    [
        ({"price_per_minute": 0.6}, {"usage": {"type": "duration", "seconds": 20}}, 0.2),
        ({"price_per_minute": 0.6}, {}, 0.3),
        ({"price": {"input": 100, "output": 100}}, {"usage": {"input_tokens": 400, "output_tokens": 100}}, 0.05),
        ({"price": {"input": 100, "output": 100}}, {}, 0.15),
        ({"price_per_minute": 6}, {}, 0),
    ],
)
def test_a_recording_costs_what_is_reported_or_else_its_reservation(sensing, server, price, reported, cost):
    server.script(page({"text": "Buy milk."} | reported))
    subject = sensing("audio", remote=True, subject={"senses": ["sense"]}, **price)
    subject.message(attach=[MEMO])
    assert (spent(subject), len(server.calls)) == (cost, bool(cost))


def test_a_file_does_not_leave_the_machine_for_a_sense_that_the_subject_does_not_name(sensing, server):
    assert "`senses`" in sensing("vision", remote=True, price=0).message(attach=[CAT]).unperceived[0]
    assert server.seen == []


def test_ollama_does_not_pass_an_image_on_to_its_cloud(sensing, server):
    server.pages["/api/tags"] = page({"models": [{"name": "mock", "remote_host": "elsewhere"}]})
    assert "another machine" in sensing("vision", kind="ollama").message(attach=[CAT]).unperceived[0]
    assert server.calls == []


@pytest.mark.parametrize(
    ("capability", "settings", "why"),
    [
        ("vision", {"remote": True, "price": 0, "subject": {"senses": "sense", "privacy": "local_only"}}, "local_only"),
        ("vision", {"subject": {"senses": ["eyes"]}}, "no substrate is called `eyes`"),
        ("vision", {"subject": {"senses": ["mind"]}}, "neither `vision` nor `audio`"),
        ("vision", {"remote": True, "price_per_minute": 1}, "needs a `price`"),
        ("audio", {"kind": "ollama"}, "needs a transcription server"),
    ],
)
def test_a_sense_that_cannot_work_is_refused_in_the_config(sensing, capability, settings, why):
    with pytest.raises(cogg.ConfigError, match=why):
        sensing(capability, **settings)


@given(
    st.sampled_from(["", "GIF89a", "RIFF", "ID3", "OggS", "fLaC", "BM"]),
    st.text(st.characters(min_codepoint=9, codec="utf-8")),
)
def test_text_is_never_taken_for_an_image_or_a_recording(start, text):
    assert formats.type_of((start + text).encode()) is None
