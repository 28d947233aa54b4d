from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogg import ConfigError
from cogg.kernel.memory import index
from cogg.kernel.store.statements import Sql
from cogg.testing import null, speech

START = datetime(2024, 3, 1, 9, tzinfo=UTC)


@pytest.fixture
def cogg_config(project):
    return project.configure(runtime={"semantic": False}, subject={"timezone": "Asia/Tokyo"}).config


def said(subject, *texts, apart=timedelta(days=1), start=START, speakers=("Ada", "Grace")):
    """Import turns. A day apart, none is another's neighbour."""
    subject.import_turns(
        {"id": number, "at": start + number * apart, "speaker": speakers[number % len(speakers)], "text": text}
        for number, text in enumerate(texts)
    )


def recalled(subject, query, limit=10):
    return [item.text for item in subject.recall(query, limit).items]


def shown(subject, script, message):
    script.answers(null())
    subject.message(message)
    return [item.text for item in script.presents[-1].memory]


def test_a_fact_is_in_the_present_after_many_other_messages_and_a_restart(project):
    subject = project.open()
    subject.message("My locker is 417")
    for number in range(300):
        subject.message(f"The number of my parcel is {1000 + number}, what a day.")
    project.mind("def respond(present): return {'kind': 'speech', 'text': present.memory[0].text}")
    assert project.run("message", "--json", "What is my locker number?").json["speech"] == "My locker is 417"


def test_a_detail_from_the_end_of_a_long_message_is_recalled(subject, script):
    script.always(speech("Read."))
    subject.message("The survey found nothing of note in this sector. " * 4200 + "The spare key is under the heron.")
    best = subject.recall("Where is the spare key?").items[0]
    assert best.partial and best.text.endswith("under the heron.") and len(best.text) <= 600
    assert shown(subject, script, "Where is the spare key?")[0] == best.text


@pytest.mark.parametrize("query", ["submarine", "What is it?", "What did Ada say about submarines today?", "", "?"])
def test_a_question_that_matches_nothing_recalls_nothing(subject, query):
    said(subject, "What is it? It is my cat, Ada.", "It is what it is.", start=datetime.now(UTC), apart=timedelta())
    assert recalled(subject, query) == []


def test_recall_creates_nothing(project):
    assert project.open().recall("cat").items == ()
    assert not project.data_dir.exists()


TEXTS = {
    "Как зовут мою кошку?": "Моя кошка Мурка любит рыбу.",
    "我的猫叫什么？": "我的猫叫小白，它三岁了。",
    "東京のホテルはどこですか": "来週は東京のホテルに泊まります。",
    "고양이 이름": "우리 고양이는 나비입니다.",
    "แมว": "ฉันมีแมวสองตัว",
    "creme brulee": "J'adore la crème brûlée.",
    "Zürich": "We moved to Zurich.",
}


def test_text_in_any_script_is_found_by_a_query_in_it(subject):
    said(subject, *TEXTS.values(), "Мой брат живёт в Казани.", "我的哥哥是医生。", "これは私の本です。")
    assert {query: recalled(subject, query) for query in TEXTS} == {query: [text] for query, text in TEXTS.items()}


def test_an_answer_is_found_through_its_question(subject):
    said(subject, "Lovely day.", "It is.", "Quite.", "Which instrument do you play?", "The oboe.", apart=timedelta())
    assert recalled(subject, "What instrument does Ada play?")[0] == "The oboe."


def test_the_speaker_who_is_named_comes_first(subject):
    said(subject, "I adopted a cat.", "I adopted a dog.")
    assert recalled(subject, "What did Ada adopt?")[0] == "I adopted a cat."
    assert recalled(subject, "What did Grace adopt?")[0] == "I adopted a dog."
    assert recalled(subject, "What did Grace say?") == ["I adopted a dog."]


def test_a_speaker_is_known_under_each_spelling(subject):
    said(subject, "I adopted a cat.", "I adopted a hen.", "I adopted a dog.", speakers=("Zoë", "ZOE B.", "Grace"))
    assert recalled(subject, "What did zoe adopt?")[2] == "I adopted a dog."


def test_a_relative_day_is_on_the_subjects_clock(subject, clock):
    clock.move_to("2024-03-07T03:00:00Z")
    monday_night_in_utc = datetime(2024, 3, 4, 23, tzinfo=UTC)
    said(subject, "Ramen for breakfast.", "Toast for breakfast.", "Eggs for breakfast.", start=monday_night_in_utc)
    assert recalled(subject, "What did we talk about last Tuesday?") == ["Ramen for breakfast."]
    assert recalled(subject, "breakfast yesterday")[0] == "Toast for breakfast."


def test_a_date_without_a_year_is_in_the_latest_year_that_has_turns_on_it(subject, clock):
    said(subject, "Ramen.", "Toast.", "Eggs.", apart=timedelta(days=365))
    assert recalled(subject, "What did we talk about on 1 March?") == ["Eggs."]
    clock.move_to("2031-06-01")
    assert recalled(subject, "What did we talk about in March?") == ["Eggs."]
    assert recalled(subject, "What did we talk about last March?") == []


def test_a_note_about_a_speaker_is_found_by_their_name(subject):
    said(subject, "Hello.", "Hello, Ada.")
    subject.add_note("allergy", "Ada is allergic to nuts.")
    assert recalled(subject, "Which food must Ada avoid?") == ["Ada is allergic to nuts."]


def test_a_date_is_also_found_where_a_turn_names_it(subject):
    said(subject, "The wedding is on 14 June.", "Nothing much.")
    assert recalled(subject, "What is on 14 June?") == ["The wedding is on 14 June."]


def test_common_words_are_followed_into_the_distant_past(subject, script):
    others = ["A walk by the river.", "The garden needs rain."] * 1700
    said(subject, "A garden by the river.", "The river froze.", *others, apart=timedelta(hours=9))
    assert recalled(subject, "river garden")[0] == "A garden by the river."
    assert "The river froze." in recalled(subject, "the river on 2 March 2024", 3)
    assert shown(subject, script, "When did the river freeze?")[0] == "The river froze."


def test_a_long_message_is_searched_by_its_question(subject, script):
    said(subject, "The gym is on Mill Lane.")
    chatter = "Yesterday's quarterly marketing presentation overran considerably, everybody complained afterwards about"
    chatter += " refreshments, ventilation, projectors and punctuality. Where is the gym?"
    assert "The gym is on Mill Lane." in shown(subject, script, chatter)


def test_only_the_current_version_of_a_note_is_recalled(subject, script):
    said(subject, "The boiler was serviced.")
    for reading in range(300):
        subject.add_note("boiler.pressure", f"Reading {reading}")
    assert set(shown(subject, script, "boiler")) == {"Reading 299", "The boiler was serviced."}
    assert set(recalled(subject, "boiler")) == {"Reading 299", "The boiler was serviced.", "boiler"}
    subject.close_note("boiler.pressure")
    assert recalled(subject, "pressure reading") == []


def test_turns_do_not_crowd_out_a_note(subject, script):
    subject.add_note("cat.name", "Miso")
    said(subject, *(f"I saw my cat chase mouse {number}." for number in range(500)))
    assert "Miso" in shown(subject, script, "Which mouse did my cat chase?")
    assert "Miso" in recalled(subject, "Which mouse did my cat chase?", 8)


def test_no_query_is_read_as_syntax(subject):
    said(subject, "The cat is near the door.")
    syntax = st.lists(st.sampled_from([*"\"'*^:(){}-+,\\\0\ud800 ", "AND", "NOT", "NEAR", "terms"])).map("".join)

    @given(syntax | st.text(), syntax)
    def check(before, after):
        assert recalled(subject, f"{before} cat {after}") == ["The cat is near the door."]

    check()


def test_a_huge_query_is_read_at_both_ends(subject):
    said(subject, "The cat is near the door.")
    assert recalled(subject, " ".join(map(str, range(500_000))) + ". Where is the cat?") == [
        "The cat is near the door."
    ]


@pytest.mark.parametrize(("query", "limit"), [(None, 10), ("cat", 0), ("cat", "3")])
def test_bad_arguments_are_refused(subject, query, limit):
    with pytest.raises(ConfigError):
        subject.recall(query, limit)


@pytest.mark.parametrize(
    "damage", ["INSERT INTO search (search) VALUES ('delete-all')", "DELETE FROM search_item WHERE item = 1"]
)
def test_a_damaged_index_is_noticed_and_rebuilt(runtime, subject, script, damage):
    said(subject, "I adopted a cat.", "Which cat?", "A long story about a cat. " * 60, apart=timedelta())
    script.always(speech("A fine cat."))
    subject.message("The cat sleeps.")
    subject.add_note("cat.name", "Mochi")
    subject.add_note("cat.name", "Miso")
    core, before = runtime.assembly.core(subject.name), subject.recall("Ada's cat")

    def problems():
        with core.read() as tx:
            return list(index.problems(tx))

    assert not problems()
    with core.write() as tx:
        tx.run(Sql(damage, postgres="DELETE FROM search" if "delete-all" in damage else None))
    assert problems()
    assert subject.verify(rebuild=True).ok
    assert not problems()
    assert subject.recall("Ada's cat") == before
