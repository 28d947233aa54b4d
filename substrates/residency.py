"""The `residency` section of cogg.yaml: how long local models and their KV stay in memory."""

from datetime import timedelta

from pydantic import ByteSize, Field

from cogg.kernel.values import Duration, Frozen


class Residency(Frozen):
    ram_memory_budget: ByteSize = Field(ByteSize(8 * 2**30), description="For weights and KV together.")
    gpu_memory_budget: ByteSize = Field(ByteSize(0), description="For weights and KV together. 0 keeps off the GPU.")
    checkpoint_disk_budget: ByteSize = Field(
        ByteSize(4 * 2**30), description="For all KV checkpoints. The oldest are deleted first."
    )
    keep_hot_after_use: Duration = Field(timedelta(minutes=5), description="Then KV goes to disk.")
    hibernate_after: Duration = Field(timedelta(hours=1), description="Then the model is unloaded.")
    allow_cpu_fallback: bool = Field(True, description="Run on the CPU when no layer fits on a GPU.")
    allow_mmap: bool = Field(True, description="Map a model's file into memory, in place of reading a copy.")
    allow_partial_gpu_offload: bool = Field(True, description="Put some layers on the GPU when not all fit.")
