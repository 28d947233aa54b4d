"""Telling images and recordings by their first bytes, and how long a recording can be."""

import math
import re
from typing import NamedTuple

from cogg.kernel.seam.media import Media


class Format(NamedTuple):
    extension: str
    start: bytes  # a pattern; each needs a byte that no text has, or is too long to begin one by chance


FORMATS = {
    "image/png": Format("png", rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": Format("jpg", rb"\xff\xd8\xff"),
    "image/gif": Format("gif", rb"GIF8[79]a.{0,2000}?\x00"),
    "image/webp": Format("webp", rb"RIFF.{4}WEBPVP8"),
    "audio/wav": Format("wav", rb"RIFF.{4}WAVE"),
    "audio/flac": Format("flac", rb"fLaC[\x00\x80]"),
    "audio/ogg": Format("ogg", rb"OggS\x00"),
    "audio/mpeg": Format("mp3", rb"ID3[\x02-\x04]\x00|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]"),
    "audio/mp4": Format("m4a", rb"\x00.{3}ftyp(?:M4A |mp4[12]|iso[m2-6]|dash|3gp)"),
    "audio/webm": Format("webm", rb"\x1a\x45\xdf\xa3"),
}
_LEAST_BYTES_A_SECOND = 2000  # 16 kbit/s, as in a voice message


def type_of(data: bytes) -> str | None:
    return next((name for name, it in FORMATS.items() if re.match(it.start, data, re.DOTALL)), None)


def most_seconds(media: Media) -> int:
    """A WAV file states its rate. Any other is taken to be compressed as hard as speech usually is."""
    stated = media.type == "audio/wav" and re.search(rb"fmt .{12}(.{4})", media.data[:4096], re.DOTALL)
    rate = int.from_bytes(stated[1], "little") if stated else 0
    return math.ceil(len(media.data) / (rate or _LEAST_BYTES_A_SECOND))
