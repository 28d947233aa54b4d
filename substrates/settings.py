"""What every kind of substrate in cogg.yaml has in common."""

from abc import abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from pydantic import Field

from cogg.kernel.seam.substrate import USUAL_CAPABILITIES, Capability, Substrate
from cogg.kernel.values import Amount, Duration, Frozen, Positive
from cogg.substrates.residency import Residency

FUNCTION = r"^[\w.]+:[\w.]+$"  # module:function


@dataclass(frozen=True, slots=True)
class Site:
    """Where a substrate runs."""

    root: Path  # the folder of cogg.yaml, where relative paths start
    data_dir: Path  # a context's files go in <data_dir>/contexts/<context>/
    residency: Residency


class SubstrateSettings(Frozen):
    timeout: Duration = Field(timedelta(minutes=10), description="The longest that one call may take.")
    max_output_tokens: Positive | None = Field(
        None, description="The output limit of a first attempt. Default: what the window and the tick's cap allow."
    )
    watts: Amount = Field(0, description="Power drawn during a call, for `max_energy_budget_wh`.")
    capabilities: tuple[Capability, ...] = Field(
        USUAL_CAPABILITIES, description="What it may see and propose. Default: all but `vision` and `audio`."
    )

    @property
    def local(self) -> bool:
        """Whether what it is shown stays on this machine."""
        return True

    def suits(self, privacy: str) -> bool:
        return self.local or privacy != "local_only"

    @abstractmethod
    def build(self, name: str, site: Site) -> Substrate:
        """Make the substrate. Heavy libraries are imported no earlier than its first use."""
