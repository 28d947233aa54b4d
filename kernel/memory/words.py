"""The terms that a text is indexed and searched by, in any script."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import Stemmer  # type: ignore[import-not-found]

from cogg.kernel.memory import lexicon

LONGEST = 40

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA = "\u3041-\u3096"
_HANGUL = "\uac00-\ud7a3"
_OTHER_UNSPACED = "\u30a1-\u30fa\u30fc\u0e01-\u0eff\u1000-\u1049\u1780-\u17d3"  # katakana, Thai, Lao, Burmese, Khmer
_UNSPACED = _HAN + _HIRAGANA + _HANGUL + _OTHER_UNSPACED
_MARKS = "\u0900-\u0963\u0966-\u0dff"  # Indic vowel signs, which `\w` leaves out

_ASCII_WORD = re.compile(r"[a-z0-9]+(?:'[a-z]+)?")
# These take long to compile, so that is left to the first text that needs them.
_WORD = rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+(?:'[^\W_{_UNSPACED}]+)?"
_RUN = f"([{_HAN}]+)|([{_HIRAGANA}]+)|([{_HANGUL}]+)|([{_OTHER_UNSPACED}]+)"
_GRAMMAR = "|".join([*lexicon.STOP_KANA, *lexicon.STOP_CHARACTERS, f"(?<![{_HIRAGANA}])[{lexicon.PARTICLES}]"])
# Accents, Hebrew and Arabic vowel points, and characters that are never seen.
_OPTIONAL = "[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u00ad\u200c\u200d\u2060]"
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ё": "е"})
_CLITICS = frozenset(("s", "d", "m", "ll", "re", "ve"))
# With a capital it is a name, unless it opens a question or a clause such as "Will do".
_WILL = re.compile(
    r"Will(?<!\wWill)\b(?! (?:I|you|he|she|it|we|they|there|do|be)\b)(?:(?<=[\w,] Will)|(?! [^.!?\n]{0,200}\?))"
)
_LANGUAGES = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi", "TAMIL": "tamil"}

_stemming = threading.Lock()  # a stemmer keeps state


def terms(text: str) -> list[str]:
    """The text's distinct words that carry meaning, in the form that the index keeps."""
    if "Will" in text:
        text = _WILL.sub("Wills", text)  # which is no stop word, and has the same stem
    if text.isascii():
        found = _ASCII_WORD.findall(text.lower())
    else:
        found = re.findall(
            _WORD, re.sub(_OPTIONAL, "", unicodedata.normalize("NFKC", text).casefold()).replace("’", "'")
        )
    return list(dict.fromkeys(chain.from_iterable(map(_terms_of, found))))


@lru_cache(maxsize=2**15)
def _terms_of(word: str) -> tuple[str, ...]:
    if not word.isascii() and re.match(_RUN, word):
        return tuple(term for run in re.finditer(_RUN, re.sub(_GRAMMAR, " ", word)) for term in _pieces(run))
    head, _, tail = word.partition("'")
    if tail == "t":
        return ()
    if tail in _CLITICS:
        return _terms_of(head)
    if tail and len(head) <= 2:
        return _terms_of(tail)
    if tail:  # the word is on either side (all'aeroporto, Ankara'ya), or on both (Hawai'i)
        return _terms_of(head) + _terms_of(tail if len(tail) > 2 else head + tail)
    word = word[:LONGEST].translate(_PLAIN)
    language = "english" if word.isascii() else _LANGUAGES.get(unicodedata.name(word[0], "").partition(" ")[0])
    if language != "russian":  # whose stemmer needs й
        word = _without_accents(word)
    if word in lexicon.STOP_WORDS:
        return ()
    with _stemming:
        stem = _stemmer(language or "english").stemWord(lexicon.IRREGULAR.get(word, word))
    return (stem or word,)


def _pieces(run: re.Match[str]) -> list[str]:
    """Where no spaces show the words, each pair of characters is a term, and so is what can be a word alone."""
    text = run[0]
    pairs = [text[start : start + 2] for start in range(len(text) - 1)]
    han, _, hangul, _ = run.groups()
    return [*pairs, *(text if han else text[:1] if hangul else "")]


def _without_accents(word: str) -> str:
    return word if word.isascii() else re.sub(_OPTIONAL, "", unicodedata.normalize("NFD", word)).translate(_PLAIN)


@cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(language, 0)
