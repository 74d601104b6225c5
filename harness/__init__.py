"""Targets, checks, campaigns and the command line. Nothing here is public yet."""

__all__: list[str] = []
