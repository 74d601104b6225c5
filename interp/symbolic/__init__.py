"""Runs a shader on one symbolic input, and asks z3 about the result."""
