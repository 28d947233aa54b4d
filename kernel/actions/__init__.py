"""Tool calls: who may make them, and how each goes from an intent to a result."""
