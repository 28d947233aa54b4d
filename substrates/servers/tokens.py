"""Counting a prompt's tokens without the server's tokenizer: a high estimate, and a floor."""

import math
import re
import string
from collections.abc import Iterable

from cogg.substrates.dialects.base import Message

TOKENS_A_MESSAGE = 6  # a chat template's role marks
TOKENS_A_PROMPT = 40  # its opening words, such as the date
SMALLEST_WINDOW = 512

_SMALL_LETTERS = string.ascii_lowercase.encode()
_ASCII = bytes(range(128))
# Tokenizers split words, groups of digits and runs of marks apart before they merge anything. A single mark may join
# the word after it, and scripts without spaces reach about three characters a token.
_PIECE = re.compile(
    r"[\u0e00-\u0eff\u3040-\u9fff]{1,3}|[^\W\d_\u0e00-\u0eff\u3040-\u9fff]+|\d{1,3}|[!-/:-@\[-`{-~]{2,}"
)
_MARKED_WORD = re.compile(r"[\u0300-\u036f\u0590-\u0dff\u1000-\u109f\u1780-\u17ff]\S*")


def estimate(text: str) -> int:
    """More than common tokenizers give for real text in any script: about 1.5 times the count for English."""
    data = text.encode(errors="replace")
    small_letters = len(data) - len(data.translate(None, _SMALL_LETTERS))
    spaces = data.count(b" ")
    wide = len(data.translate(None, _ASCII))  # the bytes of everything outside ASCII
    others = len(data) - small_letters - spaces - wide  # capitals, digits and marks, which often stand alone
    return math.ceil(0.34 * small_letters + 0.2 * spaces + 0.75 * wide + others)


def estimate_prompt(messages: Iterable[Message]) -> int:
    return TOKENS_A_PROMPT + sum(TOKENS_A_MESSAGE + estimate(message.content) for message in messages)


def at_least(messages: Iterable[Message]) -> int:
    # Where vowels are combining marks, `\w` would split one word into many.
    return sum(len(_PIECE.findall(_MARKED_WORD.sub("a", message.content))) for message in messages)


def was_cut(messages: Iterable[Message], reported: int) -> bool:
    """Whether a server that reports this many prompt tokens, cached ones included, cannot have read them all."""
    least = at_least(messages)
    return least > SMALLEST_WINDOW and 0 < reported < 0.85 * least
