"""Authority and state: what a subject is, and what may change it."""
