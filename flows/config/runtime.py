"""The `runtime` section of cogg.yaml."""

from typing import Literal

from pydantic import Field

from cogg.kernel.values import Amount, Frozen, Positive


class RuntimeSettings(Frozen):
    data_dir: str = Field("~/.cogg", min_length=1, description="Where subjects are stored.")
    max_subjects: Positive = Field(64, description="The most subjects that this file may declare.")
    max_cost_per_day: Amount = Field(5.0, description="Money in any 24 hours, for all subjects together.")
    orchestrator: Literal["auto", "prefect", "direct"] = Field(
        "auto", description="`auto`: Prefect if `cogg up` runs or PREFECT_API_URL is set, and otherwise plain calls."
    )
