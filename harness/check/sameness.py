"""Tells without a run that two shaders compute the same, as most steps of a driver do.

It looks through moves, dead code, repeated arithmetic and the place of arithmetic. Everything
else must agree exactly, and in order.
"""

from dataclasses import fields
from itertools import count
from operator import attrgetter

from ...interp.alu.kernels import MOVES
from ...ir.edit import live_instructions
from ...ir.nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Node,
    Phi,
    Shader,
    Tex,
    Variable,
    bodies,
)

_APART = ("name", "variables", "functions", "owned", "consumer")
_HEADER = attrgetter(*(field.name for field in fields(Shader) if field.name not in _APART))
_DECLARATION = attrgetter(*(field.name for field in fields(Variable)))
_LINK = attrgetter(*(f.name for f in fields(Deref) if f.name not in ("srcs", "var")))


class Outlines:
    """Makes outlines that are equal only for shaders that compute the same.

    It numbers each value by how it is made, so only its own outlines compare with each other.
    """

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def of(self, shader: Shader) -> list[object] | None:
        """`None` for linked stages and for unstructured code."""
        if shader.consumer or not all(function.structured for function in shader.functions):
            return None
        variables = shader.all_variables()
        outline: list[object] = [_HEADER(shader), *map(_DECLARATION, variables)]
        named: list[object] = [*variables, *shader.functions]
        places = {part: place for place, part in enumerate(named)}
        for function in shader.functions:
            outline.append((function.params, function.is_entrypoint, len(function.locals)))
            outline += _Body(function, places, self._numbers).outline
        return outline


class _Body:
    """Lists a function's control flow, and in it all that is neither dead nor arithmetic."""

    def __init__(
        self, function: Function, places: dict[object, int], numbers: dict[object, int]
    ) -> None:
        self._places, self._numbers = places, numbers
        self._live = live_instructions(function)
        self._values: dict[Instr, list[int]] = {}
        self._blocks: dict[Block, int] = {}
        self._phis: list[Phi] = []
        self._turns = count()
        self._owner = places[function]
        self.outline: list[object] = []
        self._list(function.body)
        for phi in self._phis:
            pairs = zip(phi.preds, phi.srcs, strict=True)
            self.outline.append({self._blocks[pred]: self._values[src] for pred, src in pairs})

    def _list(self, body: list[Node]) -> None:
        for node in body:
            if isinstance(node, Block):
                self._blocks[node] = len(self._blocks)
                for instr in filter(self._live.__contains__, node.instrs):
                    self._values[instr] = self._components(instr)
                continue
            self.outline.append(self._values[node.condition] if isinstance(node, If) else Loop)
            for inner in bodies(node):
                self._list(inner)
                self.outline.append(None)

    def _number(self, key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _components(self, instr: Instr) -> list[int]:
        values = self._values
        if isinstance(instr, Const):
            return [self._number((instr.bits, value)) for value in instr.values]
        if isinstance(instr, Alu):
            pairs = zip(instr.srcs, instr.swizzles, strict=True)
            operands = [values[src][n] for src, swizzle in pairs for n in swizzle]
            if instr.op in MOVES:
                return operands
            key: object = instr.op.name, instr.bits, instr.flags, *operands
        elif isinstance(instr, Deref):
            key = _LINK(instr), self._places.get(instr.var), *(tuple(values[s]) for s in instr.srcs)
        else:
            self.outline.append((type(instr), instr.bits, instr.width, self._details(instr)))
            key = "turn", self._owner, next(self._turns)
        whole = self._number(key)
        return [self._number(("part", whole, n)) for n in range(instr.width)]

    def _details(self, instr: Instr) -> object:
        if isinstance(instr, Phi):
            self._phis.append(instr)
            return None
        operands = [self._values[src] for src in instr.srcs]
        if isinstance(instr, Intrinsic):
            return instr.op.name, instr.op.index_text, instr.indices, operands
        if isinstance(instr, Tex):
            return instr.kinds, instr.params, operands
        if isinstance(instr, Call):
            return self._places[instr.callee], operands
        return isinstance(instr, Jump) and instr.kind
