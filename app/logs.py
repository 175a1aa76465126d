"""Logging that keeps users' text out of the log."""

import logging
import traceback

logger = logging.getLogger("intentscout")


def configure_logging(level: int | str) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logger.setLevel(level)


def log_failure(what: str, error: BaseException) -> None:
    """Log where an exception arose. Its message is left out, since it may quote an utterance."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s failed with %s\n%s", what, type(error).__name__, frames)
