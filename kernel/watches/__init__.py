"""Watches: wakes with a condition, which cost no model call until they fire."""
