"""The prover's evaluator, which runs a shader on one symbolic input and asks z3 about the result.

It must agree with `concrete`, which it uses only to fold float constants and to turn a model into
an input. What it shows holds only for runs within its bounds on loops and copies.
"""
