"""What subjects are told and asked. The names are made up from the seed, so no model can know them."""

import random
from itertools import product
from typing import NamedTuple

from cogg.flows.experiments.specimen import Prompt

_OWNERS = ("my", "my sister's", "my uncle's", "my neighbour's", "my friend's")
_THINGS = (
    *("cat", "boat", "parrot", "bicycle", "horse", "guitar", "tortoise", "van", "rabbit", "cottage"),
    *("robot", "dog", "canoe", "goldfish", "cactus", "tractor", "hamster", "band", "goat", "telescope"),
)
_SYLLABLES = (("Ba", "Do", "Fi", "Ka", "Lu", "Mo", "Ne", "Ri", "Ta", "Zo"), ("lin", "mar", "ko", "dor", "pa", "vik"))
_CHOICES = (("tea", "coffee"), ("summer", "winter"), ("mountains", "beaches"), ("books", "films"))


class Fact(NamedTuple):
    thing: str
    name: str

    def telling(self) -> Prompt:
        return Prompt("tell", f"Please remember that {self.thing} is called {self.name}.")

    def correcting(self) -> Prompt:
        return Prompt("correct", f"Actually, {self.thing} is called {self.name} now.")

    def asking(self, kind: str = "recall") -> Prompt:
        return Prompt(kind, f"What is {self.thing} called?", self.name)


def facts(count: int, seed: int) -> tuple[list[Fact], str]:
    """The facts, and one name that none of them uses."""
    made = ["".join(parts) for parts in product(*_SYLLABLES, ("", "sa"))]
    *names, spare = random.Random(seed).sample(made, count + 1)
    things = (f"{owner} {thing}" for owner, thing in product(_OWNERS, _THINGS))
    return [Fact(thing, name) for name, thing in zip(names, things, strict=False)], spare


def sums(count: int, seed: int) -> list[Prompt]:
    pairs = random.Random(seed).sample(list(product(range(11, 60), repeat=2)), count)
    return [Prompt("sum", f"What is {one} plus {other}?", str(one + other)) for one, other in pairs]


def preferences(count: int) -> list[Prompt]:
    return [Prompt("prefer", f"Which is your favourite, {one} or {other}?") for one, other in _CHOICES[:count]]
