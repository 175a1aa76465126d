"""Alembic migrations, applied when a process opens the database."""
