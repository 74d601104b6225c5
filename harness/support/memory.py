"""Keeps a long-lived process as small as what it holds, and spares a busy one page faults."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_free_memory() -> None:
    """Or glibc gives back each run's arrays, and the next run faults all their pages in again."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_MMAP_THRESHOLD, 8 << 20)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def return_free_memory() -> None:
    """glibc keeps what one large run needed, wherever a small block still lies above it."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
