"""Reading what is imported: rows, JSON Lines, and the conversations.json of a ChatGPT export."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, tzinfo
from email.utils import parsedate_to_datetime
from io import BufferedReader
from typing import Any

from cogg.kernel import clock, strict_json
from cogg.kernel.failures import ConfigError
from cogg.kernel.inbox import MAX_TEXT
from cogg.kernel.memory.importing import Said
from cogg.kernel.values import storable

FIELDS = ("id", "at", "speaker", "text")
MAX_NAME = 512
CHUNK = 2**18

_LONGEST_LINE = 8 * MAX_TEXT
_LONGEST_ENTRY = 100_000_000
_DECODER = json.JSONDecoder()
_VISIBLE = re.compile(r"\S")
_EARLIEST, _LATEST = -(2**45), 2**47  # about the years 850 and 6400
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_RFC_2822 = re.compile(r"(?:\w{3}, )?\d\d? [A-Za-z]{3} \d{4} \d\d:\d\d(?::\d\d)?(?: (?:[+-]\d{4}|GMT|UTC?))?")
_MACHINERY = ("system", "developer", "tool")
_AGAIN = "Correct it and import again. No turn is stored twice."

Placed = tuple[str, object]  # where a row is, and the row


def checked(rows: Iterable[Placed], zone: tzinfo) -> Iterator[Said]:
    for where, row in rows:
        try:
            yield _said(row, zone)
        except ValueError as error:
            raise _invalid(where, error) from None


def read(file: BufferedReader, name: str) -> Iterator[Placed]:
    """The rows of a file, as a stream. One that opens with `[` is a list of conversations, or of rows."""
    if file.peek(3).startswith(codecs.BOM_UTF8):
        file.read(3)
    opening = file.peek(4)
    if opening.startswith(b"PK\x03\x04"):
        raise ConfigError(
            "INVALID_IMPORT", f"{name} is a ZIP file.", action="Unpack it, and import conversations.json."
        )
    if b"\0" in opening[:4]:
        raise ConfigError("NOT_TEXT", f"{name} is not UTF-8 text.", action="If it is text, save it as UTF-8.")
    return _listed(file, name) if opening.lstrip().startswith(b"[") else _lines(file, name)


def _lines(file: BufferedReader, name: str) -> Iterator[Placed]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE + 1), b""), 1):
        where = f"{name}, line {number:,}"
        if len(line) > _LONGEST_LINE:
            raise _invalid(where, f"it is longer than {_LONGEST_LINE:,} bytes")
        try:
            # Files that were joined keep a byte order mark where each began.
            if text := line.decode().lstrip("\ufeff").strip():
                yield where, strict_json.loads(text)
        except UnicodeDecodeError:
            raise _invalid(where, "it is not UTF-8 text") from None
        except ValueError as error:
            problem = getattr(error, "msg", error)
            raise _invalid(where, f"it is not one JSON object on one line ({problem})") from None


def _listed(file: BufferedReader, name: str) -> Iterator[Placed]:
    done = 0
    try:
        for entry, source in _Array(file):
            if isinstance(entry, dict) and "mapping" in entry:
                yield from _conversation(entry, f"{name}, conversation {done + 1:,}")
            else:
                yield f"{name}, entry {done + 1:,}", strict_json.loads(source)
            done += 1
    except UnicodeDecodeError:
        raise _invalid(name, "it is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        problem = "it is nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
        raise _invalid(f"{name}, entry {done + 1:,}", f"the JSON is cut short or malformed ({problem})") from None


class _Array:
    """The entries of a JSON array with the text of each, holding little more than one of them in memory."""

    def __init__(self, file: BufferedReader) -> None:
        self._file = file
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._text, self._at = "", 0

    def __iter__(self) -> Iterator[tuple[object, str]]:
        self._expect("[")
        if self._next() != "]":
            yield self._entry()
        while self._expect(",]") == ",":
            yield self._entry()
        if self._next():
            raise ValueError("there is more after the end of the list")

    def _entry(self) -> tuple[object, str]:
        self._next()
        while True:
            try:
                entry, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError:
                if not self._read_more():
                    raise
            else:
                start, self._at = self._at, end
                return entry, self._text[start:end]

    def _expect(self, marks: str) -> str:
        mark = self._next()
        if not mark or mark not in marks:
            raise ValueError(f"expecting {' or '.join(marks)}")
        self._at += 1
        return mark

    def _next(self) -> str:
        """Skip white space, and return the character after it, if any."""
        while not (found := _VISIBLE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = found.start()
        return found[0]

    def _read_more(self) -> bool:
        left = len(self._text) - self._at
        if left >= _LONGEST_ENTRY:
            raise ValueError(f"no entry ends within {_LONGEST_ENTRY:,} characters")
        chunk = self._file.read(min(max(left, CHUNK), _LONGEST_ENTRY - left))
        self._text, self._at = self._text[self._at :] + self._decoder.decode(chunk, final=not chunk), 0
        strict_json.check_size(self._text)
        return bool(chunk)


def _conversation(conversation: dict[str, Any], where: str) -> list[Placed]:
    """What a person and the assistant said to each other, in the branch that was last shown."""
    rows: list[Placed] = []
    try:
        at = conversation.get("create_time")
        for key, message in _branch(conversation):
            at, role = message.get("create_time") or at, message["author"]["role"]
            hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
            if role not in _MACHINERY and message.get("recipient") in ("all", None) and not hidden:
                # A part that is not text is a picture or a recording, which may have a transcript.
                parts = (it.get("text") if isinstance(it, dict) else it for it in message["content"].get("parts") or ())
                text = _UNSTORABLE.sub("\ufffd", "\n".join(filter(None, parts)))
                rows.append((f"{where}, message {key:.40}", {"id": key, "at": at, "speaker": role, "text": text}))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise _invalid(where, "it is not laid out as in a ChatGPT export") from None
    return rows


def _branch(conversation: dict[str, Any]) -> list[tuple[str, Any]]:
    nodes, path = conversation["mapping"], {}
    leaves = (key for key, node in reversed(nodes.items()) if not node.get("children"))
    key = conversation.get("current_node") or next(leaves, None)
    while key is not None:
        if key in path:
            raise ValueError
        path[key] = nodes[key].get("message")
        key = nodes[key].get("parent")
    return [(key, message) for key, message in reversed(path.items()) if message]


def _said(row: object, zone: tzinfo) -> Said:
    if not isinstance(row, dict | Mapping):
        raise ValueError("a turn is an object with id, at, speaker and text")
    try:
        source, at, speaker, text = row["id"], row["at"], row["speaker"], row["text"]
    except KeyError:
        raise ValueError(f"it has no {' or '.join(f'`{name}`' for name in FIELDS if name not in row)}") from None
    source = _text("id", str(source) if type(source) is int else source, MAX_NAME)
    if not source:
        raise ValueError("`id` is empty")
    speaker = None if speaker is None else _text("speaker", speaker, MAX_NAME).strip()
    return Said(source, _instant(at, zone), speaker or None, "" if text is None else _text("text", text, MAX_TEXT))


def _text(field: str, value: object, most: int) -> str:
    if not isinstance(value, str):
        raise ValueError(f"`{field}` must be a string")
    if len(value) > most:
        raise ValueError(f"`{field}` has {len(value):,} characters, and the limit is {most:,}")
    return storable(value)


def _instant(value: object, zone: tzinfo) -> int:
    """A time without an offset is on the subject's own clock. A spelling with two readings is refused."""
    try:
        if isinstance(value, int | float):
            # Seconds or milliseconds since 1970. Anything smaller is more likely a year, a date or a count.
            if 1e8 <= value < 1e10 or 1e11 <= value < 1e13:
                return round(value * 1000 if value < 1e10 else value)
        elif isinstance(value, str | datetime):
            moment = _moment(value.strip()) if isinstance(value, str) else value
            at = clock.local_instant(moment, zone)
            if _EARLIEST < at < _LATEST:
                return at
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"`at` is {value!r:.40}, which is not a time such as 2024-03-01T09:30:00Z")


def _moment(text: str) -> datetime:
    if _RFC_2822.fullmatch(text):
        return parsedate_to_datetime(text.replace(" -0000", " +0000"))
    return datetime.fromisoformat(text.upper().replace("/", "-").replace(" UTC", "Z"))


def _invalid(where: str, problem: object) -> ConfigError:
    return ConfigError("INVALID_IMPORT", f"{where}: {problem}.", action=_AGAIN)
