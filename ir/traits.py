"""Constructs that some passes or Mesa releases do not accept."""

import math
from enum import Flag, auto
from functools import reduce
from typing import Final

from .flags import SUBGROUP_SCOPE, Mode
from .intrinsics import IntrinsicOp
from .nodes import (
    Alu,
    Block,
    Call,
    Const,
    Deref,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Node,
    Phi,
    Shader,
    Tex,
    as_deref,
    walk,
)
from .slots import Interpolation
from .stages import facts_of
from .types import Vector, laid_out


class Trait(Flag):
    """A set of constructs that a shader has, or that its consumer cannot take."""

    NONE = 0
    PLAIN_CONTINUES = auto()
    """A `continue` in a loop without a continue construct."""
    CONTINUE_CONSTRUCTS = auto()
    GOTOS = auto()
    RETURNS = auto()
    HALTS = auto()
    CALLS = auto()
    SEVERAL_FUNCTIONS = auto()
    INITIALIZERS = auto()
    COPIES = auto()
    WHOLE_COPIES = auto()
    """A copy of a struct, an array or a matrix, as opposed to one of vectors with wildcards."""
    MEMCPYS = auto()
    SHARED_WITHOUT_LAYOUT = auto()
    REGISTERS = auto()
    REGISTER_ARRAYS = auto()
    POINTER_VALUES = auto()
    """A deref that passes through a phi or a select."""
    WIDE_BOOLEANS = auto()
    REPLICATED_DOT_PRODUCTS = auto()
    ODD_SIZED_REVERSALS = auto()
    """A `bitfield_reverse` at other than 32 bits, under options that ask to lower it."""
    REINTERPRETATION = auto()
    """A cast of memory that a variable may own, whose meaning rests on that variable's layout."""
    IO_VARIABLES = auto()
    """An access to an input or an output through a deref."""
    LOWERED_IO = auto()
    INDEXED_COMPONENTS = auto()
    """A deref of one component of an output, or a computed index into a compact array."""
    SYSTEM_VARIABLES = auto()
    OUTPUT_READS = auto()
    """A lowered load of an output, in a stage that has no patch to share it with."""
    HIGH_HALVES = auto()
    """A lowered access to the upper 16 bits of a slot's components."""
    SAMPLER_VARIABLES = auto()
    CAPTURES = auto()
    """A lowered store that transform feedback captures."""
    EXPLICIT_INPUTS = auto()
    """An input of a fragment shader that is read one vertex at a time."""
    MIXED_INTERPOLATION = auto()
    """Compiler options that let the components of one slot be interpolated in different ways."""
    FIXED_SUBGROUPS = auto()
    """A header that promises one size of subgroup."""
    SHORT_BALLOTS = auto()
    """An operand that is a ballot, but not as SPIR-V's four words."""
    SHIFTED_OFFSETS = auto()
    """An access whose offset counts units larger than a byte."""

    @classmethod
    def _missing_(cls, value: object) -> "Trait":
        """`Flag` would keep each set for ever, and a campaign never stops meeting new ones."""
        if not isinstance(value, int):
            raise TypeError(f"{value!r} is not a set of traits")
        traits = object.__new__(cls)
        traits._value_ = value & (1 << len(cls)) - 1 if value < 0 else value
        vars(traits)["_name_"] = None
        return traits

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trait) and self._value_ == other._value_

    def __hash__(self) -> int:
        return self._value_

    def describe(self) -> str:
        return " and ".join(str(trait.name).lower().replace("_", " ") for trait in self)


MIXES_INTERPOLATION: Final = 1 << 0 | 1 << 5
"""Those of `nir_io_options`."""

_BY_JUMP = {"return": Trait.RETURNS, "halt": Trait.HALTS}
_BY_ACTION = {"copy": Trait.COPIES, "memcpy": Trait.MEMCPYS, "decl_reg": Trait.REGISTERS}


def traits_of(shader: Shader) -> Trait:
    """Of all its stages."""
    found = {trait for stage in shader.stages for trait in _own_traits(stage)}
    if not shader.options.get("lower_bitfield_reverse"):
        found.discard(Trait.ODD_SIZED_REVERSALS)
    if shader.options.get("io_options", 0) & MIXES_INTERPOLATION:
        found.add(Trait.MIXED_INTERPOLATION)
    return reduce(Trait.__or__, filter(None, found), Trait.NONE)


def _own_traits(shader: Shader) -> set[Trait | None]:
    found: set[Trait | None] = set()
    if any(v.initializer is not None and v.mode & Mode.TEMPS for v in shader.all_variables()):
        found.add(Trait.INITIALIZERS)
    if any(var.mode == Mode.SHARED and laid_out(var.type) != var.type for var in shader.variables):
        found.add(Trait.SHARED_WITHOUT_LAYOUT)
    if any(var.slot.interpolation == Interpolation.EXPLICIT for var in shader.variables):
        found.add(Trait.EXPLICIT_INPUTS)
    if shader.least_subgroup_size == shader.subgroup_size:
        found.add(Trait.FIXED_SUBGROUPS)
    if sum(bool(function.body) for function in shader.functions) > 1:
        found.add(Trait.SEVERAL_FUNCTIONS)
    if shader.info.io_lowered and not facts_of(shader.stage).writes_vertices:
        actions = (i.op.action for i in shader.own_instructions() if isinstance(i, Intrinsic))
        found.add(Trait.OUTPUT_READS if "read_back" in actions else None)
    for function in shader.functions:
        if not function.structured:
            found.add(Trait.GOTOS)
        for node in walk(function.body):
            if isinstance(node, Block):
                found.update(map(_trait_of, node.instrs))
            elif isinstance(node, If):
                found.add(Trait.WIDE_BOOLEANS if node.condition.bits > 1 else None)
            elif node.continue_body:
                found.add(Trait.CONTINUE_CONSTRUCTS)
            elif has_continue(node):
                found.add(Trait.PLAIN_CONTINUES)
    return found


def _trait_of(instr: Instr) -> Trait | None:
    if isinstance(instr, Alu | Phi):
        if any(isinstance(src, Deref) for src in instr.srcs):
            return Trait.POINTER_VALUES
        return _trait_of_alu(instr) if isinstance(instr, Alu) else None
    if isinstance(instr, Intrinsic):
        if instr.op.action == "copy" and not isinstance(as_deref(instr.srcs[0]).type, Vector):
            return Trait.COPIES | Trait.WHOLE_COPIES
        if instr.op.action == "decl_reg" and instr.indices.get("num_array_elems"):
            return Trait.REGISTER_ARRAYS
        if instr.indices.get("offset_shift"):
            return Trait.SHIFTED_OFFSETS
        if instr.op.name == "inverse_ballot" and (instr.srcs[0].bits, instr.srcs[0].width) != (
            32,
            4,
        ):
            return Trait.SHORT_BALLOTS
        return _BY_ACTION.get(instr.op.action) if instr.op.index_text is None else _of_io(instr.op)
    if isinstance(instr, Deref):
        if instr.modes & Mode.STAGE_IO:
            return _trait_of_stage_io(instr)
        is_cast = instr.kind == "cast" and instr.modes & (Mode.TEMPS | Mode.SHARED)
        return Trait.REINTERPRETATION if is_cast else None
    if isinstance(instr, Tex):
        return Trait.SAMPLER_VARIABLES if any(isinstance(s, Deref) for s in instr.srcs) else None
    if isinstance(instr, Jump):
        return _BY_JUMP.get(instr.kind)
    return Trait.CALLS if isinstance(instr, Call) else None


def _of_io(op: IntrinsicOp) -> Trait:
    found = Trait.LOWERED_IO if op.io.slot.location else Trait.NONE
    if "high_16bits" in op.io.slot.halves:
        found |= Trait.HIGH_HALVES
    if op.io.captures:
        found |= Trait.CAPTURES
    is_explicit = op.name in ("load_input_vertex", "interp_deref_at_vertex")
    return found | Trait.EXPLICIT_INPUTS if is_explicit else found


def _trait_of_stage_io(deref: Deref) -> Trait:
    if deref.modes == Mode.SYSTEM:
        return Trait.SYSTEM_VARIABLES
    if deref.kind == "array" and isinstance(deref.type, Vector):
        var, (parent, index) = deref.root().var, deref.srcs
        is_compact = var and "compact" in var.slot.flags and not isinstance(index, Const)
        if is_compact or isinstance(as_deref(parent).type, Vector):
            return Trait.IO_VARIABLES | Trait.INDEXED_COMPONENTS
    return Trait.IO_VARIABLES


def _trait_of_alu(alu: Alu) -> Trait | None:
    if alu.op.output.kind == "b" and alu.bits > 1:
        return Trait.WIDE_BOOLEANS
    if alu.op.name == "bitfield_reverse" and alu.bits != 32:
        return Trait.ODD_SIZED_REVERSALS
    return Trait.REPLICATED_DOT_PRODUCTS if alu.op.name.endswith("_replicated") else None


def uses_subgroups(shader: Shader) -> bool:
    return any(
        isinstance(i, Intrinsic) and i.op.action == "subgroup" for i in shader.instructions()
    )


def has_continue(loop: Loop) -> bool:
    """Whether a `continue` acts on this loop, and not on one inside it."""
    pending: list[Node] = list(loop.body)
    while pending:
        node = pending.pop()
        if isinstance(node, If):
            pending += node.then_body + node.else_body
        elif isinstance(node, Block) and node.jump and node.jump.kind == "continue":
            return True
    return False


def subgroup_barriers_of_the_workgroup(shader: Shader) -> list[Intrinsic]:
    """Those of subgroup scope, if the header promises that one subgroup holds all invocations."""
    if not 1 < math.prod(shader.workgroup_size) <= shader.least_subgroup_size:
        return []
    return [
        instr
        for instr in shader.instructions()
        if isinstance(instr, Intrinsic)
        and instr.op.action == "barrier"
        and SUBGROUP_SCOPE in (instr.indices["execution_scope"], instr.indices["memory_scope"])
    ]
