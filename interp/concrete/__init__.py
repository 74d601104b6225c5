"""The reference interpreter. It runs all inputs and invocations at once, as NumPy lanes."""
