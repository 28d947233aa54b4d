"""The HTTP API that `cogg up` serves."""
