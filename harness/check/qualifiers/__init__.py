"""Holds one step to the rule that a pass may forget a fact, but not invent one.

Each module but `pair`, `accesses`, `values` and `probes` judges one family of qualifiers. It gives
a `Breach` only where a run shows one, and a `Doubt` where nothing shows the step right or wrong.
"""
