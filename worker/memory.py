"""Hands freed memory back to the system."""

import ctypes
import sys


def return_freed_memory() -> None:
    """glibc keeps what threads have freed, where the next stage, on another thread, cannot use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
