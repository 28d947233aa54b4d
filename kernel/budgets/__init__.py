"""What a subject may spend."""
