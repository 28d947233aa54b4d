"""Telling images and recordings by their first bytes, and how long a recording can be."""

import math
import re
from pathlib import PurePath
from typing import NamedTuple

from cogg.kernel.failures import ConfigError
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
    "audio/mp4": Format("m4a", rb"\x00.{3}ftyp(?:M4[AB] |mp4[12]|iso[m2-6]|dash|3gp)"),
    "audio/webm": Format("webm", rb"\x1a\x45\xdf\xa3"),
}
_IMAGE, _AUDIO, _TEXT = "Convert it to JPEG or PNG.", "Convert it to MP3 or WAV.", "Save its text as UTF-8."
# What people have that senses do not read: how it starts, and what to do.
_UNREAD = {
    "a HEIC image": (rb"\x00.{3}ftyp(?:he[iv].|m[is]f1)", _IMAGE),
    "an AVIF image": (rb"\x00.{3}ftypavi[fs]", _IMAGE),
    "a TIFF or raw image": (rb"II\*\x00|MM\x00\*", _IMAGE),
    "a BMP image": (rb"BM.{4}\x00{4}", _IMAGE),
    "an AAC stream": (rb"\xff[\xf1\xf9]", _AUDIO),
    "an AIFF recording": (rb"FORM\x00.{3}AIF[FC]", _AUDIO),
    "an AMR recording": (rb"#!AMR(?:-WB)?\n", _AUDIO),
    "a CAF recording": (rb"caff\x00", _AUDIO),
    "a QuickTime video": (rb"\x00.{3}ftypqt  ", "Extract its sound as MP3, or a frame as JPEG."),
    "a PDF": (rb"%PDF-\d\.\d", "Attach its text, as from `pdftotext`, or its pages as images."),
    "a ZIP archive or an office document": (rb"PK\x03\x04", _TEXT),
}
_EXTENSIONS = {"jpeg", "heic", "opus", "pdf", *(it.extension for it in FORMATS.values())}
_LEAST_BYTES_A_SECOND = 2000  # 16 kbit/s, as in a voice message


def type_of(data: bytes) -> str | None:
    return next((name for name, it in FORMATS.items() if re.match(it.start, data, re.DOTALL)), None)


def check_unknown(name: str, data: bytes) -> None:
    """Refuse a file that is no known image or recording, if it is plainly not meant as text either."""
    for kind, (start, action) in _UNREAD.items():
        if re.match(start, data, re.DOTALL):
            raise ConfigError("UNKNOWN_FORMAT", f"{name} is {kind}, which cogg cannot read.", action=action)
    if (extension := PurePath(name).suffix[1:].lower()) in _EXTENSIONS:
        found = f"is not the {extension.upper()} file that its name says" if data else "is empty"
        raise ConfigError("UNKNOWN_FORMAT", f"{name} {found}.", action="Check that it was saved or downloaded whole.")


def most_seconds(media: Media) -> int:
    """A WAV file states its rate. Any other is taken to be compressed as hard as speech usually is."""
    stated = media.type == "audio/wav" and re.search(rb"fmt .{12}(.{4})", media.data[:4096], re.DOTALL)
    rate = int.from_bytes(stated[1], "little") if stated else 0
    return math.ceil(len(media.data) / (rate or _LEAST_BYTES_A_SECOND))
