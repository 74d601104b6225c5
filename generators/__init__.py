"""Shaders and inputs from a stream of choices. Only the names in `__all__` are public."""

from .strategies import shaders

__all__ = ["shaders"]
