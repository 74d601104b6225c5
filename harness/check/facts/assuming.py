"""Makes shaders that rely on facts, so that a false fact is a wrong result."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Final

from ....interp.alu.ieee import float_bits, infinity_bits
from ....interp.lowering.graphics.code import Code
from ....ir.builder import Builder
from ....ir.clone import clone
from ....ir.edit import replace_uses
from ....ir.flags import AluFlag
from ....ir.nodes import Alu, Block, Const, Instr, Intrinsic, Phi, Shader, Undef
from ...model.facts import FLOAT_CLASSES, Fact, Facts, Kind, parts_of

OF_ONE_VALUE: Final = (Kind.AT_MOST, Kind.KNOWN_BITS, Kind.FLOAT_CLASS)
_LANE_MASKS = {"quad_broadcast": 3}
_LANE_MASK = 127
"""nir_range_analysis.c takes a subgroup operation to ignore the other bits of its lane."""


def _insert(shader: Shader, added: dict[Instr, list[Instr]]) -> None:
    """Each list after its key, or for a phi after the last of those."""
    for block in (part for part in parts_of(shader) if isinstance(part, Block)):
        phis = block.phis
        instrs: list[Instr] = [*phis, *(new for phi in phis for new in added.get(phi, ()))]
        for instr in (i for i in block.instrs if not isinstance(i, Phi)):
            instrs += (instr, *added.get(instr, ()))
        block.instrs = instrs


def with_other_bits(facts: Facts) -> Shader:
    """The bits that are said not to matter are undefined."""
    shader = clone(facts.fetch_shader())
    added: dict[Instr, list[Instr]] = {}
    for fact in facts.about(shader):
        value, code = fact.subject, Code(Builder.detached())
        assert isinstance(value, Instr)
        code("ixor", value, code("iand", code.builder.undef(value.bits), ~fact.first))
        added[value] = code.builder.block.instrs
    changed = {value: instrs[-1] for value, instrs in added.items()}
    for function in (function for stage in shader.stages for function in stage.functions):
        replace_uses(function, changed)
    _insert(shader, added)
    _forget_wraps_and_lanes(shader)
    return shader


def _forget_wraps_and_lanes(shader: Shader) -> None:
    for block in (part for part in parts_of(shader) if isinstance(part, Block)):
        code = Code(Builder.detached())
        for instr in block.instrs:
            if isinstance(instr, Alu):
                instr.flags &= ~AluFlag.NO_WRAP
            elif isinstance(instr, Intrinsic) and "lane" in instr.op.sources:
                mask = _LANE_MASKS.get(instr.op.name, _LANE_MASK)
                instr.srcs[-1] = code("iand", instr.srcs[-1], mask)
            code.builder.add(instr)
        block.instrs = code.builder.block.instrs


def as_a_pair(facts: Facts) -> tuple[Shader, Shader]:
    """Both show each value that has a fact. The second shows another where the fact is false.

    Constants are left out, as one run decides theirs.
    """
    return _showing(facts, lambda code, value, fact: value), _showing(facts, _if_true)


def _showing(facts: Facts, shown: Callable[[Code, Instr, Fact], Instr]) -> Shader:
    shader = clone(facts.fetch_shader())
    added: dict[Instr, list[Instr]] = {}
    for fact in facts.about(shader):
        value = fact.subject
        assert isinstance(value, Instr)
        if not isinstance(value, Const | Undef):
            code = Code(Builder.detached())
            code.builder.intrinsic("use", shown(code, code.parts(value, fact.component), fact))
            added.setdefault(value, []).extend(code.builder.block.instrs)
    _insert(shader, added)
    return shader


def _if_true(code: Code, value: Instr, fact: Fact) -> Instr:
    if fact.kind is Kind.AT_MOST:
        holds = code("uge", fact.first, value) if value.bits > 1 else code("inot", value)
    elif fact.kind is Kind.KNOWN_BITS:
        holds = code("ieq", code("iand", value, fact.first), fact.second)
    else:
        holds = _is_in_a_class(code, value, fact.first)
    return code("bcsel", holds, value, code("inot", value))


def _any(code: Code, tests: Iterable[Instr]) -> Instr:
    return reduce(lambda a, b: code("ior", a, b), tests, code.value(0, 1))


def _is_in_a_class(code: Code, value: Instr, classes: int) -> Instr:
    bits = value.bits
    sign, one, infinity = 1 << bits - 1, float_bits(1, bits), infinity_bits(bits)
    sizes = [(0, 0), (1, one - 1), (one, one), (one + 1, infinity - 1), (infinity, infinity)]
    spans = [*((sign | low, sign | high) for low, high in reversed(sizes)), *sizes]
    size = code("iand", value, sign - 1)
    tests = [
        code("uge", high - low, code("isub", value, low))
        for bit, (low, high) in enumerate(spans)
        if classes >> bit & 1
    ]
    if classes >> FLOAT_CLASSES.index("NaN") & 1:
        tests.append(code("ult", infinity, size))
    holds = _any(code, tests)
    if classes >> FLOAT_CLASSES.index("not whole") & 1:
        return holds
    is_whole = code("ior", code("ieq", code("ftrunc", value), value), code("ult", infinity, size))
    return code("iand", holds, is_whole)
