"""The reference interpreter, which runs all inputs and invocations at once, as NumPy lanes.

A source's run tracks what is undefined, and drops an input that gives it no meaning. A target's run
gives undefined values concrete bits, and fails where a source would be dropped.
"""
