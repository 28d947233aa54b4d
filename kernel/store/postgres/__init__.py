"""Stores on a PostgreSQL server, for several machines. Only a project that names one imports this."""
