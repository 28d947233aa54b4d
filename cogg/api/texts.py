"""Reading the files that people hand over."""

import os
from pathlib import Path
from typing import BinaryIO, NamedTuple

from cogg.kernel.failures import ConfigError, unreadable
from cogg.kernel.inbox import MAX_TEXT


class Attachment(NamedTuple):
    """A file that is already in memory, as from an upload."""

    name: str
    data: bytes


File = str | os.PathLike[str]
Attached = File | Attachment

_MOST_BYTES = 4 * MAX_TEXT


def read(stream: BinaryIO, name: str) -> str:
    return decode(stream.read(_MOST_BYTES + 1), name)


def read_file(path: File) -> str:
    return decode(read_bytes(path, _MOST_BYTES + 1), str(path))


def read_bytes(path: File, most: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(most)
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None


def decode(content: bytes, name: str, *, action: str = "If it is text, save it as UTF-8.") -> str:
    if len(content) > _MOST_BYTES:
        raise ConfigError("TOO_LARGE", f"{name} is longer than the limit of {MAX_TEXT:,} characters.")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise ConfigError("NOT_TEXT", f"{name} is not UTF-8 text (see byte {error.start:,}).", action=action) from None
