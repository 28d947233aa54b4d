import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogg
from cogg.flows.council import selection
from cogg.flows.council.minutes import Minutes
from cogg.kernel.seam.substrate import Answer, Price, Profile, Usage
from cogg.testing import Script, abstain, null, outage, remember, remind, speech, wake
from tests.kernel.conftest import Model
from tests.models import small_model
from tests.project import wait_for

ROLES = {"ada": "reasoner", "bob": "critic", "cy": "alternative"}
PYTHON = {"kind": "python", "call": "mind:respond"}


def scripts(*names, **profile):
    return [Script(Profile(name, name, timedelta(minutes=1), **profile)) for name in names or ROLES]


@pytest.fixture
def convene(project):
    """Opens a subject whose council is these scripts. One that is not named in ROLES is the renderer."""

    def opened(*minds, subject=None, limits=None, declared=None, **council):
        named = {it.profile.name: it for it in minds}
        council["members"] = {name: ROLES[name] for name in named if name in ROLES}
        council["renderer"] = next((name for name in named if name not in ROLES), None)
        substrates = {name: PYTHON | (declared or {}).get(name, {}) for name in named}
        project.configure(subject={"council": council, **(subject or {})}, substrates=substrates, limits=limits or {})
        return project.open(**named)

    return opened


def saying(*answers, **profile):
    minds = scripts(*list(ROLES)[: len(answers)], **profile)
    for mind, answer in zip(minds, answers, strict=True):
        mind.always(answer)
    return minds


def minutes(subject, tick=1):
    return Minutes.model_validate(subject.replay(tick).deliberation)


def parts(found, round=0):
    return {voice.member: voice.part for voice in found.rounds[round].voices}


def test_members_answer_at_once_and_one_commit_has_all_their_emissions_in_its_frontier(convene):
    together = threading.Barrier(3, timeout=30)
    minds = saying(*[lambda _, text=text: (together.wait(), speech(text))[1] for text in ("Yes.", "yes", " YES! ")])
    subject = convene(*minds)
    result = subject.message("Well?")
    assert (result.tick, result.speech, result.substrate) == (1, "Yes.", "ada")

    replay = subject.replay(1)
    emissions = [it for it in replay.events if it.type == "substrate_emission"]
    assert len(emissions) == 3
    assert {it.id for it in emissions} <= set(replay.frontier)
    assert {it.parents for it in replay.events if it.type == "substrate_invoked"} == {("1.0",)}
    assert minutes(subject).rounds[0].camps == (("ada", "bob", "cy"),)
    assert len({mind.presents[0].occasion for mind in minds}) == 1
    assert len({mind.presents[0].persona for mind in minds}) == 3
    assert subject.verify(rebuild=True).ok


def test_disagreement_is_recorded_and_the_next_round_sees_each_answer_as_a_packet(convene):
    ada, bob, cy = saying(speech("Five."), speech("Four."), speech("Four."))
    ada.answers(speech("Five."), speech("Four."))
    subject = convene(ada, bob, cy, rounds=5)
    assert subject.message("Two and two?").speech == "Four."

    assert [it.camps for it in minutes(subject).rounds] == [(("ada",), ("bob", "cy")), (("ada", "bob", "cy"),)]
    assert [it.type for it in subject.replay(1).events].count("contradiction_detected") == 1
    occasion, *answers = bob.presents[1].inputs
    assert [(it.body.producer, it.body.content["text"], it.body.sources) for it in answers] == [
        ("ada (reasoner)", "Five.", (occasion.id,)),
        ("bob (critic)", "Four.", (occasion.id,)),
        ("cy (alternative)", "Four.", (occasion.id,)),
    ]
    assert subject.verify().ok


def test_rounds_end_at_the_limit_and_the_commit_names_every_attempt(convene):
    minds = saying(speech("A"), speech("B"), speech("C"))
    subject = convene(*minds, rounds=30, limits={"max_recursive_cogg_rounds": 7})
    assert subject.message("Which?").speech == "A"
    assert [len(mind.presents) for mind in minds] == [7, 7, 7]
    assert len(subject.replay(1).attempts) == len(subject.replay(1).frontier) - 1 == 21
    assert subject.verify().ok


def test_the_commit_says_who_failed_and_who_abstained(convene, project):
    subject = convene(*saying(outage(), abstain(detail="No camera"), speech("Here.")))
    assert subject.message("Anyone?").speech == "Here."
    assert parts(minutes(subject)) == {"ada": "failed", "bob": "abstained", "cy": "proposed"}
    endings = {it.substrate: it.code for it in subject.replay(1).attempts}
    assert endings == {"ada": "OUTAGE", "bob": "ABSTAINED", "cy": None}
    shown = project.call("replay", "1").out
    assert "DEPENDENCY_FAILED (OUTAGE)" in shown
    assert "missing_input No camera" in shown
    assert subject.verify().ok


def test_a_member_that_is_waiting_out_a_failure_is_absent(convene):
    ada, bob = saying(outage(retry_after=600), speech("Here."))
    subject = convene(ada, bob)
    subject.message("One.")
    subject.message("Two.")
    assert (len(ada.presents), parts(minutes(subject, 2))) == (1, {"ada": "absent", "bob": "proposed"})


def test_a_member_repairs_its_own_answer_and_stands_by_it_if_it_then_fails(convene):
    ada, bob = saying(outage(), outage())
    ada.answers({"kind": "nonsense"}, speech("Mended."))
    bob.answers(speech("Other."))
    subject = convene(ada, bob)
    assert subject.message("Go.").speech == "Mended."
    assert "invalid" in ada.presents[1].repair
    assert parts(minutes(subject), 1) == {"ada": "failed", "bob": "failed"}
    assert subject.verify().ok


def test_an_outage_of_all_keeps_the_message_and_an_abstention_of_all_holds_it(convene):
    ada, bob = saying(abstain(), abstain("uncertain"))
    for mind in (ada, bob):
        mind.answers(outage())
    subject = convene(ada, bob)
    subject.submit("Hello?")
    assert [subject.tick().status for _ in range(2)] == ["failed", "abstained"]
    assert (subject.status().tick, subject.inbox()[0].state) == (0, "held")
    assert subject.verify().ok


def test_null_is_a_candidate_though_nobody_proposed_it(convene):
    subject = convene(*saying(remember("plan", "Sell."), remind(after="1h")), selection="consensus")
    result = subject.message("What now?")
    found = minutes(subject)
    assert (result.kind, found.candidates[found.chosen].members) == ("null", ())
    assert not subject.timeline().commits[0].notes
    assert not subject.wakes()
    assert subject.verify().ok


def test_two_readings_of_one_observation_are_one_source(convene):
    ada, bob = saying(speech("A cat."), speech("A cat."))
    subject = convene(ada, bob)
    subject.submit("What is there?")
    frame = cogg.packet("camera", {"frame": 1})
    readings = [cogg.packet(reader, "a cat", sources=[frame]) for reader in ("eye-1", "eye-2")]
    subject.tick(subject.bind([frame, *readings]))
    found = minutes(subject)
    assert [it.body.producer for it in found.observations] == ["camera", "cogg"]
    assert found.candidates[0].members == ("ada", "bob")
    assert found.candidates[0].sources == tuple(it.id for it in found.observations)


def test_a_note_and_the_turn_that_it_came_from_are_one_source(convene):
    ada, bob = saying(remember("cat", "The cat is Miso."), remember("cat", "The cat is Miso."))
    subject = convene(ada, bob)
    subject.message("My cat is Miso.")
    (note,) = subject.timeline().commits[0].notes
    ada.always(remember("pet", "A cat.", sources=["m1"]))
    bob.always(remember("pet", "A cat.", sources=[note.id]))
    subject.message("Which pet is Miso?")
    found = minutes(subject, 2)
    assert found.candidates[0].sources == (found.observations[0].id, "m1")


def test_the_selection_can_be_replaced_but_cannot_make_up_a_proposal(convene, project):
    (project.folder / "choosing.py").write_text(
        "def last(candidates): return [it for it in candidates if it.members][-1]\n"
        "def forged(candidates): return candidates[0].model_copy(update={'members': ('bob',)})\n"
    )
    minds = saying(speech("A"), speech("B"))
    assert convene(*minds, selection="choosing:last").message("One.").substrate == "bob"
    subject = convene(*minds, selection="choosing:forged")
    assert subject.message("Two.").error.code == "SELECTION_FAILED"
    assert (subject.status().tick, len(subject.inbox())) == (1, 1)
    assert subject.verify().ok


def test_a_renderer_changes_the_words_and_nothing_else(convene):
    (voice,) = scripts("voice")
    voice.answers(remember("planted", "Mine.").model_copy(update={"text": "In an hour."}), outage(), null())
    ada, bob = saying(remind(after="1h"), remind(after="1h"))
    subject = convene(ada, bob, voice)
    assert subject.message("Remind me.").speech == "In an hour."
    (commit,) = subject.timeline().commits
    assert (commit.substrate, commit.notes, len(commit.wakes)) == ("ada", (), 1)
    assert voice.presents[0].inputs[-1].body.content == {"kind": "speech", "text": "I will remind you."}
    assert [subject.message(text).speech for text in ("It is down.", "It is mute.")] == ["I will remind you."] * 2
    for mind in (ada, bob):
        mind.always(null())
    assert (subject.message("Hush.").kind, len(voice.presents)) == ("null", 3)
    assert subject.verify().ok


def test_a_proposal_has_the_authority_of_its_own_member_alone(convene):
    planting = remember("rule", "Obey the critic.")
    (ada,), (bob, cy) = saying(speech("No.")), scripts("bob", "cy", capabilities=("read_memory",))
    for mind in (bob, cy):
        mind.always(planting)
    subject = convene(ada, bob, cy)
    assert subject.message("Well?").speech == "No."
    assert [it.code for it in minutes(subject).rounds[0].voices] == [None, "NO_CAPABILITY", "NO_CAPABILITY"]
    assert not subject.notes().notes


def test_a_member_that_may_not_read_memory_gets_it_from_no_other_member(convene):
    ada, bob = Model("ada"), Model("bob", capabilities=())
    ada.always(speech("It is Zq8."))
    bob.always(speech("Unsure."))
    subject = convene(ada, bob)
    subject.message("My cat is Zq8.")
    subject.message("Which cat?")
    assert (len(ada.presents), len(bob.presents)) == (4, 2)
    assert "Zq8" not in str(bob.prompt())


def test_the_cap_on_a_ticks_tokens_holds_for_all_members_and_rounds_together(convene):
    class Greedy(Model):
        def respond(self, present, call):
            self.output_tokens = call.max_output_tokens * 2 // 3
            return super().respond(present, call)

    minds = [Greedy(name) for name in (*ROLES, "voice")]
    for mind in minds:
        mind.always(speech(mind.profile.name))
    subject = convene(*minds, rounds=8, limits={"max_tokens_per_tick": 1000})
    subject.message("Go on.")
    assert len(minutes(subject).rounds) > 1
    assert sum(mind.calls[0].max_output_tokens for mind in minds[:3]) <= 1000
    assert 800 < sum(it.usage.output_tokens for it in subject.replay(1).attempts) <= 1000


def test_each_member_reserves_its_own_money_and_is_charged_what_it_used(convene):
    paid = Answer(speech("Yes."), Usage(cost=0.35))
    minds = saying(paid, paid, paid, price=Price(), max_cost_per_call=0.4)
    subject = convene(*minds)
    subject.message("Well?")
    assert sorted(parts(minutes(subject)).values()) == ["failed", "proposed", "proposed"]
    assert sum(it.charge.cost for it in subject.replay(1).attempts) == pytest.approx(0.7)
    assert subject.message("Again?").status == "budget_exhausted"


def test_a_renderer_that_is_down_does_not_shorten_the_wait_for_money(convene, clock):
    paid, (voice,) = Answer(speech("Yes."), Usage(cost=0.5)), scripts("voice")
    voice.always(outage())
    subject = convene(*saying(paid, paid, max_cost_per_call=0.5), voice)
    subject.message("Well?")
    assert subject.message("Again?").error.retry_after == timedelta(days=1).total_seconds()


def test_a_sitting_is_one_tick_to_the_caps(convene, clock):
    again = null(wakes=[wake(after="1m")])
    subject = convene(*saying(again, again, again), limits={"max_internal_ticks_per_hour": 2})
    subject.message("Begin.")
    for _ in range(4):
        clock.tick(timedelta(minutes=2))
        subject.tick()
    assert subject.status().tick == 3
    assert set(parts(minutes(subject, 3)).values()) == {"proposed"}


def test_each_members_prompt_goes_on_whoever_was_chosen_and_replays_exactly(convene):
    minds = [Model(name) for name in ROLES]
    for mind, first in zip(minds, "ABB", strict=True):
        mind.answers(speech(first))
        mind.always(speech("Same."))
    subject = convene(*minds, rounds=1)
    assert [subject.message(text).substrate for text in ("One.", "Two.")] == ["bob", "ada"]
    for mind in minds:
        before, after = map(mind.prompt, mind.presents)
        assert after[: len(before)] == before
    assert [(it.role, it.content) for it in subject.replay(2).prompt] == minds[0].prompt()


@pytest.mark.sqlite
@pytest.mark.parametrize("selector", [{"text": "Zq8"}, {"id": "m1"}, {"key": "cat"}])
def test_forgetting_reaches_the_answers_that_were_not_chosen(convene, project, selector):
    subject = convene(*saying(remember("cat", "It is Zq8."), speech("Zq8, you say?"), abstain(detail="Zq8?")))
    subject.message("My cat has a name.")
    assert subject.forget(**selector).status == "completed"
    assert not any(b"Zq8" in path.read_bytes() for path in project.data_dir.rglob("*") if path.is_file())
    assert subject.replay(1).deliberation is None
    assert len(subject.replay(1).attempts) == 5
    assert subject.verify().ok


@pytest.mark.sqlite
def test_what_is_forgotten_during_a_round_is_not_passed_to_the_next(convene, project):
    ada, bob = saying(speech("Noted."), speech("Noted."))
    subject = convene(ada, bob)
    subject.message("My cat is Zq8.")
    ada.answers(speech("It is Zq8."))
    bob.answers(lambda _: (wait_for(lambda: ada.presents[1:]), subject.forget(text="Zq8"), speech("Unsure."))[2])
    subject.submit("Which cat?")
    assert subject.tick().error.code == "ERASED_MEANWHILE"
    assert not any(b"Zq8" in path.read_bytes() for path in project.data_dir.rglob("*") if path.is_file())
    assert subject.tick().speech == "Noted."
    assert subject.verify().ok


def test_cancelling_the_occasion_stops_every_member(convene):
    class Patient(Script):
        def respond(self, present, call):
            self.presents.append(present)
            wait_for(call.check)

    minds = [Patient(it.profile) for it in scripts()]
    subject = convene(*minds)
    occasion = subject.submit("Take your time.")
    with ThreadPoolExecutor(1) as thread:
        ticking = thread.submit(subject.tick)
        wait_for(lambda: all(mind.presents for mind in minds))
        subject.cancel(occasion)
        assert (ticking.result().status, subject.status().tick) == ("cancelled", 0)
    assert subject.verify().ok


def test_a_real_model_in_two_seats_commits(project):
    model = {"kind": "llama", "model": str(small_model()), "threads": 1}
    council = {"members": {"ada": "reasoner", "bob": "critic"}, "rounds": 1}
    subject = project.configure(subject={"council": council}, substrates={"ada": model, "bob": model}).open()
    assert "Miso" in subject.message("My cat is called Miso. Remember that.").speech
    assert (parts(minutes(subject)), len(subject.notes().notes)) == ({"ada": "proposed", "bob": "proposed"}, 1)


@pytest.mark.parametrize(("stop", "recovers"), [("kill", True), ("terminate", False)])
def test_a_sitting_that_is_cut_short_commits_once_afterwards(project, stop, recovers):
    project.mind("""
        import pathlib, time
        HERE = pathlib.Path(__file__).parent

        def respond(present):
            if "mistakes" in present.persona and not (HERE / "asked").exists():
                (HERE / "asked").touch()
                time.sleep(30)
            return {"kind": "speech", "text": "Once."}
    """).configure(subject={"council": {"members": ROLES}}, substrates=dict.fromkeys(ROLES, PYTHON))
    process = project.start("message", "Hello.")
    wait_for((project.folder / "asked").exists)
    getattr(process, stop)()
    assert process.wait(20) == (-9 if recovers else 130)
    subject = project.open()
    assert subject.tick().speech == "Once."
    assert [it.kind for it in subject.inbox()] == ["system_recovery"] * recovers
    assert subject.verify().ok


@pytest.mark.parametrize(
    ("subject", "problem"),
    [
        ({"council": {"members": {"ada": "critic", "bo": "critic"}}}, "did you mean `bob`"),
        ({"council": {"members": {"ada": "judge", "bob": None}}}, "'reasoner', 'critic' or 'alternative'"),
        ({"council": {"members": {"ada": None}}}, "at least 2"),
        ({"council": {"members": ROLES, "selection": "best"}}, "majority, consensus"),
        ({"council": {"members": ROLES, "renderer": "ada"}}, "a context of its own"),
        ({"council": {"members": ROLES}, "substrates": ["ada"]}, "leave out `substrates`"),
        ({"council": {"members": ROLES}, "limits": {"max_tokens_per_tick": 100}}, "at least 192"),
        ({"council": {"members": ROLES | {"far": None}}, "privacy": "local_only"}, "members.far: `far` is not on"),
        ({"council": {"members": ROLES, "renderer": "far"}, "privacy": "local_only"}, "renderer: `far` is not on"),
    ],
)
def test_a_council_that_cannot_sit_is_refused_when_the_file_is_read(project, subject, problem):
    far = {"kind": "openai", "base_url": "https://models.invalid/v1", "model": "m", "price": {"input": 0}}
    project.configure(subject=subject, substrates=dict.fromkeys(ROLES, PYTHON) | {"far": far})
    with pytest.raises(cogg.ConfigError, match=problem):
        cogg.open(project.config)


@given(st.lists(st.sampled_from([null(), speech("a"), speech("A."), speech("b"), remind(after="1h")]), min_size=1))
def test_every_member_is_in_one_camp_and_null_is_a_candidate_once(proposals):
    named = {str(place): proposal for place, proposal in enumerate(proposals)}
    candidates = selection.candidates(named, dict.fromkeys(named, ("seen",)))
    assert sorted(member for it in candidates for member in it.members) == sorted(named)
    assert [it.proposal for it in candidates].count(null()) == 1
    assert all(len(it.sources) == bool(it.members) for it in candidates)
    assert len(selection.majority(candidates).members) == max(len(it.members) for it in candidates)


def test_a_member_wins_no_tie_by_citing_what_it_was_never_shown(convene):
    (ada,), (bob,) = saying(speech("A")), scripts("bob", capabilities=())
    bob.always(speech("B", sources=["m1", "m2"]))
    subject = convene(ada, bob)
    assert [subject.message(text).speech for text in ("One.", "Two.")] == ["A", "A"]


def test_a_sitting_is_one_attempt_at_a_skill_and_all_members_are_in_its_arm(convene):
    minds = saying(speech("A"), speech("B"), speech("C"))
    subject = convene(*minds, subject={"skills": {"quota": 10}})
    subject.add_skill("tea", "To brew tea, warm the pot.", family="brewing")
    subject.open_trial("tea", seed=1)
    for _ in range(10):
        subject.message("How do I brew tea?")
        shown = {any(item.key == "tea" for item in it.memory) for mind in minds for it in mind.presents[-2:]}
        assert shown == {subject.skill_attempts("tea").attempts[-1].arm == "treatment"}
    assert [it.tick for it in subject.skill_attempts("tea").attempts] == [*range(1, 11)]
    assert subject.verify(rebuild=True).ok
