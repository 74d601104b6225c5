"""Decides whether a step was right: on inputs, against contracts, and with z3."""
