import threading
from datetime import timedelta

import pytest
from freezegun import freeze_time

from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass
from cogg.schedules.loop import PREPARE_AHEAD, Loop
from tests.project import wait_for


class Sleepers:
    def __init__(self):
        self.due, self.served, self.prepared = {}, [], []

    def names(self):
        return list(self.due)

    def next_due(self, name):
        return self.due[name]

    def serve(self, name):
        self.served.append(name)
        if name == "broken":
            raise CoggError(FailureClass.INTERNAL_ERROR, "STORE_DAMAGED", "private words")
        self.due[name] = None
        return True

    def hurry(self, name):
        pass

    def prepare(self, name):
        self.prepared.append(name)


@pytest.fixture
def sleepers():
    made, stopping = Sleepers(), threading.Event()
    made.loop = Loop(made, stopping, lambda _: 0)
    thread = threading.Thread(target=made.loop.run)
    thread.start()
    yield made
    stopping.set()
    made.loop.poke("")
    thread.join()


def test_a_wake_that_the_machine_slept_through_fires_when_it_resumes(sleepers):
    sleepers.due |= {"night": clock.now() + 8 * clock.HOUR, "near": clock.now() + PREPARE_AHEAD}
    sleepers.loop.poke("near")
    assert (wait_for(lambda: sleepers.prepared), sleepers.served) == (["near"], [])
    with freeze_time(clock.moment(clock.now()) + timedelta(hours=9), tick=True, ignore=["_pytest"]):
        wait_for(lambda: len(sleepers.served) == 2, 10)
    assert sorted(sleepers.served) == ["near", "night"]


def test_a_subject_that_fails_rests_and_the_others_go_on(sleepers, caplog):
    sleepers.due["broken"] = 1
    sleepers.loop.poke("broken")
    wait_for(lambda: caplog.text)
    sleepers.due["sound"] = 1
    sleepers.loop.poke("sound")
    assert wait_for(lambda: "sound" in sleepers.served and sleepers.served) == ["broken", "sound"]
    assert "STORE_DAMAGED" in caplog.text and "private" not in caplog.text
