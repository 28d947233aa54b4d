"""Counting a prompt's tokens without the server's tokenizer: a high estimate, and a floor."""

import math
import re
import string
from collections.abc import Sequence

from cogg.substrates.dialects.base import Message

TOKENS_A_MESSAGE = 6  # a chat template's role marks
TOKENS_A_PROMPT = 40  # its opening words, such as the date
SMALLEST_WINDOW = 512

_SMALL_LETTERS = string.ascii_lowercase.encode()
_ASCII = bytes(range(128))
# Tokenizers split words, groups of digits and runs of marks apart before they merge anything. A single mark may join
# the word after it, and scripts without spaces reach about three characters a token.
_PIECE = re.compile(r"[\u3040-\u9fff]{1,3}|[^\W\d_\u3040-\u9fff]{1,16}|\d{1,3}|[!-/:-@\[-`{-~]{2,}")
_MARKED_WORD = re.compile(r"[\u0300-\u036f\u0590-\u109f\u1780-\u17ff]\S{0,15}")


def estimate(text: str) -> int:
    """About what a tokenizer that suits the text badly gives, in any script: 1.7 times the count for English."""
    data = text.encode(errors="replace")
    small_letters = len(data) - len(data.translate(None, _SMALL_LETTERS))
    spaces = data.count(b" ")
    wide = len(data.translate(None, _ASCII))  # the bytes of everything outside ASCII
    others = len(data) - small_letters - spaces - wide  # capitals, digits and marks, which often stand alone
    return math.ceil(0.34 * small_letters + 0.25 * spaces + 0.85 * wide + 1.15 * others)


def estimate_prompt(messages: Sequence[Message]) -> int:
    return TOKENS_A_PROMPT + sum(TOKENS_A_MESSAGE + estimate(message.content) for message in messages)


def at_least(messages: Sequence[Message]) -> int:
    # Where vowels are combining marks, `\w` would split one word into many.
    pieces = (len(_PIECE.findall(_MARKED_WORD.sub("a", message.content))) for message in messages)
    # A gateway that has no tokenizer reports a share of the characters, however dense the text.
    return min(sum(pieces), int(sum(len(message.content) for message in messages) / 4.5))


def was_cut(messages: Sequence[Message], reported: int) -> bool:
    """Whether a server that reports this many prompt tokens, cached ones included, cannot have read them all."""
    least = at_least(messages)
    return least > SMALLEST_WINDOW and 0 < reported < 0.85 * least
