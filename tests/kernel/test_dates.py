from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogg.kernel.memory import dates

THURSDAY = date(2027, 1, 7)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 8 May 2023", "2023-05-08", None),
        ("on the 8th of May, 2023", "2023-05-08", None),
        ("May 8, 2023", "2023-05-08", None),
        ("Sept. 3rd 2024", "2024-09-03", None),
        ("2023-05-08", "2023-05-08", None),
        ("25/12/2023", "2023-12-25", None),
        ("12/25/2023", "2023-12-25", None),
        ("on January 5", "2027-01-05", None),
        ("on January 9", "2026-01-09", None),
        ("on 29 February", "2024-02-29", None),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("in June", "2026-06-01", "2026-06-30"),
        ("in January", "2027-01-01", "2027-01-31"),
        ("last January", "2026-01-01", "2026-01-31"),
        ("since December", "2026-12-01", "2027-01-07"),
        ("in 2023", "2023-01-01", "2023-12-31"),
        ("summer 2022", "2022-06-01", "2022-08-31"),
        ("last summer", "2026-06-01", "2026-08-31"),
        ("last winter", "2025-12-01", "2026-02-28"),
        ("this winter", "2026-12-01", "2027-02-28"),
        ("today", "2027-01-07", None),
        ("this morning", "2027-01-07", None),
        ("Yesterday", "2027-01-06", None),
        ("last night", "2027-01-06", None),
        ("the day before yesterday", "2027-01-05", None),
        ("last Tuesday", "2027-01-05", None),
        ("last Thursday", "2026-12-31", None),
        ("on Friday", "2027-01-01", None),
        ("three days ago", "2027-01-04", None),
        ("2 weeks ago", "2026-12-21", "2026-12-27"),
        ("a month ago", "2026-12-01", "2026-12-31"),
        ("last week", "2026-12-28", "2027-01-03"),
        ("this week", "2027-01-04", "2027-01-10"),
        ("last weekend", "2027-01-02", "2027-01-03"),
        ("last month", "2026-12-01", "2026-12-31"),
        ("last year", "2026-01-01", "2026-12-31"),
        ("in the last three days", "2027-01-04", "2027-01-07"),
        ("the past week", "2026-12-31", "2027-01-07"),
        ("что было вчера", "2027-01-06", None),
        ("позавчера", "2027-01-05", None),
        ("8 мая 2023", "2023-05-08", None),
        ("в прошлый вторник", "2027-01-05", None),
        ("我昨天吃了什么", "2027-01-06", None),
        ("2023年5月8日", "2023-05-08", None),
    ],
)
def test_a_named_period_is_read(text, first, last):
    (days,) = dates.find(text, THURSDAY)[0]
    assert (str(days.first), str(days.last)) == (first, last or first)


@pytest.mark.parametrize(
    "text", ["May I march on?", "June called", "my pin is 2023", "31 February", "the last day of school", "2023-13-01"]
)
def test_what_only_looks_like_a_date_stays_in_the_text(text):
    assert dates.find(text, THURSDAY) == ([], text)


def test_a_date_with_two_readings_gives_both():
    assert [days.first for days in dates.find("01/02/2024", THURSDAY)[0]] == [date(2024, 1, 2), date(2024, 2, 1)]


def test_the_words_of_a_date_leave_the_text():
    assert dates.find("Lunch last Tuesday with Ada", THURSDAY)[1].split() == ["lunch", "with", "ada"]


PIECES = "last this past in since of 0 00 29 31 999 0000 9999 2024 - / 年 月 日 may feb winter ago years week monday İ"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "])), st.sampled_from(["", " "]))
def test_any_text_gives_a_few_well_formed_periods(pieces, gap):
    found, _ = dates.find(gap.join(pieces), THURSDAY)
    assert len(found) <= 4
    assert all(first <= last or last == THURSDAY for first, last, _ in found)
