"""Trying the limits."""
