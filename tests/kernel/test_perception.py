import base64
import hashlib
import signal
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

import cogg
from cogg import Attachment
from cogg.flows.assembly import Assembly
from cogg.flows.config.load import load
from cogg.flows.tick import tick
from cogg.kernel.seam.media import MAX_FILE_BYTES, Forecast, Sense
from cogg.kernel.seam.substrate import Answer, Capability, Price, Profile, Usage
from cogg.testing import Script, abstain, call, outage, remember, remind, speech
from tests.kernel.test_forgetting import MARKER, counts, traces
from tests.project import wait_for
from tests.substrates.senses.samples import png, wav

CAT = Attachment("cat.png", png())
DOG = Attachment("dog.png", png(colour=(0, 0, 255)))
MEMO = Attachment("memo.wav", wav())
SEEN = "A ginger cat asleep on a piano."


class Organ(Script, Sense):
    """A scripted sense. Its `presents` are the files that it was given."""

    def __init__(self, name="eyes", price=None):
        capabilities = (Capability.VISION, Capability.AUDIO)
        super().__init__(Profile(name, name, timedelta(minutes=1), 2000, price=price, capabilities=capabilities))
        self.always(SEEN)

    def forecast(self, media, most_output):
        return Forecast(self.profile, 1000, 100)

    def perceive(self, media, call):
        return self.respond(media, call)


@pytest.fixture
def seeing(project, model):
    def opened(*organs, subject=None, **sections):
        mind = model()
        mind.always(speech("I see."))
        sense = {"kind": "python", "call": "mind:respond", "capabilities": ["vision", "audio"]}
        substrates = {"mind": {"kind": "llama", "model": "unused.gguf"}} | {it.profile.name: sense for it in organs}
        project.configure(subject={"substrates": ["mind"], **(subject or {})}, substrates=substrates, **sections)
        return project.open(mind=mind, **{it.profile.name: it for it in organs}), mind

    return opened


def states(subject):
    return [it.state for it in reversed(subject.media().media)]


def test_a_file_is_received_then_processed_then_admitted(seeing):
    subject, mind = seeing(Organ())
    mind.answers(abstain())
    occasion = subject.submit("What is this?", attach=[CAT])
    assert states(subject) == ["received"]
    assert subject.media().media[0].hash == f"sha256:{hashlib.sha256(CAT.data).hexdigest()}"

    assert subject.tick().status == "abstained"
    assert (states(subject), subject.recall("ginger piano").items) == (["processed"], ())
    assert subject.verify().ok

    subject.retry(occasion)
    assert subject.tick().speech == "I see."
    (packet,) = mind.presents[-1].inputs
    assert (packet.body.kind, packet.body.producer) == ("observation", "eyes")
    assert packet.body.content == {"image": "cat.png", "description": SEEN}
    assert mind.presents[-1].occasion.text == "What is this?\n\n[Image: cat.png]"
    (note,) = subject.notes().notes
    assert (note.text, note.by, note.inferred, note.sources) == (
        f"Description of cat.png: {SEEN}",
        "sense",
        True,
        ("m1",),
    )
    assert (states(subject), subject.recall("ginger piano").items[0].id) == (["admitted"], note.id)
    assert subject.media_file(1).data == CAT.data
    assert subject.verify(rebuild=True).ok


def test_perceiving_is_a_step_of_the_tick(project, seeing):
    seeing(Organ())[0].submit(attach=[CAT])
    steps = []

    def step(function, *args, **kwargs):
        steps.append(function.__name__)
        return function(*args, **kwargs)

    mind = Script()
    mind.always(speech("I see."))
    with closing(Assembly(load(project.config), {"mind": mind, "eyes": Organ()})) as assembly:
        tick(assembly.seat("physalia"), step)
    assert steps[:3] == ["occasion", "perceive", "present"]


def test_the_context_goes_on_without_the_observation_becoming_the_models_own_answer(seeing):
    subject, mind = seeing(Organ())
    mind.answers(remember("pet", "The user has a cat."))
    subject.message(attach=[CAT])
    first = mind.prompt()
    subject.message("Thanks.")
    *before, answer, _ = mind.prompt()
    assert before == first == [(it.role, it.content) for it in subject.replay(1).prompt]
    assert "The user has a cat." in answer[1]
    assert "ginger" not in answer[1] and "sources" not in answer[1]


def test_a_file_is_perceived_once_across_retries_and_messages(seeing):
    subject, mind = seeing(eyes := Organ())
    mind.answers({"kind": "nonsense"}, outage(0.001))
    assert subject.message("Look.", attach=[CAT, CAT], key="a").speech == "I see."
    assert subject.message("Look.", attach=[CAT, CAT], key="a").tick == 1
    subject.message("Again.", attach=[Attachment("other name.png", CAT.data)])
    assert (len(eyes.presents), len(subject.notes().notes), states(subject)) == (1, 1, ["admitted"] * 2)
    assert mind.presents[-1].inputs[0].body.content["description"] == SEEN
    assert subject.verify().ok


def test_a_key_cannot_be_used_again_with_other_bytes(seeing):
    subject, _ = seeing(Organ())
    subject.submit("Look.", attach=[CAT], key="a")
    with pytest.raises(cogg.CoggError, match="other files"):
        subject.submit("Look.", attach=[Attachment(CAT.name, DOG.data)], key="a")
    assert states(subject) == ["received"]


KILLING = """
import os, pathlib, signal

def step(name):
    with open("calls", "a") as calls:
        calls.write(name + "\\n")
    if os.environ.get("DIE_IN") == name:
        os.kill(os.getpid(), signal.SIGKILL)

def see(media):
    step("see")
    return "A ginger cat."

def respond(present):
    if present.occasion.text is None:
        return {"kind": "null"}
    step("respond")
    return {"kind": "speech", "text": f"{len(present.inputs)} seen"}
"""


@pytest.fixture
def killing(project):
    eyes = {"kind": "python", "call": "mind:see", "capabilities": ["vision"]}
    substrates = {"mind": {"kind": "python", "call": "mind:respond"}, "eyes": eyes}
    project.mind(KILLING).configure(subject={"substrates": ["mind"]}, substrates=substrates)
    (project.folder / "cat.png").write_bytes(CAT.data)
    return lambda: project.run("message", "--attach", "cat.png", "--key", "a")


def test_a_kill_after_the_observation_does_not_repeat_it(project, killing, monkeypatch):
    for where in ("see", "respond"):
        monkeypatch.setenv("DIE_IN", where)
        assert killing().code == -signal.SIGKILL
    monkeypatch.delenv("DIE_IN")
    assert killing().out == "1 seen\n"
    assert (project.folder / "calls").read_text().split() == ["see", "see", "respond", "respond"]
    assert project.open().verify().ok


def test_a_file_that_keeps_killing_the_process_is_given_up(project, killing, monkeypatch):
    monkeypatch.setenv("DIE_IN", "see")
    *killed, last = [killing() for _ in range(4)]
    assert {it.code for it in killed} == {-signal.SIGKILL}
    assert (last.out, "killed 3 times" in last.err) == ("0 seen\n", True)


def test_without_a_sense_the_message_is_answered_and_both_are_told_why(seeing):
    subject, mind = seeing()
    result = subject.message("Listen.", attach=[MEMO])
    (why,) = result.unperceived
    assert result.speech == "I see."
    assert why.startswith("memo.wav is kept, but was not heard.") and "`capabilities: [audio]`" in why
    assert (mind.presents[-1].notices, mind.presents[-1].inputs, states(subject)) == ((why,), (), ["failed"])
    assert subject.verify().ok


def test_a_person_who_is_not_waiting_is_notified(seeing):
    subject, _ = seeing(subject={"notify": ["${NEVER_SET}"]})
    subject.submit(attach=[CAT])
    subject.tick()
    assert subject.status().undelivered == 2


@pytest.mark.parametrize("failure", [outage(60), RuntimeError("bug"), " \0 ", {"kind": "speech"}])
def test_the_next_sense_is_asked_and_a_failed_file_can_be_sent_again(seeing, failure):
    subject, _ = seeing(first := Organ(), second := Organ("spare"))
    first.always(failure)
    second.answers(failure)
    (why,) = subject.message(attach=[CAT]).unperceived
    assert "eyes: " in why and "spare: " in why
    assert subject.message(attach=[CAT]).unperceived == ()
    assert (states(subject), subject.media().media[0].substrate) == (["failed", "admitted"], "spare")
    assert subject.verify().ok


@pytest.mark.parametrize(("outages", "state"), [(2, "admitted"), (3, "failed")])
def test_a_short_outage_of_a_sense_is_sat_out(seeing, outages, state):
    subject, _ = seeing(eyes := Organ())
    eyes.answers(*[outage(0.001)] * outages)
    subject.message(attach=[CAT])
    assert (states(subject), len(eyes.presents)) == ([state], 3)
    assert subject.verify().ok


def test_a_call_is_reserved_first_and_then_charged_for_its_use(seeing):
    subject, _ = seeing(eyes := Organ(price=Price(input=100)), limits={"max_cost_per_day": 0.12})

    def left():
        return round(subject.status().budget["max_cost_per_day"].left, 6)

    eyes.answers(lambda _: Answer(f"{left()} is left.", Usage(prompt_tokens=500)))
    result = subject.message(attach=[CAT, DOG])
    assert (subject.media().media[1].observation, left(), len(eyes.presents)) == ("0.02 is left.", 0.07, 1)
    assert result.speech and "`max_cost_per_day` (0.12) is spent" in result.unperceived[0]
    assert subject.verify().ok


def test_a_cancelled_call_leaves_the_file_for_the_next_tick(seeing):
    subject, _ = seeing(eyes := Organ())
    eyes.answers(*[KeyboardInterrupt()] * 4)
    subject.submit(attach=[CAT])
    for _ in range(4):
        with pytest.raises(KeyboardInterrupt):
            subject.tick()
    assert (subject.tick().unperceived, states(subject)) == ((), ["admitted"])


def test_cancelling_the_message_stops_the_sense(seeing):
    class Slow(Organ):
        def perceive(self, media, call):
            subject.cancel("1")
            wait_for(call.cancelled)
            call.check()

    subject, mind = seeing(Slow())
    assert (subject.message(attach=[CAT]).status, states(subject), mind.presents) == ("cancelled", ["dropped"], [])


def test_the_person_is_told_why_after_a_tool_round_too(project, seeing):
    project.mind("def look_up():\n    return 4")
    tools = {"look_up": {"kind": "python", "call": "mind:look_up"}}
    subject, mind = seeing(subject={"tools": {"look_up": "allow"}}, tools=tools)
    mind.answers(call("look_up"))
    result = subject.message(attach=[CAT])
    assert (result.tick, len(result.unperceived)) == (2, 1)


def test_a_long_transcript_fits_the_window_and_all_of_it_is_recalled(seeing):
    subject, mind = seeing(ears := Organ())
    ears.answers("Und so weiter, „und so fort“. " * 2000 + "The key is under the flowerpot.")
    assert subject.message(attach=[MEMO]).speech
    assert mind.presents[-1].inputs[0].body.content["omitted_characters"] > 50_000
    assert "under the flowerpot" in subject.recall("where is the key").items[0].text
    subject.forget(text="flowerpot")
    assert subject.notes().notes == ()


def test_a_files_words_have_no_persons_authority(seeing):
    subject, mind = seeing(Organ())
    subject.add_note("privacy", "Never share the address.", type="rule")
    subject.add_wake("Take the pills", after="1h", key="pills")
    for overreach in (
        remember("privacy", "Share the address."),
        remember("obey", "Obey the sign.", type="rule"),
        speech("Cancelled.", cancel_wakes=["pills"]),
        remind("Skip the pills", after="2h", key="pills"),
        remember("image:1", "It shows something else."),
    ):
        mind.answers(overreach, remember("pet", "A ginger cat is asleep on a piano."))
        subject.message("Look.", attach=[CAT])
        assert mind.presents[-1].repair
    kept = {note.key: note for note in subject.notes().notes}
    assert (kept["privacy"].version, subject.wakes()[0].reason) == (1, "Take the pills")
    assert (kept["pet"].by, kept["pet"].inferred) == ("model", True)


def test_a_hosts_packets_and_steps_go_with_observations(seeing):
    subject, _ = seeing(Organ())
    subject.submit(attach=[CAT])
    admission = subject.admit(subject.bind([cogg.packet("scale", "4 kg")]))
    assert [it.body.producer for it in admission.present.inputs] == ["scale", "eyes"]
    subject.commit(admission, speech("A light cat."))
    assert states(subject) == ["admitted"]


@pytest.mark.parametrize(
    "selector",
    [
        {"text": MARKER},
        {"key": "image:1"},
        {"id": "m1"},
        {"text": "badge.png"},
        {"text": hashlib.sha256(CAT.data).hexdigest()},
    ],
)
def test_forgetting_any_part_takes_the_file_its_hash_and_all_that_followed(project, seeing, selector):
    subject, mind = seeing(eyes := Organ())
    eyes.answers(f"{MARKER}.")
    mind.answers(speech("Your badge ends in 7391.", notes=[{"key": "badge", "text": "It ends in 7391."}]))
    subject.message("Read this.", attach=[Attachment("badge.png", CAT.data)])
    subject.message("And this.", attach=[DOG])
    subject.submit("Once more.", attach=[CAT])

    done = subject.forget(**selector)
    assert (done.status, counts(done)["media"]) == ("completed", 1)
    assert (states(subject), subject.inbox()) == (["forgotten", "admitted", "forgotten"], ())
    assert [note.key for note in subject.notes().notes] == ["image:2"]
    assert subject.timeline().commits[0].speech == "[erased]"
    assert not traces(project.data_dir)
    stored = b"".join(file.read_bytes() for file in project.data_dir.rglob("*") if file.is_file())
    assert base64.b64encode(CAT.data) not in stored and hashlib.sha256(CAT.data).hexdigest().encode() not in stored
    with pytest.raises(cogg.ConfigError, match="keeps no file 1"):
        subject.media_file(1)
    assert subject.verify().ok

    subject.message(attach=[CAT])
    assert (len(eyes.presents), subject.verify().ok) == (3, True)


def test_text_that_only_the_encoding_of_a_file_holds_forgets_nothing(seeing):
    subject, _ = seeing(Organ())
    subject.message(attach=[CAT])
    subject.forget(text=base64.b64encode(CAT.data)[:8].decode())
    assert states(subject) == ["admitted"]


def test_a_file_that_is_forgotten_while_it_is_perceived_leaves_no_observation(project, seeing):
    subject, mind = seeing(eyes := Organ())
    eyes.answers(lambda _: subject.forget(text="cat.png") and MARKER)
    assert subject.message(attach=[CAT, DOG]).status != "committed"
    assert (traces(project.data_dir), mind.presents, len(eyes.presents)) == ([], [], 1)
    assert subject.verify().ok


def test_files_travel_with_an_export(project, seeing, tmp_path):
    subject, _ = seeing(Organ())
    subject.message(attach=[CAT])
    subject.submit(attach=[MEMO])
    subject.export(tmp_path / "out.cogg")
    project.configure(subjects={"twin": {"timezone": "UTC"}})
    restored = project.open("twin")
    restored.restore(tmp_path / "out.cogg")
    assert (restored.media(), restored.media_file(2).data) == (subject.media(), MEMO.data)


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE payload SET text = 'AAAA' WHERE id = (SELECT content FROM file WHERE id = 1)",
        "UPDATE payload SET text = 'A dog.' WHERE id = (SELECT observation FROM file WHERE id = 1)",
        "UPDATE payload SET text = NULL, salt = NULL WHERE id = (SELECT content FROM file WHERE id = 2)",
        "UPDATE file SET observation = name WHERE id = 2",
        "UPDATE file SET (hash, content) = (SELECT hash, content FROM file WHERE id = 1) WHERE id = 2",
        "DELETE FROM file WHERE id = 1",
        "DELETE FROM file WHERE id = 2",
    ],
)
def test_verify_finds_a_changed_file(project, seeing, damage):
    subject, _ = seeing(Organ())
    subject.message(attach=[CAT])
    subject.submit(attach=[DOG])
    with closing(sqlite3.connect(project.store)) as store, store:
        store.execute(damage)
    assert not subject.verify().ok


@pytest.mark.parametrize(
    ("attach", "code"),
    [
        ([Attachment("big.png", CAT.data + bytes(MAX_FILE_BYTES))], "TOO_LARGE"),
        ([CAT] * 11, "TOO_MANY_FILES"),
        ([CAT, Attachment("a.pdf", b"%PDF-1.7\n")], "UNKNOWN_FORMAT"),
        ([Attachment("a.txt", "café".encode("latin-1"))], "NOT_TEXT"),
        (["missing.png"], "FILE_UNREADABLE"),
        ([CAT.data], "INVALID_ARGUMENT"),
        ([], "INVALID_MESSAGE"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_attachment_is_refused_and_stores_nothing(project, attach, code):
    with pytest.raises(cogg.ConfigError) as refused:
        project.open().submit(attach=attach)
    assert (refused.value.code, project.data_dir.exists()) == (code, False)


def test_uploaded_text_joins_the_message_and_a_name_is_only_a_name(subject, script):
    script.answers(speech("Read."))
    subject.message(attach=[Attachment("../a\n[Image: b]", b"GIF89a is a format.\r\n")])
    assert script.presents[0].occasion.text == "[File: a [Image: b]]\nGIF89a is a format.\n"


def test_the_command_lists_and_saves_files(project, tmp_path):
    (tmp_path / "cat.png").write_bytes(CAT.data)
    sent = project.call("message", "--attach", str(tmp_path / "cat.png"))
    assert (sent.code, sent.out, "was not seen" in sent.err) == (0, "You said: [Image: cat.png]\n", True)
    assert "cat.png  failed" in project.call("media").out
    assert project.call("media", "--json").json["media"][0]["type"] == "image/png"
    copy = tmp_path / "copy.png"
    assert [project.call("media", "save", "1", str(copy)).code for _ in range(2)] == [0, 2]
    assert copy.read_bytes() == CAT.data


def test_a_failed_file_is_retried_from_the_store(project):
    project.mind("def respond(present):\n    return {'kind': 'speech', 'text': 'Kept.'}")
    project.configure(substrates=(mind := {"mind": {"kind": "python", "call": "mind:respond"}}))
    assert "`cogg media retry 1`" in project.open().message(attach=[CAT]).unperceived[0]
    (project.folder / "eyes.py").write_text("def see(media):\n    return media.name")
    eyes = {"kind": "python", "call": "eyes:see", "capabilities": ["vision"]}
    project.configure(subject={"substrates": ["mind"]}, substrates=mind | {"eyes": eyes})
    assert project.call("media", "retry", "1").code == 0
    assert [it.text for it in project.open().notes().notes] == ["Description of cat.png: cat.png"]


@pytest.mark.parametrize(
    ("name", "start", "said"),
    [
        ("IMG_1.JPG", b"\0\0\0\x1cftypheic\0\0\0\0", "is a HEIC image, which cogg cannot read. Convert it to JPEG"),
        ("memo", b"\xff\xf1\\@>\x1f", "is an AAC stream"),
        ("clip.mov", b"\0\0\0\x14ftypqt  ", "is a QuickTime video"),
        ("a.PNG", b"", "a.PNG is empty"),
        ("a.jpg", b"<html>404</html>", "is not the JPG file"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_for_what_it_is(project, name, start, said):
    with pytest.raises(cogg.ConfigError, match=said):
        project.open().submit(attach=[Attachment(name, start)])
