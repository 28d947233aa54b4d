"""The `limits` section of cogg.yaml."""

from pydantic import Field

from cogg.kernel.values import Amount, Count, Frozen, Positive


class Limits(Frozen):
    min_internal_wake_interval_ms: Count = Field(
        30_000, le=365 * 86_400_000, description="The least time between two ticks that the subject starts itself."
    )
    max_internal_ticks_per_hour: Count = Field(20, description="Self-started ticks in any hour.")
    max_internal_ticks_per_day: Count = Field(200, description="Self-started ticks in any 24 hours.")
    max_tokens_per_tick: Positive = Field(4096, description="Tokens generated in one tick, over all its attempts.")
    max_tokens_per_hour: Count = Field(
        50_000, description="Generated tokens and new prompt tokens of self-started ticks, in any hour."
    )
    max_tokens_per_day: Count = Field(500_000, description="The same in any 24 hours.")
    max_cost_per_day: Amount = Field(
        1.0, description="Money in any 24 hours, in the currency of `price`. Self-started ticks may use half."
    )
    max_recursive_cogg_rounds: Positive = Field(
        8, description="Calls to substrates in one tick, and tool calls that follow from one occasion."
    )
    max_gpu_seconds_per_hour: Amount | None = Field(None, description="Seconds of calls on this machine, in any hour.")
    max_energy_budget_wh: Amount | None = Field(None, description="Watt-hours in any 24 hours, from `watts`.")
