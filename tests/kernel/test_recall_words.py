import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogg.kernel.memory import passages, words


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("painting", "Painted"),
        ("bought", "buying"),
        ("children", "child’s"),
        ("café", "CAFE"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("l'école", "ecole"),
        ("кошка", "кошку"),
        ("новый", "нового"),
        ("ёлка", "елки"),
        ("γάτα", "ΓΑΤΕΣ"),
        ("किताब", "किताबें"),
        ("４１７", "417"),
        ("cat.name", "cat_name"),
    ],
)
def test_forms_of_a_word_have_the_same_terms(one, other):
    assert words.terms(one) == words.terms(other) != []


@pytest.mark.parametrize("text", ["What is it that you didn't say?", "Что это было?", "这是什么？", "?! …", ""])
def test_words_without_a_topic_have_no_terms(text):
    assert words.terms(text) == []


@pytest.mark.parametrize(
    ("word", "text"),
    [
        *(("aeroporto", "all'aeroporto"), ("Italia", "dell’Italia"), ("Ankara", "Ankara'ya"), ("Hawaii", "Hawai'i")),
        *(("Will", "Will is my brother."), ("Will", "Where does Will live?"), ("Will", "Will's car is red, no?")),
    ],
)
def test_a_word_is_found_beside_an_apostrophe_and_a_name_though_it_is_spelt_like_a_stop_word(word, text):
    assert set(words.terms(word)) & set(words.terms(text))


@pytest.mark.parametrize("text", ["Will it rain", "It will rain.", "Hi. Will the rain be over?", "Will do, rain"])
def test_the_verb_will_is_no_term(text):
    assert words.terms(text) == ["rain"]


@given(st.text())
def test_a_term_is_one_token_of_the_index(text):
    found = words.terms(text)
    assert len(found) == len(set(found))
    for term in found:
        assert term
        assert all(not letter.isspace() and (letter.isalnum() or not letter.isascii()) for letter in term)


@given(st.text(st.characters(max_codepoint=0x4FF)))
def test_terms_do_not_depend_on_how_accents_are_encoded(text):
    assert words.terms(unicodedata.normalize("NFD", text)) == words.terms(unicodedata.normalize("NFC", text))


@given(st.text(st.characters(max_codepoint=127)))
def test_one_foreign_word_does_not_change_how_the_rest_is_read(text):
    assert words.terms(f"{text} 猫") == [*words.terms(text), "猫"]


@given(st.lists(st.tuples(st.sampled_from(["word ", "x", "End. ", "\n", "\n\n", "猫。", "😀"]), st.integers(1, 400))))
def test_passages_cover_a_long_text_exactly(runs):
    text = "".join(piece * count for piece, count in runs)
    spans = passages.split(text)
    assert bool(spans) == (len(text) > passages.LONG)
    assert "".join(text[start : start + length] for start, length in spans) == (text if spans else "")
    assert all(0 < length <= passages.PASSAGE for _, length in spans)


def test_passages_end_where_sentences_do():
    text = "The ferry leaves at 7.15 from the north pier, weather allowing. " * 50
    assert all(text[start : start + length].endswith("allowing. ") for start, length in passages.split(text))
