"""The times that an English message names. A small model picks one of them, and never does the arithmetic."""

import calendar
import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from cogg.kernel.values import MAX_DURATION
from cogg.substrates.dialects.framing import MONTHS, WEEKDAYS

MAX_PHRASES = 4

_ONES = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS: dict[str, float] = {word: n for n, word in enumerate([*_ONES.split(), "eighteen", "nineteen"], 1)}
_NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_ROUGHLY = {"couple": 2, "few": 3, "half": 0.5, "quarter": 0.25, "quarters": 0.25}
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "f": 1_209_600}
_USUAL_HOUR = {"morning": 9, "afternoon": 15, "evening": 19, "night": 21}

_NUMBER = rf"(?:(?:{'|'.join(_TENS.split())})[ -](?:{'|'.join(_ONES.split()[:9])})|{'|'.join(_NUMBERS)})"
_COUNT = (
    rf"(?:(?:[0-9]{{1,4}}(?:\.[0-9]{{1,2}})?|{_NUMBER})(?: and a half)?|half(?: an?)?"
    r"|(?:an? |three )?(?:couple|few|quarters?)(?: of)?(?: an)?|an?(?= ))"
)
_UNIT = r"(?:s(?:ec(?:ond)?s?)?|m(?:in[utes]{0,4})?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:ee)?ks?|fortnights?|months?|years?)"
_LENGTH = rf"({_COUNT})[ -]?(?:more )?({_UNIT})(?![a-z'’])( and a half)?"
_HOUR = rf"(?:[0-9]{{1,2}}|{'|'.join(_ONES.split()[:12])})"
_WEEKDAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?<=on )(?:sat|sun|wed)|mon|tues?|thu(?:rs?)?|fri)"
_MONTH = rf"(?:{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in MONTHS)}|sept)".lower()
_ORDINAL = r"[0-9]{1,2}(?:st|nd|rd|th)"
_DATE = rf"(?:(?:the )?(?:{_ORDINAL}|[0-9]{{1,2}}) (?:of )?{_MONTH}|{_MONTH} (?:the )?(?:{_ORDINAL}|[0-9]{{1,2}}))"
_PART = f"(?:{'|'.join(_USUAL_HOUR)})"
_WEEKDAYS = rf"{_WEEKDAY}s?(?:(?:,? and |, ?| ?& ?){_WEEKDAY}s?)*"
_RANGE = rf"{_WEEKDAY}s?(?: (?:to|through|thru) | ?[-–] ?){_WEEKDAY}s?"
_SHIFT = rf"(?:in )?(the(?= day)|{_COUNT}) (days?|weeks?|fortnights?) (from|after|before) "
_EXCEPT = r"(?:except|excluding|but not|apart from|other than)"

_PIECES = {
    "skip": rf"(?:{_EXCEPT}|but) (?:on |for |at )?(?:{_RANGE}|{_WEEKDAYS}|(?:the )?weekends?)",
    "repeat": rf"(?:every (?:(?:week)?day,? (?:from )?)?|on )?(?<!from )(?<!move )(?<!change ){_RANGE}"
    r"|(?:every|each) ?(?:single )?"
    rf"(?:(?:week ?|work ?)?day|weekend|{_WEEKDAYS}|{_PART}|week|month|year|hour"
    rf"|{_LENGTH}|half hour|other \w+)|(?:dai|night|hour|week|month|year)ly|(?:on )?(?:weekdays|weekends)"
    rf"|on (?={_WEEKDAY}s\b){_WEEKDAYS}",
    "clock": r"(?:(?:at|by|around|for) (?:about |around )?|@ ?)?(?:(?:12 )?(?:noon|midday|midnight)"
    rf"|(?P<offset>half(?: past)?|(?:a )?quarter (?:past|to)|(?:five|ten|twenty(?:[ -]five)?) (?:past|to))?"
    rf"(?(offset) )(?P<hour>{_HOUR})(?:[:.]?(?P<minute>[0-5][0-9])| (?P<spoken>fifteen|thirty|forty[ -]five))?"
    rf"(?: ?o['’]? ?clock)?(?: ?(?P<half>[ap])\.?m\b\.?)?(?![0-9]|[.:/-][0-9]|[ -]?{_UNIT}\b| (?:of )?{_MONTH}\b))",
    "day": rf"(?:on |for )?(?:{_SHIFT})?"
    r"(?:day after tomorrow|tomm?orr?ow|tmrw?|today|next week|(?:this|at the) weekend"
    rf"|[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}|(?:{_WEEKDAY},? )?{_DATE}(?:,? 20[0-9]{{2}})?"
    rf"|(?:(?<=on )|{_WEEKDAY} )the {_ORDINAL}|(?:this |next )?{_WEEKDAY}|[0-9]{{1,2}}/[0-9]{{1,2}})",
    "part": rf"(?:this |in the |at )?{_PART}|tonight",
    "delay": rf"(?:(?:in|after|for) (?:about |around |like |another |exactly )?)?"
    rf"{_LENGTH}(?:,? ?(?:and )?{_LENGTH}){{0,2}}"
    rf"(?: from now| later| before|['’]? time)?|in (?:[0-9]{{1,3}}|{_NUMBER})(?= to\b| about\b|[,.!?]?$)",
}
# Words beside a piece that change what it means, and that nothing here reads.
_LEADING = re.compile(r"\b(?:before|after|from|until|till?|through|between|starting|beginning|ending)(?: on)? $", re.I)
_PUTTING_OFF = re.compile(r"\b(?:postpone|delay|push|snooze|put|wait|move)\b.* (?:until|till?) $", re.I)
_COUNTING = re.compile(rf"\b(?:first|second|third|fourth|last|alternate|following|{_ORDINAL}) {_WEEKDAY}s?$", re.I)
_TRAILING = re.compile(
    rf"[ ,(]*(?:{_EXCEPT}|unless|until|till|starting|beginning|(?:of )?next (?:month|year)|for the next"
    r"|utc|gmt|bst|[ecmp][sd]?t|[cew]es?t|[ijk]st|ae[sd]t|msk|eastern|pacific|(?-i:[A-Z]\w+ ){1,2}time)\b"
    r"| ?\+[0-9]|(?<=day)(?<!today)(?<! day) (?:before|after|week)\b",
    re.IGNORECASE,
)
_JOINING = re.compile(r"[ ,]*(?:and|or|to|[-–&])? *", re.IGNORECASE)
_IN_TASK = re.compile(r"\b(?:to|about|that) \w", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class When:
    phrase: str  # in the message's own words
    spans: tuple[tuple[int, int], ...]  # where those words are
    meaning: str  # how it was understood, for the person to check
    after: timedelta | None = None
    at: datetime | None = None  # on the subject's own clock
    cron: str | None = None
    clocks: tuple[time, ...] = ()  # the times of day that its words can mean, if they name one
    dated: bool = True  # false for a time of day alone


@dataclass(frozen=True, slots=True)
class _Piece:
    kind: str
    match: re.Match[str]

    @property
    def words(self) -> str:
        return self.match[0].lower()

    @property
    def doubtful(self) -> bool:
        """`for 20 minutes` is a time only in a message that names no other."""
        if self.kind == "delay":
            return not re.search(r"^(in|after) | (now|later|time)$", self.words)
        return self.kind == "clock" and not re.search(r"^(at|by|around|@)|:|[ap]\.?m\b|clock|noon|mid|past", self.words)


def find(text: str, now: datetime) -> list[When]:
    """Each coming time that the text can be read to name. What cannot be kept exactly is left out."""
    now = now.replace(tzinfo=None)
    found: dict[str, When] = {}
    for pieces in itertools.islice(_readings(_unqualified(_pieces(text))), 4 * MAX_PHRASES):
        with contextlib.suppress(ValueError):  # 31 February, 25 o'clock, every other week, a time that has passed
            pieces = sorted(pieces, key=lambda piece: piece.match.start())
            phrase = " ".join(piece.match[0] for piece in pieces)
            spans = tuple(piece.match.span() for piece in pieces)
            kinds = {piece.kind: piece for piece in pieces}
            match _resolve(kinds, now):
                case timedelta() as after:
                    found[phrase] = When(phrase, spans, f"in {_spell(after)}", after=after)
                case datetime() as at:
                    dated = bool(kinds.keys() - {"clock", "part"} or re.search("this|tonight", phrase.lower()))
                    clocks = tuple(_times_of_day(kinds)) if kinds.keys() & {"clock", "part"} else ()
                    found[phrase] = When(phrase, spans, describe(at, now), at=at, clocks=clocks, dated=dated)
                case (str(cron), str(meaning)):
                    found[phrase] = When(phrase, spans, meaning, cron=cron)
    return list(found.values())[:MAX_PHRASES]


def moved(when: When, due: datetime, cron: str | None, now: datetime) -> When | None:
    """A wake's new time, with whatever the words leave unsaid kept from its old one. None if that cannot be kept."""
    due, now = due.replace(tzinfo=None), now.replace(tzinfo=None)
    if not when.at or (when.dated and when.clocks):
        return when
    if when.dated:
        moments = [datetime.combine(when.at.date(), due.time())]
    else:
        # "10:30" is the one nearer the old time, but a time in the day is not moved into the small hours.
        day = due.date() + timedelta(days=when.clocks == (time(0),) and due.hour > 4)
        moments = [datetime.combine(day, clock) for clock in when.clocks]
        moments.sort(key=lambda moment: (moment.hour < 6 and due.hour >= 8, abs(moment - due)))
    if cron and not when.dated:
        if not (days := re.fullmatch(r"[0-9]+ [0-9]+ (.+)", cron)):
            return None
        cron = f"{moments[0].minute} {moments[0].hour} {days[1]}"
        return replace(when, at=None, cron=cron, meaning=f"at {moments[0]:%H:%M}, repeating on the same days")
    at = next((moment for moment in moments if moment > now), when.at)
    return replace(when, at=at, meaning=describe(at, now))


def describe(at: datetime, now: datetime) -> str:
    days = (at.date() - now.date()).days
    day = {0: "today", 1: "tomorrow"}.get(days, f"on {WEEKDAYS[at.weekday()]} {at.day} {MONTHS[at.month - 1]}")
    return f"{day}{f' {at.year}' if days > 300 else ''} at {at:%H:%M}"


def _pieces(text: str) -> list[_Piece]:
    """Of two pieces that overlap, the earlier stands, and then the longer."""
    every = [
        _Piece(kind, match)
        for kind, pattern in _PIECES.items()
        for match in re.finditer(rf"(?<![\w£$€:])(?:{pattern})(?!\w)", text, re.IGNORECASE | re.ASCII)
    ]
    pieces: list[_Piece] = []
    for piece in sorted(every, key=lambda piece: (piece.match.start(), -piece.match.end())):
        previous = pieces[-1] if pieces else None
        bare = piece.kind == "clock" and piece.doubtful and not piece.words.startswith("for ")
        bare = bare and not (previous and previous.kind != "clock" and _adjacent(previous, piece))
        if not bare and (not previous or previous.match.end() <= piece.match.start()):
            pieces.append(piece)
    return pieces


def _adjacent(first: _Piece, second: _Piece) -> bool:
    return not first.match.string[first.match.end() : second.match.start()].strip(" ,")


def _unqualified(pieces: list[_Piece]) -> list[_Piece]:
    """No pieces, if they would give only part of the time. The task's own ("to pay before Friday") is dropped."""
    repeats = any(piece.kind == "repeat" for piece in pieces)
    skips = [piece for piece in pieces if piece.kind == "skip"]
    kept: list[_Piece] = []
    for previous, piece in zip([None, *pieces], pieces, strict=False):
        text, (start, end) = piece.match.string, piece.match.span()
        gap = text[previous.match.end() if previous else 0 : start]
        lasting = repeats and re.match(r"for .*(?:day|week|fortnight|month|year)s?$", piece.words)
        doubled = previous and previous.kind == piece.kind and _JOINING.fullmatch(gap)
        unread = _TRAILING.match(text, end) and not any(
            _adjacent(piece, skip) for skip in skips if skip.match.end() > end
        )
        if (lasting and piece.kind == "delay") or doubled or unread or piece.words.endswith(" before"):
            return []
        led = _LEADING.search(gap) and not _PUTTING_OFF.search(gap) and not re.match("(?:at|in|every) ", piece.words)
        if led or _COUNTING.search(gap + piece.words) or (repeats and re.search(rf"\b(?:not|{_EXCEPT}) $", gap, re.I)):
            if not (kept and _IN_TASK.search(gap)) or (repeats and piece.kind != "clock"):
                return []
        elif not (kept and gap.strip(" ,").lower() == "not"):  # "at 9, not 8am"
            kept.append(piece)
    return kept


def _readings(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    """Days that are left out are left out of every reading, wherever they stand."""
    skips = [piece for piece in pieces if piece.kind == "skip"]
    if len(skips) <= 1:
        yield from (run + skips for run in _runs([piece for piece in pieces if piece.kind != "skip"]))


def _runs(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    """Pieces that stand side by side are one time. One that lacks a day or a clock takes it from another."""
    runs: list[list[_Piece]] = []
    for piece in pieces:
        if runs and _adjacent(runs[-1][-1], piece) and all(piece.kind != other.kind for other in runs[-1]):
            runs[-1].append(piece)
        else:
            runs.append([piece])
    runs = [run for run in runs if len(run) > 1 or run[0].words not in _USUAL_HOUR]
    runs = [run for run in runs if not all(piece.doubtful for piece in run)] or runs
    kinds = [{piece.kind for piece in run} for run in runs]
    days = [run for run, has in zip(runs, kinds, strict=True) if not has & {"clock", "delay"}]
    for run, has in zip(runs, kinds, strict=True):
        if "clock" in has and not has & {"day", "repeat", "delay"} and days:
            # "At 5pm remind me to buy tickets for Friday": a day that comes later may be no part of the time.
            day = days[0]
            yield day + run
            if day[0].kind == "day" and day[0].match.start() > run[0].match.start():
                yield run
        elif has & {"clock", "delay"} or not any("clock" in other for other in kinds):
            yield run


def _resolve(pieces: dict[str, _Piece], now: datetime) -> timedelta | datetime | tuple[str, str]:
    words = " ".join(piece.words for kind, piece in pieces.items() if kind != "clock")
    clocks, named = _times_of_day(pieces), pieces["day"].words if "day" in pieces else ""
    if "skip" in pieces:
        return _skipping(pieces, clocks[0], now)
    if "repeat" in pieces:
        return _repeat(pieces["repeat"].words, named, clocks[0], now)
    if "delay" in pieces:
        delay = _delay(pieces["delay"].words, now)
        if len(pieces) > 1 and pieces["delay"].words.startswith("for ") and delay < timedelta(days=1):
            return _resolve(
                {kind: piece for kind, piece in pieces.items() if kind != "delay"}, now
            )  # how long it lasts
        if named not in ("", "today"):  # "in 2 weeks on Friday"
            raise ValueError(words)
        if len(pieces) == 1 or delay < timedelta(days=1):
            return delay
        days = [(now + delay).date()]
    elif "day" in pieces:
        days = _days(named, now.date())
    else:
        days = [now.date(), now.date() + timedelta(days=1)]
    if ("night" in words.replace("fortnight", "") and clocks[0].hour < 5) or (
        "clock" in pieces and "midnight" in pieces["clock"].words
    ):
        days = [day + timedelta(days=1) for day in days]
    # With no day, "at 5" is the next 5 o'clock. On another day it is the likelier of the two.
    moments = (datetime.combine(day, clock) for day in days for clock in clocks[: 2 if day == now.date() else 1])
    return min(moment for moment in moments if moment > now)


def _times_of_day(pieces: dict[str, _Piece]) -> list[time]:
    words = " ".join(piece.words for kind, piece in pieces.items() if kind != "clock")
    part = next((part for part in _USUAL_HOUR if part in words.replace("fortnight", "")), None)
    return _clocks(pieces["clock"], part) if "clock" in pieces else [time(_USUAL_HOUR[part or "morning"])]


def _number(words: str) -> float:
    whole, half, _ = words.partition(" and a half")
    parts = re.findall(r"[a-z]+|[0-9.]+", whole)
    count = sum(float(part) if part[0].isdigit() else _NUMBERS.get(part, 0) for part in parts)
    if not count and not whole[0].isdigit():
        count = 1
    return count * next((_ROUGHLY[part] for part in parts if part in _ROUGHLY), 1) + 0.5 * bool(half)


def _delay(words: str, now: datetime) -> timedelta:
    delay = timedelta()
    for count, unit, half in re.findall(_LENGTH, words) or [(words.removeprefix("in "), "m", "")]:
        amount = _number(count) + 0.5 * bool(half)
        if unit.startswith(("month", "year")):
            months, fraction = divmod(amount * (12 if unit[0] == "y" else 1), 1)
            year, month = divmod(now.year * 12 + now.month - 1 + int(months), 12)
            day = min(now.day, calendar.monthrange(year, month + 1)[1])
            delay += now.replace(year=year, month=month + 1, day=day) - now + timedelta(days=round(30 * fraction))
        else:
            delay += timedelta(seconds=round(amount * _SECONDS[unit[0]]))
    if not timedelta() < delay <= MAX_DURATION:
        raise ValueError(words)
    return delay


def _spell(delay: timedelta) -> str:
    left, parts = int(delay.total_seconds()), []
    for unit in ("day", "hour", "minute", "second"):
        count, left = divmod(left, _SECONDS[unit[0]])
        if count:
            parts.append(f"{count} {unit}{'s' * (count > 1)}")
    return " ".join(parts)


def _clocks(piece: _Piece, part: str | None) -> list[time]:
    """The times of day that it can mean, likeliest first."""
    said = {name: value.lower() for name, value in piece.match.groupdict("").items()}
    if not said["hour"]:
        return [time(0 if "midnight" in piece.words else 12)]
    hour = int(_number(said["hour"]))
    minute = int(said["minute"] or (said["spoken"] and _number(said["spoken"])) or 0)
    if offset := said["offset"]:
        minute = int(_number(offset) * (60 if _number(offset) < 1 else 1)) * (-1 if offset.endswith("to") else 1)
    if hour > 12 or (said["hour"].startswith("0") and not said["half"]):
        hours = [time(hour).hour]
    elif said["half"] or part:
        late = said["half"] == "p" if said["half"] else part != "morning" and not (part == "night" and hour % 12 < 5)
        hours = [hour % 12 + 12 * late]
    else:
        hours = [hour, (hour + 12) % 24] if hour > 6 else [hour + 12, hour]
    return [time(*divmod((hour * 60 + minute) % 1440, 60)) for hour in hours]


def _weekdays(words: str) -> list[int]:
    if span := re.search(_RANGE, words):
        first, last = (_weekdays(name)[0] for name in re.findall(r"\b(?:mon|tue|wed|thu|fri|sat|sun)", span[0]))
        return [(first + step) % 7 for step in range((last - first) % 7 + 1)]
    return [number for number, name in enumerate(WEEKDAYS) if re.search(rf"{name[:3].lower()}(?!th)", words)]


def _days(words: str, today: date) -> list[date]:
    """The dates that it can mean. The first on which the time has not passed is taken."""
    if "/" in words:  # 3/4 is in March for some people and in April for others
        raise ValueError(words)
    if shift := re.search(_SHIFT, words):
        length = _number(shift[1]) * _SECONDS[shift[2][0]] * (-1 if shift[3] == "before" else 1)
        return [day + timedelta(seconds=length) for day in _days(words[shift.end() :], today)]
    numbers = [int(number) for number in re.findall(r"[0-9]+", words)]
    if len(numbers) == 3:
        return [date(*numbers)]
    if numbers:
        named = [number for number, name in enumerate(MONTHS, 1) if name[:3].lower() in words]
        years = numbers[1:] or [today.year, today.year + 1]
        months = [(year, month) for year in years for month in named or range(1, 13)]
        return [date(*month, numbers[0]) for month in months if numbers[0] <= calendar.monthrange(*month)[1]]
    if weekdays := [5] if "weekend" in words else _weekdays(words):
        ahead = (weekdays[0] - today.weekday()) % 7
        return [today + timedelta(days=days) for days in (ahead, ahead + 7) if days or "next" not in words]
    return [today + timedelta(days=7 if "week" in words else 2 if "after" in words else "today" not in words)]


def _repeat(words: str, day: str, clock: time, now: datetime) -> tuple[str, str]:
    """A cron expression, and what it means."""
    if "other" in words:
        raise ValueError(words)
    if "hour" in words or re.search(_LENGTH, words.partition(" ")[2]):
        step = _delay(words.partition(" ")[2] if re.search(_LENGTH, words) else "1h", now)
        minutes, seconds = divmod(int(step.total_seconds()), 60)
        if not seconds and minutes < 60 and not 60 % minutes:
            return f"*/{minutes} * * * *", f"every {_spell(step)}"
        if seconds or minutes % 60 or 1440 % minutes:
            raise ValueError(words)
        hours = ",".join(map(str, range(now.hour % (minutes // 60), 24, minutes // 60)))
        return f"{now.minute} {'*' if minutes == 60 else hours} * * *", f"every {_spell(step).removeprefix('1 ')}"
    start, at = f"{clock.minute} {clock.hour}", f"at {clock:%H:%M}"
    first = min(date for date in _days(day or "today", now.date()) if date >= now.date())
    if "month" in words:
        return f"{start} {first.day} * *", f"on day {first.day} of every month {at}"
    if "year" in words:
        return f"{start} {first.day} {first.month} *", f"every {first.day} {MONTHS[first.month - 1]} {at}"
    if re.search("(week|work) ?day", words):
        return f"{start} * * 1-5", f"every weekday {at}"
    weekdays = [5, 6] if "weekend" in words else _weekdays(f"{words} {day}") or [first.weekday()] * ("week" in words)
    return _weekly(weekdays, clock)


def _skipping(pieces: dict[str, _Piece], clock: time, now: datetime) -> tuple[str, str]:
    """Days can be left out of a daily repeat, or of one on weekdays."""
    cron, _ = _repeat(pieces["repeat"].words, "", clock, now) if "repeat" in pieces else ("", "")
    start, skip = f"{clock.minute} {clock.hour} * *", pieces["skip"].words
    count = {f"{start} *": 7, f"{start} 1-5": 5}.get(cron, 0)
    if not (left := [day for day in range(count) if day not in ([5, 6] if "weekend" in skip else _weekdays(skip))]):
        raise ValueError(skip)
    return _weekly(left, clock)


def _weekly(weekdays: list[int], clock: time) -> tuple[str, str]:
    numbers = ",".join(str((weekday + 1) % 7) for weekday in weekdays)
    names = " and ".join(WEEKDAYS[weekday] for weekday in weekdays).replace(" and ", ", ", max(len(weekdays) - 2, 0))
    return f"{clock.minute} {clock.hour} * * {numbers or '*'}", f"every {names or 'day'} at {clock:%H:%M}"
