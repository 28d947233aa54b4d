import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cogg.flows.dispatch import hurry
from cogg.testing import outage, speech
from tests.kernel.test_crashes import DYING
from tests.kernel.test_wakes import DAY, HOUR, MINUTE, now


class Listener(HTTPServer):
    up = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.received = []
        self.url = f"json://127.0.0.1:{self.server_port}/s3cret"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.up:
            self.server.received.append(body["message"])
        self.send_response(200 if self.server.up else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def listener():
    with Listener() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run_for(subject, clock, span):
    end = now() + span
    while (due := subject.next_due()) and due <= end:
        clock.move_to(max(due, now()))
        subject.tick()
    clock.move_to(end)


def test_only_speech_that_nobody_waits_for_is_sent(open_with, project, script, listener, clock, monkeypatch):
    monkeypatch.setenv("NOTIFY_URL", listener.url)
    subject = open_with(script, subject={"notify": ["${NOTIFY_URL}"]})
    script.answers(
        speech("Awaited."), speech("Left behind."), outage(retry_after=600), speech("Late."), speech("Stretch.")
    )
    subject.message("One.")
    subject.submit("Two.")
    subject.tick()
    subject.message("Three.")
    subject.add_wake("Stretch", after="1h")
    run_for(subject, clock, DAY)
    assert listener.received == ["Left behind.", "Late.", "Stretch."]
    assert not any(b"s3cret" in file.read_bytes() for file in project.data_dir.rglob("*") if file.is_file())


def test_a_reply_whose_sender_was_killed_is_sent(project, listener):
    project.mind(DYING).configure(subject={"notify": [listener.url]})
    project.run("message", "Hello.", env={"DIE": "during inference"})
    project.run("tick")
    assert listener.received == ["Re: Hello."]


def test_a_reminder_is_sent_on_time_and_once_while_a_long_tick_is_running(open_with, script, listener, clock):
    subject = open_with(script, subject={"notify": [listener.url]})

    def slow(_):
        clock.tick(2 * MINUTE)
        hurry(subject._assembly.seat("physalia"))
        return speech(f"Meanwhile: {listener.received}")

    script.answers(slow)
    subject.add_wake("Stretch", after="1m")
    assert subject.message("Think hard.").speech == "Meanwhile: ['Stretch']"
    run_for(subject, clock, HOUR)
    assert (listener.received, subject.timeline().commits[-1].speech) == (["Stretch"], "Stretch")
    assert subject.verify().ok


def test_a_notice_arrives_once_when_the_network_is_back(open_with, script, listener, clock):
    subject = open_with(script, subject={"notify": [listener.url]})
    script.always(lambda present: speech(present.occasion.reason))
    listener.up = False
    subject.add_wake("First", after="1m")
    subject.add_wake("Second", after="5h")
    run_for(subject, clock, 10 * HOUR)
    assert subject.status().undelivered == 2
    listener.up = True
    run_for(open_with(script, subject={"notify": [listener.url]}), clock, 2 * MINUTE)
    assert (listener.received, subject.status().undelivered, subject.next_due()) == (["First", "Second"], 0, None)


def test_after_a_day_of_failure_status_reports_it(open_with, project, script, clock):
    subject = open_with(script, subject={"notify": ["${NEVER_SET}"]})
    script.always(speech("Stretch."))
    subject.add_wake("Stretch", after="1m")
    run_for(subject, clock, DAY + 5 * MINUTE)
    assert (subject.status().undeliverable, subject.next_due()) == (1, None)
    assert "failed for a day" in project.call("status").out
