"""Reading the text files that people hand over."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from cogg.kernel.failures import ConfigError
from cogg.kernel.inbox import MAX_TEXT

File = str | os.PathLike[str]

_MOST_BYTES = 4 * MAX_TEXT


def read(stream: BinaryIO, name: str) -> str:
    content = stream.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise ConfigError("TOO_LARGE", f"{name} is longer than the limit of {MAX_TEXT:,} characters.")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        message = f"{name} is not UTF-8 text (see byte {error.start:,})."
        raise ConfigError("NOT_TEXT", message, action="If it is text, save it as UTF-8.") from None


def read_file(path: File) -> str:
    try:
        with Path(path).open("rb") as file:
            return read(file, str(path))
    except OSError as error:
        raise ConfigError("FILE_UNREADABLE", f"Cannot read {path}: {error.strerror}.") from None


def with_files(text: str, files: Sequence[File]) -> str:
    """The message, followed by each file under its name."""
    return "\n\n".join([text, *(f"[File: {Path(file).name}]\n{read_file(file)}" for file in files)]) if files else text
