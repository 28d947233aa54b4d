"""The seam of a sense: a substrate that turns an image or a recording into words."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

from cogg.kernel.seam.substrate import Answer, Call, Capability, Profile

MAX_FILE_BYTES = 25 * 2**20
MAX_FILES = 10
MAX_MESSAGE_BYTES = 100 * 2**20
MAX_OBSERVATION = 200_000  # characters that are kept


@dataclass(frozen=True, slots=True)
class Media:
    name: str
    type: str  # as in `image/png`; it is read from the content
    data: bytes = field(repr=False)

    @property
    def kind(self) -> str:
        """`image` or `audio`."""
        return kind_of(self.type)

    @property
    def needs(self) -> Capability:
        return Capability.VISION if self.kind == "image" else Capability.AUDIO


def kind_of(media_type: str) -> str:
    return media_type.partition("/")[0]


class Forecast(NamedTuple):
    """The most that perceiving one file can use, and the profile whose price applies to that."""

    profile: Profile
    prompt_tokens: int
    room: int  # the output limit


class Sense(ABC):
    """It is asked only for the kinds of file that its profile has the capability for."""

    profile: Profile

    @abstractmethod
    def forecast(self, media: Media, most_output: int) -> Forecast:
        """Say what to reserve, without any I/O."""

    @abstractmethod
    def perceive(self, media: Media, call: Call) -> Answer:
        """Answer with a description or a transcript as the outcome, or raise `SubstrateError`."""
