"""Reads a tree's passes from its C declarations, and makes a `PassSpec` of each."""
