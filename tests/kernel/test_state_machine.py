"""Any order of submit, tick, fail, crash and reopen answers each message once, in order, and verifies."""

import os
import signal
import tempfile
import warnings
from datetime import timedelta
from pathlib import Path

import freezegun
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from cogg.kernel.budgets import reservations
from cogg.kernel.memory import compaction
from cogg.testing import START, Script, null, outage, scripted, speech
from tests.project import Project


def echo(present):
    return speech(f"Re: {present.occasion.text}") if present.occasion.text else null()


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


class Life(RuleBasedStateMachine):
    def __init__(self, database):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.project = Project(Path(self.folder.name))
        self.database = database
        self.clock = self.project.enter_context(freezegun.freeze_time(START))
        self.sent = []
        self.crashes = 0
        self.open()

    def open(self):
        self.script = Script()
        self.script.always(echo)
        self.runtime = scripted(self.project.config, self.script, self.project.data_dir, self.database)
        self.subject = self.runtime.subject()

    def tick_with(self, answer):
        self.script.always(answer)
        before = self.subject.status().tick
        result = self.subject.tick()
        assert self.subject.status().tick == before + (result.status == "committed")
        return result

    @rule()
    def submit(self):
        self.sent.append(f"Message {len(self.sent)}")
        self.subject.submit(self.sent[-1], key=self.sent[-1])

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def submit_again(self, data):
        text = data.draw(st.sampled_from(self.sent))
        self.subject.submit(text, key=text)

    @rule(seconds=st.sampled_from([0, 1, 40, 4000]))
    def tick(self, seconds):
        self.clock.tick(timedelta(seconds=seconds))
        self.tick_with(echo)

    @rule(answer=st.sampled_from([outage(), outage(retry_after=20), {"kind": "speech", "tick": 9}]))
    def fail(self, answer):
        assert self.tick_with(answer).status != "committed"
        for stuck in self.subject.inbox():
            if stuck.state == "set_aside":
                self.subject.retry(stuck.id)

    @precondition(lambda self: self.crashes < 5)
    @rule(where=st.sampled_from([None, (compaction, "press"), (reservations, "settle_shared")]))
    def crash(self, where):
        self.crashes += 1
        self.runtime.close()
        with warnings.catch_warnings(action="ignore"):  # of forking beside the test runner's threads
            child = os.fork()
        if child == 0:
            try:
                self.open()
                if where:
                    setattr(*where, die)
                self.tick_with(echo if where else die)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        self.open()

    @rule()
    def reopen(self):
        self.runtime.close()
        self.open()

    @invariant()
    def each_message_is_answered_or_pending(self):
        answered = [commit.speech for commit in self.subject.timeline(1000).commits if commit.speech]
        pending = [f"Re: {it.excerpt}" for it in self.subject.inbox() if it.kind == "external_message"]
        assert answered + pending == [f"Re: {text}" for text in self.sent]
        assert self.subject.verify().problems == ()

    def teardown(self):
        try:
            for _ in range(len(self.sent) + 4):
                self.tick(4000)
            self.each_message_is_answered_or_pending()
            assert self.subject.inbox() == ()
            kinds = [commit.occasion_kind for commit in self.subject.timeline(1000).commits]
            assert kinds.count("system_recovery") <= self.crashes
        finally:
            self.runtime.close()
            self.project.close()
            self.folder.cleanup()


def test_life(new_database):
    run_state_machine_as_test(lambda: Life(new_database()), settings=settings(max_examples=20, stateful_step_count=25))
