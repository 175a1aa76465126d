"""Runs jobs: one job function, with a Celery app and an embedded loop around it."""
