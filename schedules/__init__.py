"""Turns due wakes into runs."""
