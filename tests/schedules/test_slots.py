from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from cogg.flows import ahead
from cogg.kernel.clock import instant
from cogg.schedules.slots import NEXT, Slot, plan, slots

any_slot = st.builds(Slot, st.sampled_from([NEXT, "1.1", "1.2", "2.1"]), st.integers(0, 6))


@given(st.lists(any_slot, unique_by=lambda slot: slot.key), st.lists(any_slot), st.integers(0, 6))
def test_a_plan_leaves_one_run_for_each_slot_and_then_has_nothing_to_do(wanted, found, now):
    missing, spare = plan(wanted, found, now)
    after = [run for place, run in enumerate(found) if place not in spare] + missing
    assert sorted((it.key, max(it.at, now)) for it in after) == sorted((it.key, max(it.at, now)) for it in wanted)
    assert plan(wanted, after, now + 1) == ([], [])


def test_what_is_due_before_any_wake_gets_a_run_of_its_own(project):
    subject = project.open()
    core = subject._core

    def keys():
        return [slot.key for slot in slots(core, ahead.next_due(core))]

    wake = subject.add_wake("later", after=timedelta(hours=1))
    assert slots(core, ahead.next_due(core)) == (Slot(key := f"{wake.id}.{wake.generation}", instant(wake.due_at)),)
    subject.submit("hello")
    assert keys() == [NEXT, key]
    subject.suspend()
    assert keys() == []
