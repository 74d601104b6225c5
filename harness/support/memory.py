"""Keeps a long-lived process as small as what it holds."""

import ctypes

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None)


def return_free_memory() -> None:
    """glibc keeps what one large run needed, wherever a small block still lies above it."""
    if _TRIM:
        _TRIM(0)
