import json
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.evidence import packet
from cogg.kernel.seam.present import Item, ItemKind, OccasionKind
from cogg.kernel.seam.proposal import NoteType, Proposal
from cogg.substrates.dialects import corrections
from cogg.substrates.dialects.claims import MAX_REPLY, NOTHING_DONE
from cogg.substrates.dialects.compact import Compact
from cogg.substrates.dialects.corrections import substituted
from cogg.substrates.dialects.intents import ASK_REPEAT, NO_ANSWER
from tests.substrates.dialects.presents import (
    NOW,
    accepts,
    blocks,
    compact_json,
    event,
    message,
    note,
    present,
    reminder,
)


def expand(*history, **written):
    return Compact().expand(written, present(*history))


def offered(intent, slot, *history):
    forms = [form["properties"] for form in Compact().schema(present(*history))["anyOf"]]
    return [choice for form in forms if form["intent"]["enum"] == [intent] for choice in form[slot]["enum"]]


@settings(derandomize=True, max_examples=80, deadline=None)
@given(blocks, st.data())
def test_every_answer_that_the_grammar_allows_expands_and_is_shown_again_as_written(block, data):
    shown = present(replace(block, answer=None))
    schema = Compact().schema(shown)
    for form in schema["anyOf"]:
        choices = {slot: field.get("enum", ["Quite so."]) for slot, field in form["properties"].items()}
        written = {slot: data.draw(st.sampled_from(values)) for slot, values in choices.items()}
        answer = Proposal.model_validate_json(Compact().expand(written, shown).model_dump_json())
        again = json.loads(Compact().render(present(replace(block, answer=answer), message("Hello")))[-2].content)
        if written["intent"] != "recall" and "when" not in written and written.keys() != {"intent", "fact"}:
            assert compact_json(again) == compact_json(written)
        elif written["intent"] != "recall":  # two phrases for one time, or a correction of nothing, come back as one
            assert Compact().expand(again, shown) == answer
    assert accepts(schema, compact_json(written))


def test_a_fact_is_saved_with_its_source():
    answer = expand(message("My cat is called Miso. Remember that."), intent="save", fact="My cat is called Miso")
    assert [(saved.text, saved.sources) for saved in answer.notes] == [("My cat is called Miso", ("m9",))]
    assert answer.text == "Noted: “My cat is called Miso”."


def test_facts_that_open_alike_have_different_keys():
    start = "The very old and rather large tree in our garden is "
    keys = {expand(message(start + end), intent="save", fact=start + end).notes[0].key for end in ("oak", "dying")}
    assert len(keys) == 2


def test_trimming_cannot_lose_what_a_message_says():
    facts = offered("save", "fact", message("Don't forget that my aunt's name is Ida, thanks"))
    assert "my aunt's name is Ida" in facts
    assert all("my aunt's name is Ida" in fact for fact in facts)
    assert all("not to eat" in task for task in offered("timer", "task", message("Remind me at 8pm not to eat")))


def test_a_correction_is_a_new_version_of_the_note():
    block = message("No wait, he's called Tam.", memory=(note("My newt is called Tom", key="newt"),))
    answer = expand(block, intent="correct", old="My newt is called Tom", fact="My newt is called Tam")
    assert [(saved.key, saved.text) for saved in answer.notes] == [("newt", "My newt is called Tam")]


MOVED = "I just moved to Bristol for a new job at a bakery"


@pytest.mark.parametrize(
    ("old", "text", "fact"),
    [
        (MOVED, "Sorry, I meant Bath, not Bristol.", MOVED.replace("Bristol", "Bath")),
        (MOVED, "I live in Milton Keynes not Bristol", MOVED.replace("Bristol", "Milton Keynes")),
        (MOVED, "Not Bristol, Bath. Sorry!", MOVED.replace("Bristol", "Bath")),
        (MOVED, "it's an abbey, not a bakery", MOVED.replace("a bakery", "an abbey")),
        ("My train is at 7:15 on Mondays", "Oops, 7:45 instead of 7:15", "My train is at 7:45 on Mondays"),
    ],
)
def test_a_correction_that_names_the_wrong_word_changes_only_that(old, text, fact):
    assert offered("correct", "fact", message(text, memory=(note(old),))) == [fact]


@pytest.mark.parametrize("text", ["No, I do not like tea", "I really don't, I'm so not Ida", "Not tea, I gave it up"])
def test_a_denial_is_no_substitution(text):
    assert not substituted("I am Ida and I like tea", text)


def test_what_was_meant_is_no_fact_by_itself():
    facts = offered("correct", "fact", message("Sorry, I meant Bath", memory=(note("I live in Bristol"),)))
    assert "I live in Bath" in facts
    assert not [fact for fact in facts if "I meant" in fact]


def test_a_correction_can_replace_the_note_that_was_just_written():
    first = message("I live in Hull")
    first = replace(first, answer=expand(first, intent="save", fact="I live in Hull"))
    answer = expand(first, message("Sorry, Ely"), intent="correct", old="I live in Hull", fact="I live in Ely")
    assert answer.notes[0].key == first.answer.notes[0].key


@pytest.mark.parametrize(
    ("old", "text"), [("My team is Red", "Actually my brother's team is Blue"), ("My cat is Miso", "I moved to Ely")]
)
def test_a_correction_leaves_a_note_about_something_else_alone(old, text):
    answer = expand(message(text, memory=(note(old, key="old"),)), intent="correct", fact=text)
    assert answer.notes[0].key != "old"


def test_a_reminder_is_confirmed_from_its_wake():
    answer = expand(message("Remind me in 90 minutes to stretch"), intent="timer", when="in 90 minutes", task="stretch")
    (wake,) = answer.wakes
    assert (wake.after, wake.reason, wake.reminder, wake.key) == (timedelta(minutes=90), "stretch", True, None)
    assert answer.text == "I'll remind you in 1 hour 30 minutes: stretch."


def test_a_reminder_with_no_time_is_asked_about_and_then_set():
    first = message("Remind me to buy milk")
    asked = expand(first, intent="timer", when="unknown")
    assert not asked.wakes
    assert asked.text.startswith("When should I remind you?")
    answer = expand(replace(first, answer=asked), message("at 6pm"), intent="timer", when="at 6pm", task="buy milk")
    assert (answer.wakes[0].at.hour, answer.wakes[0].reason) == (18, "buy milk")


WAKES = (reminder("mow the lawn", "a", hour=14), reminder("start dinner", "b", hour=18))


@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("drop the lawn reminder", {"mow the lawn"}),
        ("drop the 6pm one", {"start dinner"}),
        ("Never mind the reminder, I don't need it any more", {"mow the lawn", "start dinner"}),
        ("cancel all my reminders", {"mow the lawn", "start dinner", "all of them"}),
        ("drop that", {"mow the lawn", "start dinner"}),
        ("drop them all", {"mow the lawn", "start dinner", "all of them"}),
    ],
)
def test_cancelling_is_narrowed_to_the_reminders_that_the_message_fits(text, tasks):
    assert set(offered("delete", "task", message(text, wakes=WAKES))) == tasks


def test_reminders_are_cancelled_moved_and_listed():
    assert not offered("move", "task", message("Remind me at 7pm to feed the newt", wakes=WAKES))
    block = message("drop them all", wakes=WAKES)
    assert expand(block, intent="delete", task="start dinner").cancel_wakes == ("b",)
    assert expand(block, intent="delete", task="all of them").cancel_wakes == ("a", "b")
    block = message("make it at 7pm", wakes=WAKES)
    (moved,) = expand(block, intent="move", task="start dinner", when="at 7pm").wakes
    assert (moved.key, moved.at.hour, moved.reason) == ("b", 19, "start dinner")
    assert "start dinner, today at 18:00" in expand(block, intent="list").text


@pytest.mark.parametrize(
    "text",
    [
        *("cancel the dentist reminder", "forget my address", "Please forget what I told you about Ola."),
        *("Don't remind me to buy milk, I already got it.", "cancel the 4pm one", "cancel tomorrow's reminder"),
    ],
)
def test_naming_something_else_cancels_nothing(text):
    block = message(text, wakes=(*WAKES, reminder("buy stamps", "c")))
    assert expand(block, intent="delete").text == "There is no such reminder to cancel."


def test_all_means_all_that_the_message_names():
    block = message("cancel all the lawn reminders", wakes=(*WAKES, reminder("water the lawn", "c")))
    assert expand(block, intent="delete", task="all of them").cancel_wakes == ("a", "c")


@pytest.mark.parametrize(
    ("hour", "cron", "when", "expected"),
    [
        (9, None, "10:30", "03-10 10:30"),
        (20, None, "10:30", "03-10 22:30"),
        (9, None, "at 4", "03-10 16:00"),
        (9, None, "at 8 tonight", "03-09 20:00"),
        (14, None, "Friday", "03-12 14:00"),
        (9, "0 9 * * 1-5", "10:30", "30 10 * * 1-5"),
    ],
)
def test_a_move_keeps_what_it_does_not_name(hour, cron, when, expected):
    old = replace(reminder("ring Al", "a"), due_at=NOW.replace(day=10, hour=hour, minute=0), cron=cron)
    block, written = message(f"Actually make that {when}.", wakes=(old,)), {"task": "ring Al", "when": when}
    answer = expand(block, intent="move", **written)
    assert (answer.wakes[0].cron or f"{answer.wakes[0].at:%m-%d %H:%M}") == expected
    shown = Compact().render(present(replace(block, answer=answer), message("Hello")))[-2].content
    assert json.loads(shown) == {"intent": "move", **written}


def test_a_repeat_through_the_day_is_not_moved_to_one_time():
    block = message("make that 10:30", wakes=(replace(WAKES[0], cron="*/15 * * * *"),))
    answer = expand(block, intent="move", task="mow the lawn", when="10:30")
    assert (answer.text, answer.wakes) == (ASK_REPEAT, ())


@pytest.mark.parametrize("question", ["What time will you remind me about the lawn?", "When do I mow the lawn?"])
def test_a_question_about_a_reminder_is_answered_from_it(question):
    answer = expand(message(question, wakes=WAKES), intent="recall", reply="At 5pm.").text
    assert "mow the lawn, today at 14:00" in answer
    assert "dinner" not in answer
    assert "don't know" not in answer


def test_an_echo_is_no_reply_unless_it_is_a_greeting():
    assert expand(message("I had a rough day."), intent="chat", reply="I had a rough day!").text == NO_ANSWER
    assert expand(message("Good morning"), intent="chat", reply="Good morning!").text == "Good morning!"


def test_a_due_reminder_can_only_be_told():
    due = event(OccasionKind.SCHEDULED_WAKE, reason="stretch", reminder=True)
    assert len(Compact().schema(present(due))["anyOf"]) == 1
    assert expand(due, intent="announce").text == "Reminder: stretch"


def test_memory_pressure_is_answered_with_one_summary():
    answer = expand(event(OccasionKind.MEMORY_PRESSURE), intent="digest", summary="We spoke of newts.")
    assert (answer.kind, [saved.type for saved in answer.notes]) == ("memory_update", ["summary"])


@pytest.mark.parametrize(
    "claim",
    [
        *("Noted!", "Sure, I'll remind you at five.", "I’ve saved that.", "Your reminder has been cancelled.", "Done."),
        *("I will be sure to remember.", "Okay, reminder set.", "I'll keep that in mind.", "I have sent the email."),
        *("You will be reminded soon.", "I won't forget.", "I'm setting it now.", "It's been updated."),
    ],
)
def test_a_free_reply_cannot_claim_an_effect(claim):
    assert expand(message("hm"), intent="chat", reply=f"Hello. {claim}").text == f"Hello. {NOTHING_DONE}"


@pytest.mark.parametrize("reply", ["I can set reminders.", "Roses are red,\nviolets blue.", "The sun has set on Rome."])
def test_an_innocent_reply_is_left_alone(reply):
    assert expand(message("hm"), intent="chat", reply=reply).text == reply


def test_a_reply_that_ran_to_its_limit_ends_at_a_sentence():
    assert expand(message("hm"), intent="chat", reply="It is so. And".ljust(MAX_REPLY, "x")).text == "It is so."


CAT = note("My cat is called Miso")
CLOSEST = "I don't know. The closest that I have is "


@pytest.mark.parametrize(
    ("question", "memory", "reply", "expected"),
    [
        ("What is my cat called?", [CAT], "Your cat is Miso.", "Your cat is Miso."),
        ("What is my cat called?", [CAT], "Your cat is Tom.", "I have this: “My cat is called Miso”."),
        ("What is my cat called?", [CAT], "My cat is Miso.", "I have this: “My cat is called Miso”."),
        ("What is my cat called?", [], "Your cat is Tom.", "I don't know."),
        ("What is my dog called?", [CAT], "Your dog is Miso.", f"{CLOSEST}“My cat is called Miso”."),
        ("How old is my cat?", [CAT], "Your cat is 3.", f"{CLOSEST}“My cat is called Miso”."),
        ("Hey Physalia, quick one: who's my cat?", [CAT], "Miso.", "Miso."),
        ("whats my pin", [Item("m1", ItemKind.MESSAGE, "whats my pin", NOW)], "1234", "I don't know."),
        ("What's your name?", [], "I am Physalia.", "I am Physalia."),
        ("What's my name?", [CAT], "Miso.", f"{CLOSEST}“My cat is called Miso”."),
        ("What's my name?", [note("My name is Ida")], "Ida.", "Ida."),
        ("What's my team?", [note("Al's team is Blue")], "Blue.", f"{CLOSEST}“Al's team is Blue”."),
        ("Where does Al work?", [note("I work at Acme")], "At Acme.", f"{CLOSEST}“I work at Acme”."),
        ("What is my cat called?", [replace(CAT, type=NoteType.SUMMARY)], "Miso.", "I don't know."),
        ("What is my cat called?", [replace(CAT, kind=ItemKind.REPLY)], "Miso.", "I don't know."),
        (
            "Where do I live?",
            [Item("m1", ItemKind.MESSAGE, "I live in Hull", NOW), note("I moved to Ely", key="i-live-in-hull")],
            "You live in Hull.",
            "I have this: “I moved to Ely”.",
        ),
    ],
)
def test_an_answer_about_the_person_needs_a_source(question, memory, reply, expected):
    assert expand(message(question, memory=tuple(memory)), intent="recall", reply=reply).text == expected


def test_abstaining_is_opt_in_and_evidence_ends_it():
    written, abstaining = {"intent": "recall", "reply": "On a cushion."}, Compact(allow_abstention=True)
    assert abstaining.expand(written, present(message("Where is the cat?"))).reason == "missing_input"
    assert abstaining.expand({"intent": "unable"}, present(message("Order a taxi"))).reason == "unsupported"
    seen = message("Where is the cat?", inputs=(packet("camera", {"description": "The cat is on a cushion."}),))
    assert abstaining.expand(written, present(seen)).text == "On a cushion."


@pytest.mark.parametrize(
    "output",
    [
        *(None, [], "chat", {}, {"intent": ["chat"]}, {"intent": "wait"}, {"intent": "chat"}),
        {"intent": "chat", "reply": 1},
        {"intent": "chat", "reply": " "},
        {"intent": "chat", "reply": "\0"},
        {"intent": "chat", "reply": "Hi", "notes": "x"},
        {"intent": "save", "fact": "Something invented"},
        {"intent": "timer", "when": "in 5 minutes", "task": "Hello"},
    ],
)
def test_what_the_schema_forbids_is_refused_though_a_server_let_it_through(output):
    with pytest.raises(CoggError) as refusal:
        Compact().expand(output, present(message("Hello")))
    assert refusal.value.failure_class is FailureClass.VALIDATION_FAILED


def test_the_name_of_an_attached_file_is_not_offered_as_a_fact():
    def facts(text):
        forms = (form["properties"] for form in Compact().schema(present(message(text)))["anyOf"])
        return {fact for form in forms if "fact" in form for fact in form["fact"]["enum"]}

    assert facts("[Audio: memo.wav]") == set()
    assert facts("My cat\n\n[Image: miso.png]") == {"My cat"}


@pytest.mark.parametrize(
    ("text", "event_words"),
    [
        ("Tell me if the backup has not reported by six", "backup"),
        ("let me know if you hear nothing from the boiler sensor within 2 hours", "boiler sensor"),
        ("If nas-2 hasn't checked in by 6am every day, warn me.", "nas-2"),
        ("Remind me at six if the backup has not finished", None),
        ("What happens if the backup has not reported by six?", None),
        ("Remind me at six if I haven't replied", None),
        ("Remind me at six if Ada has not replied to Bo", None),
    ],
)
def test_a_reminder_that_hangs_on_silence_is_a_watch(text, event_words):
    shown = present(message(text))
    forms = (form["properties"] for form in Compact().schema(shown)["anyOf"])
    written = next({slot: field["enum"][0] for slot, field in form.items()} for form in forms if "when" in form)
    answer = Compact().expand(written, shown)
    (wake,) = answer.wakes
    assert (wake.reminder, wake.unless and wake.unless.event) == (True, event_words)
    assert ("unless" in answer.text) is bool(event_words)
    assert ('"chat"' in json.dumps(Compact().schema(shown))) is not bool(event_words)


def test_no_wording_of_a_correction_drops_the_new_value():
    offered = corrections.rewritten("my cat is called Miso", "Actually, my cat is called Tam now.")
    assert "my cat is called Tam now" in offered
    assert all("Tam" in fact for fact in offered)
