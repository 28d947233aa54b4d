"""Reading a query: the words to look for, and the speakers and the days that it names."""

import re
from datetime import date, datetime, timedelta, tzinfo
from itertools import chain
from typing import NamedTuple

from cogg.kernel import clock
from cogg.kernel.memory import cues, dates, words
from cogg.kernel.store import search
from cogg.kernel.store.database import Tx

LONGEST = 2000

_YEARS = 10
_SENTENCE = re.compile(r"[^.!?\n。！？]+[?？]?")
_NAME_OR_NUMBER = re.compile(r" (?<=[^.!?] )[A-ZА-Я0-9]\w+")


class Query(NamedTuple):
    text: str  # without its dates
    terms: list[str]  # without its dates and its speakers
    names: list[str]  # the terms that name speakers
    speakers: dict[int, float]  # how surely the query is about each
    periods: list[tuple[int, int]]  # from, and until just before
    date_terms: list[str]  # a turn may also name the date in so many words
    asks_when: bool


def read(tx: Tx, text: str, zone: tzinfo, most_terms: int) -> Query:
    """Of a very long text only the beginning and the end are read, which is where people put what they want."""
    if len(text) > LONGEST:
        text = f"{text[: LONGEST // 2]}\n{text[-LONGEST // 2 :]}"
    days, rest = dates.find(text, clock.moment(tx.now, zone).date())
    terms = words.terms(rest)
    date_terms = [term for term in words.terms(text) if term not in terms] if days else []
    named = search.speakers(tx, terms) if terms else []
    names = list(dict.fromkeys(term for term, _ in named))
    # The first one named is usually who the question is about.
    first = {speaker for term, speaker in named if term == names[0]}
    speakers = dict.fromkeys(first, 1.0 if all(speaker in first for _, speaker in named) else 0.5)
    terms = [term for term in terms if term not in names]
    if len(terms) > most_terms:
        terms = _most_telling(terms, text)[:most_terms]
    periods = [_period(tx, each, zone) for each in days if each.first.year > _YEARS and each.last < date.max]
    return Query(rest, terms, names[:2], speakers, periods, date_terms[:3], cues.asks_when(text))


def _most_telling(terms: list[str], text: str) -> list[str]:
    """Without asking the index: first the words of a question, then names and numbers, then long words."""
    asked = set(words.terms("".join([sentence for sentence in _SENTENCE.findall(text) if sentence[-1] in "?？"])))
    marked = set(words.terms("".join(_NAME_OR_NUMBER.findall(text))))
    return sorted(terms, key=lambda term: (term not in asked, term not in marked, -len(term)))


def _period(tx: Tx, days: dates.Days, zone: tzinfo) -> tuple[int, int]:
    """Days without a year are those of the latest year in which anything was said on them."""
    periods = (
        (_midnight(days.first, back, zone), _midnight(days.last + timedelta(days=1), back, zone))
        for back in range(_YEARS if days.yearly else 1)
    )
    latest = next(periods)
    return next((period for period in chain([latest], periods) if search.dated(tx, *period, 1)), latest)


def _midnight(day: date, years_back: int, zone: tzinfo) -> int:
    first = datetime(day.year - years_back, day.month, 1, tzinfo=zone)
    return clock.instant(first + timedelta(days=day.day - 1))
