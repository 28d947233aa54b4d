from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cogg.kernel.seam.proposal import Wake
from cogg.substrates.dialects import times
from tests.substrates.dialects.presents import NOW


def read(text):
    found = times.find(text, NOW)
    return [when.cron or (when.at and f"{when.at:%m-%d %H:%M}") or when.after / timedelta(minutes=1) for when in found]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in 10 minutes", 10),
        ("In twenty-five mins", 25),
        ("in 1h30m", 90),
        ("in 1.5 hours", 90),
        ("in two and a half hours", 150),
        ("in three quarters of an hour", 45),
        ("in a couple of days", 2880),
        ("a 20 minute timer", 20),
        ("ping me in 10", 10),
        ("in 5 minutes, run for 20 minutes", 5),
        ("at 5", "03-09 17:00"),
        ("at 9", "03-09 21:00"),
        ("at 9 a.m.", "03-10 09:00"),
        ("at 09:30", "03-10 09:30"),
        ("at 12am", "03-10 00:00"),
        ("at 12:05pm", "03-09 12:05"),
        ("at quarter to 5", "03-09 16:45"),
        ("at half past eleven", "03-09 11:30"),
        ("at 6 in the morning", "03-10 06:00"),
        ("at 1 tonight", "03-10 01:00"),
        ("at midnight", "03-10 00:00"),
        ("tomorrow", "03-10 09:00"),
        ("Tomorrow, tell me to go at 8", "03-10 08:00"),
        ("this evening", "03-09 19:00"),
        ("on Tuesday at 9am", "03-16 09:00"),
        ("on Friday 19 March at 3pm", "03-19 15:00"),
        ("on the 31st", "03-31 09:00"),
        ("2027-04-01 14:00", "04-01 14:00"),
        ("in 2 days at 9am", "03-11 09:00"),
        ("every day, tell me at 7", "0 7 * * *"),
        ("each night at 11", "0 23 * * *"),
        ("every weekday at 7:05am", "5 7 * * 1-5"),
        ("every Monday and Sunday at 7pm", "0 19 * * 1,0"),
        ("weekly at noon", "0 12 * * 2"),
        ("monthly on the 1st", "0 9 1 * *"),
        ("every day except Sunday at 9", "0 9 * * 1,2,3,4,5,6"),
        ("every day at 9 to run, but not on weekends", "0 9 * * 1,2,3,4,5"),
        ("every weekday at 8 except Friday", "0 8 * * 1,2,3,4"),
        ("Monday to Friday at 8am", "0 8 * * 1,2,3,4,5"),
        ("every Friday-Monday at 8am", "0 8 * * 5,6,0,1"),
        ("a week from Friday", "03-19 09:00"),
        ("the day before Friday", "03-11 09:00"),
        ("the day after tomorrow", "03-11 09:00"),
        ("two days before 1 April at 6pm", "03-30 18:00"),
        ("tomorrow at 8 for 20 minutes", "03-10 08:00"),
        ("at 5pm to send the report before Friday", "03-09 17:00"),
        ("at 7pm to water all except the cactus", "03-09 19:00"),
        ("postpone it until tomorrow", "03-10 09:00"),
        ("weekdays at 8am", "0 8 * * 1-5"),
        ("at 5pm, not 4pm", "03-09 17:00"),
        ("every 15 minutes", "*/15 * * * *"),
        ("every 8 hours", "15 2,10,18 * * *"),
    ],
)
def test_a_phrase_names_one_time(text, expected):
    assert read(text) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "buy 2 eggs",
            "call 555 0142",
            "I am at a loss",
            "at 25:00",
            "on 30 February",
            "today at 9am",
            "in 0 minutes",
        ),
        *("in 9999 years", "every other day at 3", "every 3 days", "10 minutes before 3pm", "on 3/4 at 5pm"),
        *(
            "at 15:00 UTC+9",
            "at 3pm EST",
            "at 9am New York time",
            "every day at 9 except holidays",
            "Friday after next",
        ),
        *("every day at 9 until Friday", "every day at 9 to stretch until 3 June", "every day at 9 for a week"),
        *("the first Monday of every month", "Friday next week at 9", "2 hours after 3pm", "in 2 weeks on Friday"),
        *("from Monday to Friday at 8am", "at 9am and 5pm", "every hour except Sunday", "on the 3rd of next month"),
    ],
)
def test_what_cannot_be_kept_exactly_names_no_time(text):
    assert read(text) == []


def test_the_model_chooses_between_readings():
    assert read("in 10 minutes, about the 3pm meeting") == [10, "03-09 15:00"]
    assert read("at 5pm, buy tickets for Friday") == ["03-12 17:00", "03-09 17:00"]


WORDS = """in at every on the a an half quarter to past and of 0 1 7 12 29 31 99 9999 1.5 5:30 23:59 am pm midnight
tonight morning day days week month year hours minutes s tomorrow monday next february 29th 2028 monthly yearly one
except from before friday weekend for"""


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7), st.datetimes(datetime(2020, 1, 1), datetime(2040, 1, 1)))  # noqa: DTZ001
def test_every_time_found_is_a_valid_wake_in_the_future(words, now):
    for when in times.find(" ".join(words), now):
        kind = "after" if when.after else "at" if when.at else "cron"
        Wake.model_validate({"kind": kind, kind: getattr(when, kind)})
        assert not when.at or when.at > now
