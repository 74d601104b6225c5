"""Proves the algebraic rules of a Mesa tree."""
