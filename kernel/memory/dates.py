"""Reading the days that a question names, such as "8 May 2023", "in June" or "last Tuesday"."""

import calendar
import re
from collections.abc import Callable, Collection
from datetime import date, timedelta
from typing import NamedTuple

_MOST = 4
_DAY = timedelta(days=1)


class Days(NamedTuple):
    first: date
    last: date
    yearly: bool = False  # no year was given, so an earlier one may be meant


def _numbered(start: int, *languages: str) -> dict[str, int]:
    return {
        name: number
        for names in languages
        for number, spellings in enumerate(names.split(), start)
        for name in spellings.split("/")
    }


_MONTHS = _numbered(
    1,
    "january february march april may june july august september october november december",
    "jan feb mar apr may jun jul aug sep/sept oct nov dec",
    "января/январе февраля/феврале марта/марте апреля/апреле мая/мае июня/июне июля/июле августа/августе"
    " сентября/сентябре октября/октябре ноября/ноябре декабря/декабре",
)
_WEEKDAYS = _numbered(
    0,
    "monday tuesday wednesday thursday friday saturday sunday",
    "понедельник вторник среду четверг пятницу субботу воскресенье",
)
_COUNTS = _numbered(1, "a/one two three four five six seven eight nine ten eleven twelve")
_DAYS_BACK = _numbered(0, "today/tonight/сегодня/今天/今日 yesterday/вчера/昨天/昨日 позавчера/前天/一昨日")
_SEASONS = _numbered(1, "spring summer autumn/fall winter")
_UNITS = [unit + ending for unit in ("day", "weekend", "week", "month", "year") for ending in ("", "s")]
_PARTS = ("morning", "afternoon", "evening")

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b\.?"
_NTH = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)[0-9]{2})\b"
_THEN_YEAR = rf"(?:,? ?(?:of )?{_YEAR})?"
_UNIT = r"(?P<unit>day|weekend|week|month|year)s?"
_COUNT = rf"(?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)})"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
_PLACED = r"(?P<lead>in|during|since|of|early|late|mid|last|this|в)[ -]"

_NUMBER = frozenset(("0",))  # stands for any digit
_DIGIT = re.compile("[0-9]")
_WORDS = re.compile(r"[a-z]+|[а-я]+|一昨日|[今昨前][天日]")


def find(text: str, today: date) -> tuple[list[Days], str]:
    """The periods that the text names, and the text without them. One without a year is the latest that has begun."""
    rest = text.lower()
    present = _HINTS.intersection(_WORDS.findall(rest)) | (_NUMBER if _DIGIT.search(rest) else frozenset())
    found: list[Days] = []
    for needs, pattern, read in _FORMS if present else ():
        for match in () if present.isdisjoint(needs) else re.finditer(pattern, rest):
            try:
                found += read(match, today)
            except (ValueError, OverflowError):  # no such day
                continue
            rest = f"{rest[: match.start()]}{' ' * len(match[0])}{rest[match.end() :]}"
    return (found[:_MOST], rest) if found else ([], text)


def _month(year: int, month: int, months: int = 1) -> Days:
    """`month` may lie outside 1 to 12, and then counts on into other years."""
    first, after = (divmod(12 * year + month - 1 + step, 12) for step in (0, months))
    return Days(date(first[0], first[1] + 1, 1), date(after[0], after[1] + 1, 1) - _DAY)


def _calendar(match: re.Match[str], today: date) -> list[Days]:
    named = match.groupdict()
    month, day = _MONTHS.get(named["month"]) or int(named["month"]), int(named.get("day") or 0)
    if not 1 <= month <= 12:
        raise ValueError
    begun = (month, day) <= (today.month, today.day) and (named.get("lead"), month) != ("last", today.month)
    year = int(named.get("year") or today.year - (not begun))
    while (month, day) == (2, 29) and not named.get("year") and not calendar.isleap(year):
        year -= 1
    days = Days(date(year, month, day), date(year, month, day)) if named.get("day") else _month(year, month)
    if named.get("lead") == "since":
        return [Days(days.first, today)]
    return [days._replace(yearly=not named.get("year") and named.get("lead") not in ("last", "this"))]


def _either_order(match: re.Match[str], today: date) -> list[Days]:
    """01/02/2024 is read both ways, since nothing says which is meant."""
    one, other, year = int(match["one"]), int(match["other"]), int(match["year"])
    days = {date(year, month, day) for month, day in ((one, other), (other, one)) if month <= 12}
    return [Days(day, day) for day in sorted(days)]


def _year(match: re.Match[str], today: date) -> list[Days]:
    return [_month(int(match["year"]), 1, 12)]


def _season(match: re.Match[str], today: date) -> list[Days]:
    named, month = match.groupdict(), 3 * _SEASONS[match["season"]]
    if named.get("year"):
        return [_month(int(match["year"]), month, 3)]
    seasons = (_month(today.year - back, month, 3) for back in range(3))
    return [next(days for days in seasons if (days.last if named["lead"] == "last" else days.first - _DAY) < today)]


def _back(unit: str, count: int, today: date) -> Days:
    monday = today - timedelta(days=today.weekday(), weeks=count)
    return {
        "day": lambda: Days(today - count * _DAY, today - count * _DAY),
        "weekend": lambda: Days(monday + 5 * _DAY, monday + 6 * _DAY),
        "week": lambda: Days(monday, monday + 6 * _DAY),
        "month": lambda: _month(today.year, today.month - count),
        "year": lambda: _month(today.year - count, 1, 12),
    }[unit]()


def _count(match: re.Match[str]) -> int:
    count = match["count"] or "1"
    return _COUNTS.get(count) or int(count)


def _ago(match: re.Match[str], today: date) -> list[Days]:
    return [_back(match["unit"], _count(match), today)]


def _past(match: re.Match[str], today: date) -> list[Days]:
    length = {"day": 1, "week": 7, "weekend": 7, "month": 31, "year": 366}[match["unit"]]
    return [Days(today - length * _count(match) * _DAY, today)]


def _this_or_last(match: re.Match[str], today: date) -> list[Days]:
    return [_back(match["unit"], int(match["lead"] == "last"), today)]


def _weekday(match: re.Match[str], today: date) -> list[Days]:
    return [_back("day", (today.weekday() - _WEEKDAYS[match["weekday"]]) % 7 or 7, today)]


def _days_back(count: int | None = None) -> Callable[[re.Match[str], date], list[Days]]:
    return lambda match, today: [_back("day", _DAYS_BACK[match[0]] if count is None else count, today)]


# The more exact forms come first, and take their words out of the text. Every tick comes here, so a form is tried
# only if the text has one of the words that it needs.
_FORMS: tuple[tuple[Collection[str], str, Callable[[re.Match[str], date], list[Days]]], ...] = (
    (_NUMBER, r"\b(?P<year>[0-9]{4})[-/.](?P<month>[0-9]{1,2})[-/.](?P<day>[0-9]{1,2})(?![0-9])", _calendar),
    (_NUMBER, rf"\b(?P<one>[0-9]{{1,2}})[-/.](?P<other>[0-9]{{1,2}})[-/.]{_YEAR}", _either_order),
    (_NUMBER, r"(?:(?P<year>[0-9]{4})年)?(?P<month>[0-9]{1,2})月(?:(?P<day>[0-9]{1,2})[日号])?", _calendar),
    (_MONTHS, rf"\b{_NTH} ?(?:of )?{_MONTH}{_THEN_YEAR}", _calendar),
    (_MONTHS, rf"\b{_MONTH} (?:the )?{_NTH}\b{_THEN_YEAR}", _calendar),
    (_MONTHS, rf"\b(?:{_PLACED})?{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (_MONTHS, rf"\b{_PLACED}{_MONTH}", _calendar),
    (_SEASONS, rf"\b{_SEASON},? (?:of )?{_YEAR}", _season),
    (_SEASONS, rf"\b(?P<lead>last|this) {_SEASON}\b", _season),
    (_NUMBER, rf"\b(?:in|during|of|early|late|в) {_YEAR}", _year),
    ({"ago"}, rf"\b{_COUNT} {_UNIT} ago\b", _ago),
    (_UNITS, rf"\b(?:past|last(?= \w+ (?:day|week|month|year)s)) (?:{_COUNT} )?{_UNIT}\b", _past),
    (_UNITS, rf"(?<!the )\b(?P<lead>last|this) {_UNIT}\b", _this_or_last),
    (_WEEKDAYS, rf"\b(?:last|on|this past|в|во|прошл\w+) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _weekday),
    ({"yesterday"}, r"\bday before yesterday\b", _days_back(2)),
    ({"night"}, r"\blast night\b", _days_back(1)),
    (_PARTS, rf"\bthis (?:{'|'.join(_PARTS)})\b", _days_back(0)),
    (_DAYS_BACK, rf"(?<![a-zа-я])(?:{'|'.join(_DAYS_BACK)})(?![a-zа-я])", _days_back()),
)
_HINTS = frozenset(word for needs, _, _ in _FORMS for word in needs)
