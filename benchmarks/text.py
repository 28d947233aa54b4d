"""Seeded text with the word statistics of conversation: common words, and a long Zipfian tail of rare ones."""

import itertools
import random
from collections.abc import Iterator

_GLUE = (
    "I the and to a you it that of is was my in for we so with have but on this be just about me at are they not what "
    "your can do if all out up when there from like had some will really been how would"
)
_COMMON = (
    "time think good day know work going people today week home make love great new last want need family feel friend "
    "morning night weekend dinner call plan trip house book walk garden school meeting coffee train weather project "
    "doctor birthday music film kitchen sister brother mother father dog cat car shop letter holiday river city money "
    "lunch evening office team game paint run sleep cook read write buy visit finish start remember forget bring help"
)
_ONSETS, _RIMES = "b c d f g h l m n p r s t v w br ch st", "a e i o an er ol"
_SYLLABLES = [onset + rime for onset in _ONSETS.split() for rime in _RIMES.split()]
_VOCABULARY = 30_000


def sentences(seed: int, size: int = 200) -> Iterator[str]:
    """An endless run of messages of about `size` bytes. The vocabulary is the same for every seed."""
    coin = random.Random(0)
    rare = ["".join(coin.choices(_SYLLABLES, k=coin.randint(2, 4))) for _ in range(_VOCABULARY)]
    glue, content = _GLUE.split(), _COMMON.split() + rare
    glue_weights, content_weights = (
        list(itertools.accumulate(1 / (rank + 3) for rank in range(len(words)))) for words in (glue, content)
    )
    chance = random.Random(seed)
    while True:
        text = ""
        while len(text) < size:
            words = [
                chance.choices(glue, cum_weights=glue_weights)[0]
                if chance.random() < 0.55
                else chance.choices(content, cum_weights=content_weights)[0]
                for _ in range(chance.randint(5, 14))
            ]
            text += " ".join(words).capitalize() + chance.choice("...?!") + " "
        yield text[:size].strip()
