"""Shaders and inputs from a stream of choices. Nothing here is public yet."""

__all__: list[str] = []
