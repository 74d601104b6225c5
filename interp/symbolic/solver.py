"""Finds an input that makes a node true, or shows that there is none."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

from .graph import GaveUpError
from .nodes import FLOAT_STEPS, Node, operands_first
from .smtlib import definitions, is_costly, name_of
from .z3_process import Z3Process

Model: TypeAlias = dict[Node, int]
"""The value of each variable, and of each use of an unknown function and its operands."""

_ABSTRACT_SHARE = 0.3
_VALUE = re.compile(r"\(n(\d+) (?:#x(\w+)|#b(\d+)|(true)|false)\)")


def script(goal: Node) -> str:
    """A whole SMT-LIB file, which is unsatisfiable if no input makes `goal` true."""
    return _query(goal, operands_first([goal]), abstract=False) + "(check-sat)\n"


def _query(goal: Node, nodes: Sequence[Node], abstract: bool) -> str:
    return f"{definitions(nodes, abstract)}(assert {name_of(goal)})\n"


def _tactic(nodes: Sequence[Node], abstract: bool) -> str:
    import os

    floats = not abstract and any(node.op in FLOAT_STEPS for node in nodes)
    if t := os.environ.get("TF" if floats else "TB"):
        return t
    return f"(then simplify {'fpa2bv' * floats} qfufbv)"


def read_values(process: Z3Process, nodes: Sequence[Node], deadline: float) -> Model:
    """In the model of the latest check."""
    model = {node: node.least for node in nodes if node.op == "const"}
    by_number = {node.number: node for node in nodes if node.op != "const"}
    if by_number:
        names = " ".join(map(name_of, by_number.values()))
        reply = process.ask(f"(get-value ({names}))\n", deadline + 1)
        for number, hexadecimal, binary, true in _VALUE.findall(reply):
            value = int(hexadecimal, 16) if hexadecimal else int(binary or f"{bool(true):d}", 2)
            model[by_number.pop(int(number))] = value
        assert not by_number, reply
    return model


class Solver:
    def __init__(self, process: Z3Process) -> None:
        self._process = process

    def solve(self, goal: Node, deadline: float, watched: Sequence[Node] = ()) -> Model | None:
        """`None` if `goal` is never true. The model also has the values of `watched`."""
        if goal.is_zero:
            return None
        nodes, now = operands_first([goal]), time.monotonic()
        if any(map(is_costly, nodes)):
            with suppress(GaveUpError):
                if not self._check(goal, nodes, True, now + (deadline - now) * _ABSTRACT_SHARE):
                    return None
        return self.find(goal, deadline, watched)

    def find(self, goal: Node, deadline: float, watched: Sequence[Node] = ()) -> Model | None:
        """As `solve`, for a goal that is likely to have a model."""
        nodes = operands_first([goal, *watched])
        if goal.is_zero or not self._check(goal, nodes, False, deadline):
            return None
        unknowns = [node for node in nodes if node.op in ("input", "apply", "libm")]
        operands = [arg for node in unknowns for arg in node.args]
        return read_values(self._process, [*unknowns, *operands, *watched], deadline)

    def _check(self, goal: Node, nodes: Sequence[Node], abstract: bool, deadline: float) -> bool:
        check = f"(check-sat-using {_tactic(nodes, abstract)})\n"
        answer = self._process.ask(f"(reset)\n{_query(goal, nodes, abstract)}{check}", deadline)
        if answer.strip() not in ("sat", "unsat"):
            raise GaveUpError("z3 gave up")
        return answer.strip() == "sat"
