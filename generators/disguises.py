"""Rewrites a finished shader into forms that mean the same, as other passes leave them.

Statements are written with scalars and in one order. Passes must also cope with a scalar that is
one lane of a vector, with operands in the other order, and with either sense of a branch.
"""

from itertools import pairwise

from ..ir.builder import Builder
from ..ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Phi,
    Shader,
    blocks,
    bodies,
    walk,
)
from .scope import Program
from .statements.expressions import is_freely_usable

_SHARE_OF_SHADERS = 0.25
_WIDTHS = (2, 2, 3, 4)


def disguise(program: Program, shader: Shader) -> None:
    choices = program.choices
    if not program.limits.is_for_spirv and choices.chance(_SHARE_OF_SHADERS):
        rate = choices.pick((0.05, 0.15, 0.4))
        for function in shader.functions:
            _Disguiser(program, function, rate).apply()


class _Disguiser:
    def __init__(self, program: Program, function: Function, rate: float) -> None:
        self._choices, self._function, self._rate = program.choices, function, rate
        self._lanes: dict[Instr, int] = {}
        """For each scalar that has become a vector, where its value now is."""

    def _is_due(self) -> bool:
        return self._choices.chance(self._rate)

    def apply(self) -> None:
        every = blocks(self._function.body)
        instrs = [instr for block in every for instr in block.instrs]
        ifs = [node for node in walk(self._function.body) if isinstance(node, If)]
        pointers = {i for i in instrs if any(isinstance(src, Deref) for src in i.srcs)}
        for instr in instrs:
            if instr.width == 1 and instr not in pointers and _can_widen(instr) and self._is_due():
                instr.width = self._choices.pick(_WIDTHS)
                self._lanes[instr] = self._choices.choose(instr.width)
        for block in every:
            builder = Builder.detached()
            for instr in block.instrs:
                if not isinstance(instr, Phi):
                    self._fit_sources(builder, instr)
                builder.add(instr)
            block.instrs = builder.block.instrs
        for phi in (instr for instr in instrs if isinstance(instr, Phi)):
            self._fit_phi(phi)
        self._fit_ifs(ifs)

    def _scalar(self, builder: Builder, value: Instr) -> Instr:
        return builder.swizzle(value, self._lanes[value]) if value in self._lanes else value

    def _fit_sources(self, builder: Builder, instr: Instr) -> None:
        if not isinstance(instr, Alu):
            instr.srcs = [self._scalar(builder, src) for src in instr.srcs]
            return
        for place, src in enumerate(instr.srcs):
            swizzle = instr.swizzles[place]
            if src in self._lanes:
                swizzle = (self._lanes[src],) * len(swizzle)
            elif (
                isinstance(src, Const)
                and src.width == 1
                and self._is_due()
                and is_freely_usable(instr.op)
            ):
                src, lane = self._among_others(builder, src)
                instr.srcs[place], swizzle = src, (lane,) * len(swizzle)
            if instr in self._lanes:
                others = [self._choices.choose(src.width) for _ in range(instr.width)]
                others[self._lanes[instr]] = swizzle[0]
                swizzle = tuple(others)
            instr.swizzles[place] = swizzle
        if instr.op.commutative and self._is_due():
            instr.srcs[:2], instr.swizzles[:2] = instr.srcs[1::-1], instr.swizzles[1::-1]

    def _among_others(self, builder: Builder, constant: Const) -> tuple[Instr, int]:
        choices, (value,) = self._choices, constant.values
        width = choices.pick(_WIDTHS)
        values = [choices.pick((0, 1, -1, value + 1, value << 16, ~value)) for _ in range(width)]
        values[lane := choices.choose(width)] = value
        return builder.const(constant.bits, *values), lane

    def _fit_phi(self, phi: Phi) -> None:
        for place, (pred, src) in enumerate(zip(phi.preds, phi.srcs, strict=True)):
            builder = Builder.detached()
            if phi not in self._lanes:
                phi.srcs[place] = self._scalar(builder, src)
            elif src.width != phi.width or self._lanes.get(src) != self._lanes[phi]:
                parts = [builder.const(phi.bits, self._choices.choose(3))] * phi.width
                swizzles = [(0,)] * phi.width
                lane = self._lanes[phi]
                mixed: list[Instr] = [*parts[:lane], src, *parts[lane + 1 :]]
                swizzles[lane] = (self._lanes.get(src, 0),)
                phi.srcs[place] = builder.alu(f"vec{phi.width}", *mixed, swizzles=swizzles)
            _append(pred, builder)

    def _fit_ifs(self, ifs: list[If]) -> None:
        lists = [self._function.body]
        lists += [
            b for n in walk(self._function.body) if not isinstance(n, Block) for b in bodies(n)
        ]
        before = {node: last for body in lists for last, node in pairwise(body)}
        for node in ifs:
            builder, block = Builder.detached(), before[node]
            node.condition = self._scalar(builder, node.condition)
            if self._is_due():
                node.condition = builder.alu("inot", node.condition)
                node.then_body, node.else_body = node.else_body, node.then_body
            assert isinstance(block, Block)
            _append(block, builder)


def _append(block: Block, builder: Builder) -> None:
    end = len(block.instrs) - bool(block.jump)
    block.instrs[end:end] = builder.block.instrs


def _can_widen(instr: Instr) -> bool:
    if not isinstance(instr, Alu):
        return isinstance(instr, Phi)
    is_lanewise = not any(part.width for part in (*instr.op.inputs, instr.op.output))
    return is_lanewise and is_freely_usable(instr.op)
