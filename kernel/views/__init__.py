"""Reading a subject. Nothing here writes."""
