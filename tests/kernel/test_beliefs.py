import json
import os
from datetime import timedelta
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cogg
from cogg.kernel.beliefs import verdicts
from cogg.kernel.seam import literals
from cogg.testing import null, remember
from tests.kernel.test_wakes import DAY, HOUR, now
from tests.project import OUTSIDE_DATA

KIP = Path(os.environ.get("COGG_KIP_DATA", Path(__file__).parents[3] / "shared" / "data" / "kip"))
NOON = "2026-09-06T12:00:00Z"


def statuses(belief):
    return {candidate.value: candidate.status for candidate in belief.candidates}


def shown(script):
    return [item.text for item in script.presents[-1].memory if item.key]


def claiming(key, text, **claim):
    return remember(key, text, claim=claim)


def validity(subject, key):
    return subject.note_history(key).notes[-1].validity


def test_kips_own_projection_cases(subject):
    if not KIP.is_dir():
        pytest.skip(f"{OUTSIDE_DATA} KIP's conformance cases are not in {KIP}. COGG_KIP_DATA names their folder.")
    schema = json.loads((KIP / "kip-projection.schema.json").read_text()) | {"$ref": "#/$defs/Slot"}
    cases = json.loads((KIP / "cognitive-contracts.json").read_text())["projection"]
    assert len(cases) == 7
    for case in cases:
        request = case["request"]
        for candidate in case["candidates"]:
            premise = subject.add_note("premise", case["id"]) if "dependency_validity" in candidate else None
            for said in candidate["assertions"]:
                subject.claim(
                    *(case["id"], "p", candidate["value"]),
                    by=said["root"],
                    stance=said["stance"],
                    mode=said["mode"],
                    functional=request["functional"],
                    valid_from=said.get("from"),
                    valid_until=said.get("until"),
                    contexts=said.get("context_refs", ()),
                    sources=[premise.id] if premise else [],
                )
            if premise:
                subject.correct_note("premise", "Revised.")
        belief = subject.belief(
            case["id"], "p", at=request["valid_at"], contexts=request["context_refs"], policy="structural"
        )
        assert case["expected"] == {
            "slot_status": belief.slot_status,
            "accepted_values": belief.accepted_values,
            "candidate_statuses": [candidate.status for candidate in belief.candidates],
        }, case["id"]
        jsonschema.validate(belief.as_kip(), schema)


def test_a_functional_conflict_contests_every_value_however_it_is_asked_for(subject):
    for actor, city in (("ada", "York"), ("bob", "Hull"), ("cy", "Hull"), ("bob", "Hull")):
        subject.claim("ada", "city", city, by=actor, confidence=0.99 if city == "Hull" else 0.1)
    belief = subject.belief("ada", "city")
    york, hull = belief.candidates
    assert (belief.slot_status, belief.accepted_values) == ("contested", [])
    assert [(it.status, it.candidate_status, it.leading) for it in (york, hull)] == [
        ("contested", "accepted", "opposition"),
        ("contested", "accepted", "support"),
    ]
    assert (york.conflict_refs, york.conflict_reasons) == ([hull.proposition_id], ["functional_value"])
    assert hull.support.root_groups == ["bob", "cy"]
    assert statuses(subject.beliefs(limit=1).beliefs[0]) == statuses(belief)


def test_a_dispute_over_one_of_many_values_leaves_the_others_accepted(subject):
    for value, actor, stance in (("tea", "ada", "support"), ("jam", "ada", "support"), ("jam", "bob", "reject")):
        subject.claim("ada", "likes", value, by=actor, stance=stance, functional=False)
    belief = subject.belief("ada", "likes")
    assert (belief.slot_status, belief.accepted_values) == ("contested", ["tea"])


@given(
    st.lists(
        st.builds(verdicts.Material, *[st.sets(st.sampled_from("abc"))] * 2, st.booleans(), st.booleans()), max_size=4
    ),
    st.booleans(),
)
def test_what_is_accepted_is_supported_unopposed_and_alone_in_a_functional_slot(material, functional):
    judged = verdicts.judge(material, functional=functional)
    accepted = [(it, verdict) for it, verdict in zip(material, judged, strict=True) if verdict.status == "accepted"]
    assert all(it.support and it.current and not it.opposition and not verdict.rivals for it, verdict in accepted)
    assert len(accepted) <= 1 or not functional
    assert verdicts.slot_status(judged) != "rejected"


def test_moving_is_one_write_and_the_old_city_is_dated_history(subject, script, clock):
    script.answers(
        claiming("home.1", "The user lives in Leeds.", subject="user", predicate="city", value="Leeds"),
        claiming("home.2", "The user lives in York.", subject="user", predicate="city", value="York"),
        claiming("team", "The user's team is Red.", subject="user", predicate="team", value="Red"),
        claiming("team.b", "The brother's team is Blue.", subject="brother", predicate="team", value="Blue"),
        null(),
    )
    for text in (
        "I live in Leeds",
        "I moved to York",
        "My team is Red",
        "My brother's team is Blue",
        "Where do I live?",
    ):
        clock.tick(DAY)
        subject.message(text)
    assert sorted(shown(script)) == ["The user lives in Leeds. [does not hold now]", "The user lives in York."]
    leeds, york = subject.belief("user", "city").candidates
    assert (leeds.claims[0].valid_until, york.status) == (now() - 3 * DAY, "accepted")
    assert subject.belief("user", "city", at=now() - 4 * DAY).accepted_values == ["Leeds"]
    assert subject.belief("user", "city", policy="structural").slot_status == "contested"
    assert [subject.belief(who, "team").accepted_values for who in ("user", "brother")] == [["Red"], ["Blue"]]


@pytest.mark.parametrize(
    ("claims", "current"),
    [
        ([("Leeds", {}), ("York", {}), ("Leeds", {})], ["Leeds"]),
        ([("Leeds", {}), ("York", {"valid_from": "2026-01-01T00:00Z"})], ["York"]),
        ([("York", {}), ("Leeds", {"valid_from": "2010-01-01T00:00Z", "valid_until": "2015-01-01T00:00Z"})], ["York"]),
        ([("York", {}), ("Leeds", {"valid_until": "2015-01-01T00:00Z"})], ["York"]),
        ([("York", {}), ("Rome", {"valid_from": "2030-01-01T00:00Z"})], ["York"]),
        ([("York", {"valid_from": "2020-01-01T00:00Z"}), ("Leeds", {"valid_from": "2010-01-01T00:00Z"})], ["York"]),
        ([("York", {}), ("York", {"stance": "reject"})], []),
        ([("York", {}), ("Rome", {"mode": "hypothetical"})], ["York"]),
    ],
)
def test_succession(subject, clock, claims, current):
    for value, more in claims:
        subject.claim("ada", "city", value, by="ada", **more)
    belief = subject.belief("ada", "city")
    assert (belief.accepted_values, belief.slot_status != "contested") == (current, True)


def test_a_contested_belief_is_shown_to_the_model_as_such(open_with, model):
    mind = model()
    mind.always(null())
    subject = open_with(mind)
    subject.claim("ada", "city", "York", by="ada")
    subject.message("Is York right?")
    subject.claim("ada", "city", "Hull", by="bob")
    subject.message("Is York right?")
    prompt = mind.prompt()
    assert "city is York (stated by ada) [contested]" in prompt[-1][1]
    assert "city is Hull (stated by bob) [contested]" in prompt[-1][1]
    assert [(it.role, it.content) for it in subject.replay(2).prompt] == prompt


def test_a_model_cannot_put_words_in_a_persons_mouth(subject, script):
    subject.claim("ada", "city", "York", by="ada")
    script.always(
        lambda present: claiming(
            f"k{present.tick}", "Ada is in Rome.", subject="ada", predicate="city", value="Rome", by="ada"
        )
    )
    subject.message("Hello.")
    subject.event("Ada says that she moved to Rome.")
    subject.tick()
    assert statuses(subject.belief("ada", "city")) == {"York": "accepted", "Rome": "uncertain"}


@pytest.mark.parametrize(
    ("said", "value", "status"),
    [("Nice weather.", False, "accepted"), ("Hello.", "A", "accepted"), ("It is not locked.", False, "contested")],
)
def test_a_model_never_ends_a_hosts_claim(subject, script, said, value, status):
    subject.claim("door", "locked", True)
    script.answers(claiming("k", "The door.", subject="door", predicate="locked", value=value, by="host"))
    subject.message(said)
    assert statuses(subject.belief("door", "locked"))[True] == status


def test_the_order_of_claims_survives_moving_back_pinning_and_a_clock_that_goes_back(subject, clock):
    for city in ("Leeds", "York", "Leeds"):
        subject.claim("ada", "city", city, by="ada", key=city)
        clock.tick(-HOUR)
    subject.pin_note("York")
    clock.tick(DAY)
    assert subject.belief("ada", "city").accepted_values == ["Leeds"]


def test_contexts_and_intervals(subject):
    subject.claim("ada", "dress", "suit", by="a", contexts=["work"])
    subject.claim("ada", "dress", "boots", by="b", contexts=["travel"])
    subject.claim("ada", "dress", "cape", by="c", valid_from="2001-01-01T00:00Z", valid_until=NOON)

    def believed(*contexts, **more):
        return subject.belief("ada", "dress", contexts=contexts, **more)

    assert [believed(*it).slot_status for it in ((), ("work",), ("work", "travel"))] == [
        "insufficient",
        "accepted",
        "contested",
    ]
    before = believed("work", at="2026-09-06T12:59:59+01:00")
    assert (before.slot_status, believed("work", at=NOON).accepted_values) == ("contested", ["suit"])
    basis = before.basis.model_dump(mode="json")
    assert (len(basis), basis["valid_at"], basis["next_invalid_at"]) == (12, "2026-09-06T11:59:59Z", NOON)
    for mistake in (
        lambda: believed("moon"),
        lambda: believed(at="2026-09-06T12:00"),
        lambda: subject.belief("ada", "dress", contexts="work"),
        lambda: subject.claim("ada", "dress", "x", valid_from="2026-09-06"),
        lambda: subject.claim("ada", "dress", "x", valid_from=NOON, valid_until=NOON),
        lambda: subject.claim("ada", "dress", "x", valid_from=NOON, valid_until="2020-01-01T00:00Z"),
    ):
        with pytest.raises(cogg.CoggError):
            mistake()


def test_reading_as_of_an_earlier_tick_uses_what_was_known_then_and_writes_nothing(subject, script):
    script.always(null())
    wrong = subject.claim("ada", "age", 30)
    subject.message("One.")
    subject.claim("ada", "age", 31, key=wrong.key)
    subject.message("Two.")
    assert [subject.belief("ada", "age", as_of=tick).accepted_values for tick in range(3)] == [[], [30], [31]]
    assert subject.belief("ada", "age", at="2000-01-01T00:00Z").accepted_values == [31]
    assert subject.belief("ada", "age").basis.snapshot_seq == subject.belief("ada", "age", as_of=2).basis.snapshot_seq


def test_correcting_a_root_undermines_all_that_follows_from_it_and_rewrites_nothing(subject, script):
    script.always(null())
    root, spare = subject.claim("ada", "employer", "Mill", by="ada"), subject.add_note("badge", "Wears a Mill badge.")
    inference = subject.claim("ada", "commute", "train", mode="inferred", sources=[root.id])
    digest = subject.add_note("digest", "Ada commutes daily.", type="summary", sources=[inference.id])
    subject.add_note("routine", "Check how Ada commutes first.", type="procedure", sources=[digest.id])
    subject.add_note("either", "Ada commutes to work.", type="summary", any_of=[root.id, spare.id])
    subject.add_note("ticket", "Buy a ticket.", type="task", sources=[inference.id])
    assert subject.belief("ada", "commute").candidates[0].support.root_groups == ["ada"]

    subject.claim("ada", "employer", "Farm", by="ada", key=root.key)
    (commute,) = subject.belief("ada", "commute").candidates
    assert (commute.status, commute.candidate_status, commute.action_eligible) == ("uncertain", "accepted", False)
    assert [note.key for note in subject.notes(review=True).notes] == [inference.key, "digest", "routine", "ticket"]
    assert {(note.version, note.action_eligible) for note in subject.notes(review=True).notes} == {(1, False)}
    subject.message("How does she commute?")
    assert shown(script) == ["Ada commutes to work."]
    assert [item.text for item in script.presents[-1].pinned] == ["Buy a ticket. [needs review]"]

    with pytest.raises(cogg.CoggError, match="Revalidate that source first"):
        subject.revalidate("routine")
    subject.revalidate(inference.key)
    assert (subject.notes(review=True).notes, subject.belief("ada", "commute").accepted_values) == ((), ["train"])
    assert subject.verify(rebuild=True).ok


def test_an_expired_premise_and_a_circle_are_not_current(subject, clock):
    visa = subject.claim("ada", "visa", "valid", valid_until=now() + HOUR)
    subject.add_note("travel", "Ada may travel.", sources=[visa.id])
    assert validity(subject, "travel") == "current"
    clock.tick(HOUR)
    assert validity(subject, "travel") == "needs_review"

    hen = subject.add_note("hen", "Hens come first.")
    egg = subject.add_note("egg", "Eggs come first.", sources=[hen.id])
    subject.add_note("hen", "Hens come first.", sources=[egg.id], pin=True)
    assert validity(subject, "egg") == "unverifiable"


def test_pinning_a_source_changes_nothing_and_pinning_a_doubted_note_cures_nothing(subject):
    root = subject.add_note("root", "Roots hold.")
    subject.add_note("leaf", "Leaves follow.", sources=[root.id])
    subject.pin_note("root")
    assert validity(subject, "leaf") == "current"
    subject.correct_note("root", "Roots rot.")
    assert subject.pin_note("leaf").validity == "needs_review"


def test_a_summary_leaves_a_models_context_when_the_model_corrects_its_source(open_with, model):
    mind = model()
    mind.answers(null(), remember("home", "Lives in York."), null())
    subject = open_with(mind)
    home = subject.add_note("home", "Lives in Leeds.")
    subject.add_note("state", "Working state: home is settled.", type="summary", sources=[home.id])
    for text, expected in (("Is home settled?", True), ("I moved to York.", True), ("Is home settled?", False)):
        subject.message(text)
        assert ("Working state" in str(mind.prompt())) is expected
    assert not subject.belief("home", "settled").candidates


def test_an_inference_without_sources_is_no_evidence(subject):
    guess = subject.claim("ada", "mood", "glad", mode="inferred")
    assert (guess.validity, subject.belief("ada", "mood").slot_status) == ("unverifiable", "uncertain")


def test_a_merge_can_be_withdrawn_and_unclear_writes_then_need_review(subject, script):
    script.always(null())
    subject.claim("a", "city", "York")
    before = subject.claim("b", "age", 30)
    merge = subject.merge("a", "b", expected_version=0)
    subject.claim("a", "pet", "cat")
    unclear = subject.claim("b", "team", "Red")
    subject.add_note("scarf", "Wears red.", sources=[unclear.id])
    subject.message("Tick.")
    assert [subject.belief(*slot).accepted_values for slot in (("b", "city"), ("a", "team"))] == [["York"], ["Red"]]
    for stale in (
        lambda: subject.merge("b", "a"),
        lambda: subject.merge("a", "c"),
        lambda: subject.unmerge(merge.id, expected_version=0),
    ):
        with pytest.raises(cogg.CoggError) as raised:
            stale()
        assert raised.value.failure_class == "CONFLICT"

    assert subject.unmerge(merge.id).needs_review == (unclear.key,)
    slots = ("a", "city"), ("a", "pet"), ("b", "city"), ("b", "age"), ("b", "team")
    assert [subject.belief(*slot).slot_status for slot in slots] == [
        "accepted",
        "accepted",
        "insufficient",
        "accepted",
        "uncertain",
    ]
    assert (validity(subject, "scarf"), validity(subject, before.key)) == ("needs_review", "current")
    then = subject.belief("b", "city", as_of=1)
    assert (then.accepted_values, then.basis.identity_version, subject.merges()[0].identity_version) == (["York"], 1, 2)
    assert subject.pin_note(unclear.key).validity == "needs_review"
    subject.revalidate(unclear.key)
    assert subject.belief("b", "team").slot_status == "accepted"
    assert subject.verify().ok


def test_equal_names_in_two_subjects_are_two_entities(project):
    project.configure(subjects={"one": {}, "two": {}})
    project.open("one").claim("ada", "city", "York")
    assert project.open("two").belief("ada", "city").slot_status == "insufficient"


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (1, 1.0, True),
        (-0.0, 0, True),
        ("é", "e\u0301", True),
        (1, True, False),
        ("a", "A", False),
        ("1", 1, False),
        ({"a": 1, "b": 2}, {"b": 2.0, "a": 1}, True),
    ],
)
def test_when_two_values_are_the_same(subject, first, second, same):
    subject.claim("x", "p", first, by="a")
    subject.claim("x", "p", second, by="b")
    assert len(subject.belief("x", "p").candidates) == (1 if same else 2)


@pytest.mark.parametrize(
    "text",
    [
        "9007199254740992",
        "9007199254740992.0",
        "9.007199254740992e15",
        "1e400",
        "1e-400",
        "NaN",
        '{"a":1,"a":2}',
        '"\\ud800"',
        "\ufeff1",
        "[" * 40 + "]" * 40,
    ],
    ids=ascii,
)
def test_a_value_without_one_exact_meaning_is_refused(project, text):
    assert project.call("beliefs", "claim", "x", "p", text, "--typed").code == 2
    assert not project.data_dir.exists()


def test_canonical_form():
    assert literals.canonical([2**53 - 1, -(2**53) + 1, 1e-7, 10.0]) == "[9007199254740991,-9007199254740991,1e-7,10]"
    assert literals.canonical({"\uff5e": 1, "\U0001f600": 2}) == '{"\U0001f600":2,"\uff5e":1}'


def test_a_tick_may_form_nothing_or_plain_notes_and_invents_no_claim(subject, script):
    script.answers(null(), remember("thing", "Something about a blorp."))
    subject.message("A blorp went by.")
    subject.message("The blorp came back.")
    assert (subject.beliefs().beliefs, subject.notes().notes[0].claim) == ((), None)
    assert "A blorp went by." in [item.text for item in subject.recall("blorp").items]


def test_an_overdue_task_stays_open_and_shown_and_grants_nothing(subject, script, clock):
    subject.add_note("pay", "Pay the gardener.", type="task", due=now() + HOUR)
    script.answers({"kind": "tool_action", "action": {"tool": "pay"}}, null(), null())
    clock.tick(timedelta(days=90))
    subject.tick()
    subject.message("Unrelated.")
    assert subject.replay(1).attempts[0].failure == "POLICY_DENIED"
    assert [(item.text, item.closed) for item in script.presents[-1].pinned] == [("Pay the gardener.", False)]


def test_the_command_shows_who_says_what(project):
    for value, actor in (("York", "ada"), ("Hull", "bob")):
        project.call("beliefs", "claim", "ada", "city", value, "--by", actor)
    assert project.call("beliefs").out.splitlines() == [
        "ada city  contested",
        '  "York"  contested  stated by ada',
        '  "Hull"  contested  stated by bob',
    ]
    assert project.call("beliefs", "ada", "city", "--json").json["beliefs"][0]["slot_status"] == "contested"
    merge = project.call("beliefs", "merge", "ada", "lovelace", "--json").json["id"]
    assert "withdrawn" in project.call("beliefs", "unmerge", str(merge)).out


def test_review_lists_each_way_of_losing_a_source(subject, script):
    script.always(null())
    subject.message("The boiler is in the loft.")
    (turn,) = subject.recall("boiler").items
    subject.add_note("house", "Heating is upstairs.", type="summary", sources=[turn.id])
    merged = subject.merge("bob", "robert")
    claimed = subject.claim("robert", "age", 40)
    assert subject.notes(review=True).notes == ()
    subject.unmerge(merged.id)
    subject.forget(id=turn.id, payload_only=True)
    assert [note.key for note in subject.notes(review=True).notes] == ["house", claimed.key]
    assert [it.subject for it in subject.beliefs("robert").beliefs] == ["robert"]


def test_recall_marks_each_value_of_a_slot_by_its_own_standing(subject):
    for value in ("tea", "coffee", "cocoa"):
        subject.claim("ada", "drinks", value, by="ada", functional=False, key=value)
    subject.claim("ada", "drinks", "coffee", by="bob", functional=False, stance="reject", key="denial")
    subject.claim("ada", "drinks", "cocoa", by="ada", functional=False, stance="reject", key="change")
    marks = {item.key: item.standing for item in subject.recall("What ada drinks").items}
    assert marks == {
        "tea": None,
        "coffee": "contested",
        "denial": "contested",
        "cocoa": "does not hold now",
        "change": None,
    }
