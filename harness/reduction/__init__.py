"""Shrinks failing cases, and describes what is left of them."""
