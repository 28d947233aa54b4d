"""The `residency` section of cogg.yaml: how long local models and their KV stay in memory."""

from datetime import timedelta

from pydantic import ByteSize, Field

from cogg.kernel.values import Duration, Frozen


class Residency(Frozen):
    ram_memory_budget: ByteSize = Field(ByteSize(8 * 2**30), description="For weights and KV together.")
    gpu_memory_budget: ByteSize = ByteSize(0)
    keep_hot_after_use: Duration = Field(timedelta(minutes=5), description="Then KV goes to disk.")
    hibernate_after: Duration = Field(timedelta(hours=1), description="Then the model is unloaded.")
    allow_cpu_fallback: bool = True
    allow_mmap: bool = True
    allow_partial_gpu_offload: bool = True
