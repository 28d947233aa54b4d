"""A subject's database, its tables and its lock."""
