"""Plays piglit's graphics tests. Each stage runs on the interpreter, and the rest is done here."""
