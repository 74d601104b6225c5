"""The two solvers. z3 is always there, and Bitwuzla is an extra that is faster on bits."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ...ir.errors import NirfuzzError
from ..packaged import packaged_program
from .nodes import Node
from .smtlib import definitions, name_of
from .solver_process import SolverProcess

_TACTIC = "(then simplify fpa2bv simplify ackermannize_bv (if is-qfbv (then bit-blast sat) smt))"
"""z3's own strategies turn a negation into a multiplier, and then fail on 64-bit `iabs`."""
_READ_COMMANDS = "import bitwuzla as b; b.Parser(b.TermManager(), b.Options()).parse('<stdin>')"
"""Its package brings no program."""


@cache
def executable() -> Path:
    return packaged_program("z3-solver", "z3")


class Z3Process(SolverProcess):
    """It alone also has real arithmetic."""

    name, package = "z3", "z3-solver"

    def command(self) -> Sequence[str | Path]:
        return executable(), "-in", "-smt2"

    def query(self, nodes: Sequence[Node], goal: Node) -> str:
        return (
            f"(reset)\n{definitions(nodes)}(assert {name_of(goal)})\n(check-sat-using {_TACTIC})\n"
        )


class BitwuzlaProcess(SolverProcess):
    """It has bit vectors and floats, in standard SMT-LIB only."""

    name = package = "bitwuzla"

    def command(self) -> Sequence[str | Path]:
        return sys.executable, "-P", "-c", _READ_COMMANDS

    def query(self, nodes: Sequence[Node], goal: Node) -> str:
        start = "(reset)(set-option :produce-models true)(set-logic ALL)\n"
        return (
            f"{start}{definitions(nodes, is_standard=True)}(assert {name_of(goal)})\n(check-sat)\n"
        )


def solver_for_bits() -> type[SolverProcess]:
    """The one that `$NIRFUZZ_SOLVER` names, or else the faster of those that are installed."""
    installed = {s.name: s for s in (BitwuzlaProcess, Z3Process) if find_spec(s.name)}
    name = os.environ.get("NIRFUZZ_SOLVER") or next(iter(installed))
    if name not in installed:
        raise NirfuzzError(
            f"NIRFUZZ_SOLVER is '{name}', but the solvers installed are: {', '.join(installed)}"
        )
    return installed[name]
