"""The five reference passes, and the helpers that go with them. Each changes a shader in place."""

from .cleanup import opt_copy_prop, opt_dce
from .cse import opt_cse
from .memcpy import opt_memcpy
from .memory_model import lower_memory_model
from .peel import opt_if
from .sweeper import sweep

__all__ = [
    "lower_memory_model",
    "opt_copy_prop",
    "opt_cse",
    "opt_dce",
    "opt_if",
    "opt_memcpy",
    "sweep",
]
