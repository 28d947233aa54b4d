"""What runs in the inference process. It imports nothing of cogg but `protocol` and `checkpoints`, to start fast."""
