"""Turns and notes: how they are kept and found again."""
