"""Passes written in Python as a target."""
