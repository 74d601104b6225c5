"""Targets, checks, campaigns and the command line. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import CheckFailedError, assert_pass_correct, assert_refines

__all__ = ["CheckFailedError", "assert_pass_correct", "assert_refines"]


def __getattr__(name: str) -> object:
    # Every pytest run imports this package for its plugin, and must not pay for NumPy.
    if name in __all__:
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
