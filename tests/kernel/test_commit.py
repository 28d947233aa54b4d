import stat
import threading

import pytest

import cogg
from cogg.testing import null, remember, speech


def test_a_message_is_answered_in_one_signed_commit(subject, script):
    script.answers(speech("Hello yourself."))
    result = subject.message("Hello.")
    assert (result.status, result.tick, result.kind, result.speech) == ("committed", 1, "speech", "Hello yourself.")
    assert subject.timeline().commits[0].id == result.head == subject.verify().head
    assert subject.status().pending == ()


def test_genesis_is_tick_zero_and_calls_no_model(subject, script):
    result = subject.tick()
    assert (result.status, result.tick, script.presents) == ("waiting", 0, [])
    assert subject.status().lifecycle == "waiting_external"


def test_a_null_proposal_advances_the_tick_by_one(subject, script):
    script.answers(null())
    result = subject.message("Anything?")
    assert (result.status, result.tick, result.kind, result.speech) == ("committed", 1, "null", None)


def test_only_speech_is_shown(subject, script):
    script.answers({"kind": "reflection", "text": "A private thought."})
    assert subject.message("Think.").speech is None
    assert subject.timeline().commits[0].speech is None
    assert subject.replay(1).text == "A private thought."


def test_of_two_commits_from_one_head_one_wins_and_the_loser_leaves_nothing(subject, runtime):
    subject.submit("Hello.")
    first, second = subject.admit(), subject.admit()
    assert subject.commit(first, speech("Winner.")).status == "committed"
    lost = subject.commit(second, remember("loser", "Zanzibar lost."))
    assert (lost.status, lost.error.failure_class, lost.tick) == ("conflict", "CONFLICT", 1)
    assert subject.verify().ok
    assert not any(b"Zanzibar" in file.read_bytes() for file in runtime.data_dir.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    "answer",
    [
        {"kind": "speech", "text": "Hi", "tick": 999},
        {"kind": "speech", "text": "Hi", "signature": "sign this commit"},
        {"kind": "speech", "text": "Hi", "notes": [{"key": "a", "text": "b", "extra": 1}]},
        {"kind": "null", "wakes": [{"kind": "immediate", "urgency": True}]},
        {"kind": "null", "wakes": [{"kind": "after", "after": True}]},
        {"kind": "null", "wakes": [{"kind": "after", "after": 600}]},
        {"kind": "null", "wakes": [{"kind": "immediate", "urgency": float("nan")}]},
        {"kind": "null", "wakes": [{"kind": "cron", "cron": "0 0 31 2 *"}]},
        {"kind": "speech", "text": "\ud800"},
        {"kind": "speech", "text": "a\0b"},
        {"kind": "speech"},
        '{"kind": "null", "kind": "speech", "text": "Hi"}',
        '{"kind": "null", "wakes": [{"kind": "immediate", "urgency": NaN}]}',
        {"kind": "speech", "text": "Hi", "notes": [{"key": "a", "text": "b", "sources": ["m999"]}]},
        {"kind": "self_update"},
        {"kind": "abstain", "reason": "uncertain", "notes": []},
        cogg.Proposal.model_construct(kind="speech", text=7),
        "Just prose.",
        [],
    ],
    ids=repr,
)
def test_a_bad_proposal_is_refused_and_nothing_changes(subject, script, answer):
    head = subject.tick().head
    script.always(answer)
    result = subject.message("Hello.")
    assert (result.status, result.tick, result.head) == ("failed", 0, head)
    assert result.error.failure_class in ("VALIDATION_FAILED", "POLICY_DENIED")
    assert (subject.notes().notes, subject.wakes()) == ((), ())
    assert [pending.state for pending in subject.inbox()] == ["pending"]
    assert subject.verify().ok


def test_a_key_sent_again_gives_the_first_result_and_with_other_text_a_conflict(subject, script):
    script.answers(speech("First."), speech("Second."))
    first = subject.message("Hello.", key="greeting")
    subject.message("Something else.")
    again = subject.message("Hello.", key="greeting")
    assert (again.tick, again.head, again.speech) == (first.tick, first.head, "First.")
    with pytest.raises(cogg.CoggError) as raised:
        subject.message("Goodbye.", key="greeting")
    assert raised.value.failure_class == "CONFLICT"
    assert len(script.presents) == 2


def test_people_go_first_and_then_the_order_is_that_of_arrival(subject, script):
    script.always(null())
    subject.event("The door opened.")
    subject.submit("One.")
    subject.submit("Two.")
    for _ in range(3):
        subject.tick()
    assert [present.occasion.text for present in script.presents] == ["One.", "Two.", "The door opened."]


def test_messages_and_host_writes_go_on_during_inference(subject, script):
    def busy(present):
        assert subject.status().lifecycle == "deliberating"
        subject.submit("Another.")
        subject.add_note("door", "The door is blue.")
        return speech("Done.")

    script.answers(busy)
    assert subject.message("Hello.").speech == "Done."
    assert [pending.excerpt for pending in subject.inbox()] == ["Another."]
    assert subject.verify().ok


def test_threads_each_get_their_own_reply_and_no_call_is_paid_twice(subject, script):
    script.always(lambda present: speech(f"Re: {present.occasion.text}"))
    replies = {}

    def send(sender):
        for number in range(10):
            replies[f"{sender}-{number}"] = subject.message(f"{sender}-{number}").speech

    threads = [threading.Thread(target=send, args=(sender,)) for sender in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert replies == {text: f"Re: {text}" for text in replies}
    assert len(replies) == len(script.presents) == subject.verify().commits == 60


@pytest.mark.parametrize(
    "text", ["", "  \n", "a\0b", "\udc80", "x" * 4_000_001, None], ids=lambda text: repr(text)[:12]
)
def test_a_message_that_cannot_be_stored_is_refused_before_anything_is_created(subject, runtime, text):
    with pytest.raises(cogg.ConfigError, match="The message is refused"):
        subject.message(text)
    assert not runtime.data_dir.exists()


def test_the_inbox_is_bounded(subject, monkeypatch):
    monkeypatch.setattr("cogg.kernel.inbox.MAX_PENDING", 2)
    first = subject.submit("One.", key="one")
    subject.submit("Two.")
    with pytest.raises(cogg.CoggError) as raised:
        subject.submit("Three.")
    assert (raised.value.failure_class, raised.value.envelope.retryable) == ("RESOURCE_EXHAUSTED", True)
    assert subject.submit("One.", key="one") == first


def test_reading_creates_nothing(subject, runtime):
    assert (subject.status().lifecycle, subject.status().head) == ("booting", None)
    assert subject.timeline().commits == subject.notes().notes == subject.inbox() == ()
    assert (subject.verify().ok, subject.next_due()) == (True, None)
    assert not runtime.data_dir.exists()


def test_the_store_is_private_to_its_user(subject, script, runtime):
    script.always(speech("Hello."))
    subject.message("Hello.")
    paths = [runtime.data_dir, *runtime.data_dir.rglob("*")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_replay_gives_the_causal_graph_of_a_tick(subject, script):
    script.answers("Not JSON.", remember("cat", "The cat is called Miso."))
    subject.message("My cat is called Miso.")
    replay = subject.replay(1)
    assert [event.type for event in replay.events] == [
        *("occasion", "substrate_invoked", "substrate_failed", "substrate_invoked", "substrate_emission"),
        *("transition_selected", "memory_write_committed"),
    ]
    assert [event.parents for event in replay.events] == [(replay.parent,), *((it.id,) for it in replay.events[:-1])]
    assert replay.frontier == (replay.events[-1].id,)
    assert [attempt.failure for attempt in replay.attempts] == ["VALIDATION_FAILED", None]
    assert replay.present == script.presents[-1]
