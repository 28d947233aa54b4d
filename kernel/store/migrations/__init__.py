"""Alembic migrations. They are imported only when a store is behind."""
