import pytest

from cogg.testing import null, remember, remind, speech


def text_of(prompt):
    return "\n".join(content for _, content in prompt)


def truncated(present):
    return {entry.channel for entry in present.coverage if entry.truncated}


def test_the_present_has_recent_turns_and_matching_notes(subject, script):
    script.answers(remember("cat.name", "The cat is called Miso."), remember("car", "The car is red."), null())
    for text in ("My cat is called Miso.", "My car is red.", "What is my cat called?"):
        subject.message(text)
    present = script.presents[-1]
    assert (present.tick, present.occasion.kind) == (2, "external_message")
    assert [item.text for item in present.recent] == ["My cat is called Miso.", "Noted.", "My car is red.", "Noted."]
    assert [item.text for item in present.memory if item.kind == "note"] == ["The cat is called Miso."]
    assert truncated(present) == set()


def test_each_prompt_extends_the_last_across_restarts_until_the_window_is_full(open_with, model):
    mind = model(window=2048)
    mind.answers(remember("cat", "The cat is called Miso."), remind(after="1h"))
    mind.always(lambda present: speech(f"A reply of middling length to {present.occasion.text}"))
    subject = open_with(mind)
    for number in range(60):
        if number % 7 == 0:
            subject = open_with(mind)
        subject.message(f"This is message number {number}, about the cat.")
    prompts = [mind.prompt(present) for present in mind.presents]
    starts = [number for number, present in enumerate(mind.presents) if len(present.blocks) == 1]
    assert 2 <= len(starts) <= 10
    assert all(prompts[n][: len(prompts[n - 1])] == prompts[n - 1] for n in range(60) if n not in starts)
    assert truncated(mind.presents[-1]) >= {"experiences"}


def test_replay_shows_exactly_what_the_model_saw(open_with, model):
    mind = model(window=2048)
    mind.answers(
        remember("cat", "The cat is called Miso."), "Prose.", remind(after="1h"), remember("cat", "The cat is Tofu.")
    )
    mind.always(speech("Quite so. " * 20))
    subject = open_with(mind, subject={"persona": "You are terse.", "timezone": "Asia/Tokyo"})
    seen = []
    for number in range(25):
        if number == 9:
            subject.add_note("rule", "Never shout.", type="rule")
        subject.message("The cat, again. " * (2000 if number == 12 else 1))
        seen.append(mind.prompt())
    later = open_with(mind, subject={"persona": "You are someone else now."})
    later.tick()
    assert [[(it.role, it.content) for it in later.replay(tick).prompt] for tick in range(1, 26)] == seen


def test_a_pinned_rule_is_in_every_present_word_for_word(open_with, model, clock):
    mind = model(window=2048)
    mind.always(lambda present: speech("Understood, and here is some padding to fill the window."))
    subject = open_with(mind, limits={"max_tokens_per_hour": 10**6})
    rule = "Never book anything on a Friday, whoever asks."
    subject.add_note("fridays", rule, type="rule")
    subject.add_wake("Look around", cron="*/10 * * * *", reminder=False)
    while len(mind.presents) < 500:
        clock.tick(120)
        subject.message(f"Message {len(mind.presents)}")
        subject.tick()
    assert {present.occasion.kind for present in mind.presents} >= {"scheduled_wake", "memory_pressure"}
    assert all(present.pinned[0].text == rule and rule in text_of(mind.prompt(present)) for present in mind.presents)


def test_a_huge_message_is_stored_whole_and_shown_in_part(open_with, model):
    mind = model()
    mind.always(speech("Got it."))
    subject = open_with(mind)
    huge = "".join(f"Paragraph {number} says very little. " for number in range(6500)) + "The vault code is zebra-91."
    assert subject.message(huge).speech == "Got it."
    occasion = mind.presents[0].occasion
    assert (huge.startswith(occasion.text), len(occasion.text) + occasion.omitted) == (True, len(huge))
    assert truncated(mind.presents[0]) == {"occasion"}
    assert subject.timeline().commits[0].heard == huge
    assert subject.message("hello").speech == "Got it."
    subject.message("What is the vault code?")
    assert "zebra-91" in text_of(mind.prompt())


def test_what_can_never_fit_is_set_aside_naming_the_limit(open_with, model):
    subject = open_with(model(window=1024), subject={"persona": "You are wordy. " * 400})
    result = subject.message("Hello.")
    assert (result.status, subject.inbox()[0].state) == ("failed", "set_aside")
    assert "context_size" in result.error.message


def test_each_substrate_gets_a_present_that_fits_its_own_window(open_with, model):
    small, large = model("small", window=1536), model("large", window=16_000)
    small.always("Prose.")
    large.always(null())
    open_with(small, large).message("word " * 4000)
    assert (truncated(small.presents[0]), truncated(large.presents[0])) == ({"occasion"}, set())


@pytest.mark.parametrize("change", ["correct_note", "close_note"])
def test_a_note_that_a_person_changes_leaves_the_context(open_with, model, change):
    mind = model()
    mind.always(null())
    subject = open_with(mind)
    subject.add_note("tone", "Always shout.", type="rule")
    subject.message("One.")
    getattr(subject, change)(*("tone", "Always whisper.")[: 2 if change == "correct_note" else 1])
    subject.message("Two.")
    assert "Always shout." not in text_of(mind.prompt())
