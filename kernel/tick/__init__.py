"""The steps of a tick."""
