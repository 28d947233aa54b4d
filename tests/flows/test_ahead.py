from cogg.flows import ahead
from cogg.testing import speech
from tests.kernel.conftest import Model


def test_a_sleeping_subjects_model_is_handed_the_context_that_its_next_tick_starts_from(project):
    mind, prepared = Model(), []
    mind.prepare = prepared.append
    mind.always(speech("Hello."))
    subject = project.open(mind=mind)
    subject.message("One.")
    ahead.prefill(subject._assembly.seat("physalia"))
    subject.message("Two.")
    (guess,) = prepared
    assert guess.blocks[:-1] == mind.presents[-1].blocks[:-1] != ()
