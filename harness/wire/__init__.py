"""Shaders as a stream of words, which the bridge and the native VM both read."""
