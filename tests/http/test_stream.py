from contextlib import ExitStack
from itertools import islice

from cogg.http.streams import MAX_STREAMS
from cogg.testing import Script
from tests.http.support import configure, events, refusal, until
from tests.project import wait_for
from tests.schedules.support import Up, client


def test_a_stream_says_how_the_subject_stands_and_then_only_committed_speech(up, at, hanging):
    with events(up.http, f"{at}/events") as stream:
        assert next(stream)["payload"]["tick"] == 0
        with hanging():
            up.http.post(f"{at}/messages", json={"text": "hang\u2028<script>"}, headers={"Prefer": "respond-async"})
            for event in stream:
                assert event["class"] in ("progress", "observation")
                if event["payload"].get("lifecycle") == "deliberating":
                    break
        assert until(stream, "final_result")["payload"]["speech"] == "Heard: hang\u2028<script>"
        assert any(event["payload"]["lifecycle"] == "waiting_external" for event in stream)


def test_a_reminder_arrives_unprompted(up, at):
    with events(up.http, f"{at}/events") as stream:
        up.http.post(f"{at}/wakes", json={"reason": "Stretch", "after": "100ms"})
        assert until(stream, "observation")["payload"]["changed"] == ["wakes"]
        said = until(stream, "final_result")["payload"]
    assert (said["speech"], said["unprompted"]) == ("Heard: Stretch", True)


def test_a_commit_by_another_process_is_streamed(home, up, name, at):
    (script := Script()).answers({"kind": "speech", "text": "From elsewhere."})
    with events(up.http, f"{at}/events") as stream:
        next(stream)
        home.open(name, mind=script).message("hi")
        assert until(stream, "final_result")["payload"]["speech"] == "From elsewhere."


def test_a_stream_resumes_after_its_last_event_with_no_gap_and_no_double(home, up, name, at):
    up.http.post(f"{at}/messages", json={"text": "before"})
    with events(up.http, f"{at}/events") as stream:
        place = next(stream)["seq"]
    subject = home.open(name)
    for number in range(120):  # more than one read of the store takes
        subject.add_note(f"k{number}", "text")
    up.http.post(f"{at}/messages", json={"text": "after"})
    with events(up.http, f"{at}/events?after=0", headers={"Last-Event-ID": str(place)}) as stream:
        missed = list(islice((event for event in stream if event["class"] != "progress"), 121))
    assert [event["seq"] for event in missed] == list(range(place + 1, place + 122))
    assert missed[-1]["payload"]["speech"] == "Heard: after"
    assert refusal(up.http.get(f"{at}/events?after=9999")) == (400, "UNKNOWN_EVENT")


def test_forgotten_speech_is_not_streamed_again(up, at):
    up.http.post(f"{at}/messages", json={"text": "Miso"})
    up.http.post(f"{at}/forget", json={"text": "Miso", "confirm": True})
    with events(up.http, f"{at}/events?after=0") as stream:
        assert "Miso" not in str(until(stream, "final_result"))
        assert "erasure" in until(stream, "observation")["payload"]["changed"]


def test_streams_are_bounded_and_end_with_the_daemon(project):
    up, path = Up(configure(project)), "/v1/subjects/physalia/events"
    with ExitStack() as stack:
        for _ in range(4):  # a client keeps at most 100 connections
            http = stack.enter_context(client(up.said["api_url"], headers=up.http.headers))
            streams = [stack.enter_context(http.stream("GET", path)) for _ in range(MAX_STREAMS // 4)]
        assert refusal(up.http.get(path)) == (429, "TOO_MANY_STREAMS")
        assert up.http.post("/v1/subjects/physalia/messages", json={"text": "hi"}).is_success
        streams[0].close()
        wait_for(lambda: stack.enter_context(up.http.stream("GET", path)).is_success, 1)
        assert up.stop() == 0
        assert b"StatusChanged" in streams[-1].read()
