"""Finding the text to forget, however it was spelt."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable

_SHORT = 6  # characters. A shorter text turns up inside unrelated words, as Ted does in "stated".
_LOOKALIKES = str.maketrans("’‘ʼ`“”‐‑–—ı", "''''\"\"----i")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b]")
_ESCAPED = re.compile(r"(?:\\{1,2}u[0-9a-fA-F]{4})+")  # as many tools write what is not ASCII; JSON may hold JSON


def matcher(needles: Iterable[str]) -> Callable[[str], bool]:
    """Case, accents, spacing and the shape of quotes are ignored, and so are the escapes of stored JSON."""
    forms = {form for needle in needles for form in (needle, json.dumps(needle, ensure_ascii=False)[1:-1])}
    patterns = [_pattern(folded) for form in forms if (folded := _folded(form))]
    if not patterns:
        return lambda _: False
    search = re.compile("|".join(patterns)).search
    capitalised = [form for form in forms if form[0].isupper()]  # which start a word even in catMiso

    def has(text: str) -> bool:
        return bool(search(_folded(text))) or any(form in text for form in capitalised)

    return lambda text: has(text) or ("\\u" in text and has(_ESCAPED.sub(_unescaped, text)))


def _unescaped(escapes: re.Match[str]) -> str:
    return bytes.fromhex(re.sub(r"\\+u", "", escapes[0])).decode("utf-16-be", "replace")


def _pattern(needle: str) -> str:
    if len(needle) >= _SHORT or not (needle[0].isalnum() and needle[0] < "\u0530"):  # Latin, Greek and Cyrillic
        return re.escape(needle)
    inside = r"(?<!\d)" if needle[0].isdigit() else r"(?:(?<![a-z\u00df-\u052f])|(?<=\\[nrt]))"
    return inside + re.escape(needle)


def _folded(text: str) -> str:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return " ".join(text.casefold().translate(_LOOKALIKES).split())
