"""Fits the bridge to a tree whose interfaces have moved, and leaves out what does not fit."""
