"""Sending files with a message, and looking at the images and recordings that a subject keeps."""

import os
from collections.abc import Sequence
from pathlib import Path

from cogg.api import texts
from cogg.api.arguments import whole_number
from cogg.api.part import Part
from cogg.kernel import inbox, operations
from cogg.kernel.core import Core
from cogg.kernel.failures import ConfigError
from cogg.kernel.perception import views
from cogg.kernel.perception.views import MediaList
from cogg.kernel.seam.media import MAX_FILE_BYTES, MAX_FILES, MAX_MESSAGE_BYTES, Media
from cogg.kernel.seam.present import OccasionKind
from cogg.substrates.senses import formats

_LONGEST_NAME = 200
_KINDS = f"cogg takes UTF-8 text, and these formats: {', '.join(it.extension for it in formats.FORMATS.values())}."


class Perceiving(Part):
    def media(self, limit: int = 20, *, before: int | None = None) -> MediaList:
        """The images and recordings that were sent, newest first; or those before an id."""
        before = 2**53 if before is None else whole_number("before", before)
        return views.listing(self._core, limit=whole_number("limit", limit), before=before)

    def media_file(self, id: int) -> Media:
        """One of those files, byte for byte."""
        return views.content(self._core, whole_number("id", id))


def submit(
    core: Core,
    text: str,
    attach: Sequence[texts.Attached],
    *,
    key: str | None,
    awaited: bool = False,
    self_update: bool = False,
    terms: inbox.Terms = inbox.NO_TERMS,
) -> int:
    """Store a message. It ends with each text file under its name, and with the name of each other file."""
    media: list[Media] = []
    if attach and isinstance(text, str):
        parts = [text] if text.strip() else []
        for name, data in _read(attach):
            if media_type := formats.type_of(data):
                media.append(Media(name, media_type, data))
                parts.append(f"[{media[-1].kind.capitalize()}: {name}]")
            else:
                formats.check_unknown(name, data)
                parts.append(f"[File: {name}]\n{texts.decode(data, name, action=_KINDS)}")
        text = "\n\n".join(parts)
    kind = OccasionKind.EXTERNAL_MESSAGE
    return operations.submit(
        core, kind, text, key=key, awaited=awaited, self_update=self_update, terms=terms, media=media
    )


def _read(attach: Sequence[texts.Attached] | texts.Attached) -> list[texts.Attachment]:
    found, media, size = [], 0, 0
    for file in [attach] if isinstance(attach, str | os.PathLike | texts.Attachment) else attach:
        if isinstance(file, str | os.PathLike):
            file = texts.Attachment(Path(file).name, texts.read_bytes(file, MAX_FILE_BYTES + 1))
        if not (isinstance(file, texts.Attachment) and isinstance(file.name, str) and isinstance(file.data, bytes)):
            raise ConfigError("INVALID_ARGUMENT", "An attachment is a path, or a `cogg.Attachment(name, bytes)`.")
        name, size = _plain(file.name), size + len(file.data)
        media += formats.type_of(file.data) is not None
        if len(file.data) > MAX_FILE_BYTES:
            message = f"{name} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB."
            raise ConfigError("TOO_LARGE", message, action="Compress it, or send it in parts.")
        if media > MAX_FILES or size > MAX_MESSAGE_BYTES:
            message = (
                f"A message can carry {MAX_FILES} images and recordings, and {MAX_MESSAGE_BYTES >> 20} MiB in all."
            )
            raise ConfigError("TOO_MANY_FILES", message, action="Send them in several messages.")
        found.append(texts.Attachment(name, file.data))
    return found


def _plain(name: str) -> str:
    """A name is only ever shown: on one line, and without its folders."""
    last = name.replace("\\", "/").rpartition("/")[2][-_LONGEST_NAME:]
    return "".join(char if char.isprintable() else " " for char in last).strip() or "unnamed"
