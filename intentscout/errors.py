"""The error that ends a command."""


class CommandError(Exception):
    """Shown to the user in one line, without a traceback."""
