"""What the prover is asked to show."""

from collections.abc import Callable
from dataclasses import dataclass

from ....interp.concrete.run import DEFAULT_FUEL
from ....interp.policy import Policy
from ....interp.symbolic.nodes import Node
from ....interp.terms import TRUE, Term
from ....ir.nodes import Instr, Shader

Premise = Callable[[Callable[[Instr], list[Node]]], Term]
"""From a way to look up the source's values, the condition under which a claim is made."""


@dataclass(frozen=True)
class Claim:
    """What is to be proved: that `after` refines `before`, wherever the premise holds."""

    before: Shader
    after: Shader
    policy: Policy
    has_result: bool = False
    """Whether some input is known on which the source stores a defined value."""
    premise: Premise = lambda _: TRUE
    fuel: int = DEFAULT_FUEL
    flag_policy: Policy | None = None
    """If it is given, `after` must also keep each float flag that matters under it."""
