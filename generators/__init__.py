"""Makes shaders and inputs from a stream of choices.

Equal choices give equal results. Only the names in `__all__` are public.
"""

from .strategies import shaders

__all__ = ["shaders"]
