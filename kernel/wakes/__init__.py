"""When a subject wakes."""
