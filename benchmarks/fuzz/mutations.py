"""Changes that keep an input's shape. Changing bytes alone seldom gets past a JSON parser or a regular expression."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

AWKWARD: tuple[object, ...] = (
    *(None, True, False, 0, -1, 1, 2, 0.5, 1e308, 2**31, 2**53, 2**63 - 1, -(2**63), 2**64, 10**400),
    *("", " ", "\0", "\ud800", "İ", "ß", "²", "٣", "\u200b", "[erased]", "x" * 201, "x " * 3000, "n0", "m999999999999"),
    *("0002-01-01T00:00+23:59", "8999-12-31T23:59-23:59", "1969-12-31", "0s", "36500d", "0 0 29 2 1", "* * * * *"),
    *([], {}, [[]], [None], {"": {}}, json.loads("[" * 300 + "]" * 300)),
)
_NUMBERS = (
    "0",
    "00",
    "12",
    "13",
    "24",
    "29",
    "31",
    "60",
    "99",
    "0.5",
    "1e9",
    "9999",
    "10000",
    "999999999999",
    "٣",
    "²",
)
_TOKEN = re.compile(r"\w+|\W")


def mutate(data: bytes, seeds: Sequence[bytes], dice: random.Random) -> bytes:
    lines = data.decode(errors="replace").split("\n")
    donor = dice.choice(dice.choice(seeds).decode(errors="replace").split("\n"))
    place = dice.randrange(len(lines))
    try:
        lines[place] = json.dumps(_value(json.loads(lines[place]), donor, dice))
    except (ValueError, RecursionError):
        lines[place] = _words(lines[place], donor, dice)
    return "\n".join(lines).encode()


def sweep(seeds: Sequence[bytes], dice: random.Random) -> Iterator[bytes]:
    """Each awkward value in each place of each seed, in a random order."""
    files = [seed.split(b"\n") for seed in seeds]
    places = [(lines, at, nth) for lines in files for at, line in enumerate(lines) for nth in range(_count(line))]
    cases = [(*place, value) for place in places for value in AWKWARD]
    for lines, at, nth, value in dice.sample(cases, len(cases)):
        holder, key = list(_places(root := [json.loads(lines[at])]))[nth]
        holder[key] = value
        yield b"\n".join([*lines[:at], json.dumps(root[0]).encode(), *lines[at + 1 :]])


def _count(line: bytes) -> int:
    try:
        return len(list(_places([json.loads(line)])))
    except ValueError:
        return 0


def _value(whole: Any, donor: str, dice: random.Random) -> Any:
    """Replace, remove or add one part."""
    holder, key = dice.choice(list(_places(root := [whole])))
    old, roll = holder[key], dice.random()
    if isinstance(old, str) and old.startswith("{") and roll < 0.8:
        holder[key] = json.dumps(_value(json.loads(old), donor, dice))
    elif isinstance(old, str) and roll < 0.3:
        holder[key] = _words(old, donor, dice)
    elif type(old) is int and roll < 0.3:
        holder[key] = old + dice.choice((-1, 1, 1000))
    elif roll < 0.7:
        holder[key] = dice.choice(AWKWARD)
    elif roll < 0.8 and holder is not root:
        del holder[key]
    else:
        other, name = dice.choice(list(_places([json.loads(donor)])))
        holder[name if isinstance(holder, dict) and isinstance(name, str) else key] = other[name]
    return root[0]


def _places(holder: Any, depth: int = 0) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list) and depth < 8:
            yield from _places(holder[key], depth + 1)


def _words(text: str, donor: str, dice: random.Random) -> str:
    ours, theirs = _TOKEN.findall(text), _TOKEN.findall(donor)
    at, start, roll = dice.randint(0, len(ours)), dice.randint(0, len(theirs)), dice.random()
    numbers = [place for place, token in enumerate(ours) if token[0].isdigit()]
    if numbers and roll < 0.3:
        ours[dice.choice(numbers)] = dice.choice(_NUMBERS)
    elif roll < 0.35:  # for patterns that take more than linear time
        ours[at:at] = ours[at : at + dice.randint(1, 4)] * 1000
    else:
        ours[at : at + dice.randint(0, 3)] = theirs[start : start + dice.randint(0, 7)]
    return "".join(ours)
