"""Edits that shorten and narrow the computation of values."""

from collections.abc import Iterator
from functools import partial

from ...ir.builder import Builder
from ...ir.clone import clone_instr
from ...ir.edit import has_effect, replace_uses
from ...ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    Function,
    Instr,
    Intrinsic,
    Phi,
    Shader,
    Tex,
    blocks,
)
from ...ir.opcodes import ALU_OPS
from .shape import PLAIN_OPS
from .tidy import Edit, at_entry, placed

_SEARCH_DEPTH = 3
_MOST_CONSTANTS_TO_TRY = 6
_MOST_STORES_TO_MOVE = 3
_FLOAT_ONES = {16: 0x3C00, 32: 0x3F80_0000, 64: 0x3FF0 << 48}


def _values(shader: Shader) -> Iterator[tuple[Function, Block, Instr]]:
    for function, block, instr in placed(shader):
        if instr.width and not isinstance(instr, Const | Deref):
            yield function, block, instr


def _have_one_shape(first: Instr, second: Instr) -> bool:
    return (first.bits, first.width) == (second.bits, second.width) and first is not second


def _splat(like: Instr, value: int) -> Const:
    return Const(like.bits, like.width, [], (value,) * like.width)


def _replace(function: Function, old: Instr, new: Instr, *added: Instr) -> None:
    replace_uses(function, {old: new})
    at_entry(function, *added)


def bypass_values(shader: Shader) -> Iterator[Edit]:
    """Replace a value by one of its own operands, or by 0 or 1."""
    for function, _, instr in _values(shader):
        for operand in dict.fromkeys(instr.srcs):
            # A load's address is no value of the kind that it loads.
            is_address = isinstance(operand, Deref) and isinstance(instr, Intrinsic | Tex)
            if _have_one_shape(operand, instr) and not is_address:
                yield partial(_replace, function, instr, operand)
        for constant in (_splat(instr, 0), _splat(instr, 1)):
            yield partial(_replace, function, instr, constant, constant)


def substitute_values(shader: Shader) -> Iterator[Edit]:
    """Replace a value by one further up, by an edge value, or by a load."""
    for function, _, instr in _values(shader):
        above = [instr]
        for _ in range(_SEARCH_DEPTH):
            above = list(dict.fromkeys(src for value in above for src in value.srcs))
            for value in (value for value in above if not isinstance(value, Deref)):
                if _have_one_shape(value, instr) and value not in instr.srcs:
                    yield partial(_replace, function, instr, value)
        if instr.bits == 1:
            continue
        sign = 1 << instr.bits - 1
        for bits in (2 * sign - 1, sign, _FLOAT_ONES.get(instr.bits, sign - 1)):
            constant = _splat(instr, bits)
            yield partial(_replace, function, instr, constant, constant)
        yield partial(_load_instead, shader, function, instr)


def _load_instead(shader: Shader, function: Function, instr: Instr) -> None:
    builder = Builder.detached()
    zero = builder.const(32, 0)
    load = builder.intrinsic(
        "load_ssbo", zero, zero, bits=instr.bits, width=instr.width, align_mul=instr.bits // 8
    )
    shader.num_ssbos = shader.num_ssbos or 1
    _replace(function, instr, load, zero, load)


def share_constants(shader: Shader) -> Iterator[Edit]:
    """Let one constant do the work of two, equal ones first."""
    constants = [
        (f, block, instr) for f, block, instr in placed(shader) if isinstance(instr, Const)
    ]
    for function, _, old in constants:
        others = {
            new.values: (block, new)
            for owner, block, new in constants
            if owner is function and _have_one_shape(old, new)
        }
        order = sorted(others, key=lambda values: (values != old.values, values))
        for values in order[:_MOST_CONSTANTS_TO_TRY]:
            yield partial(_share, function, old, *others[values])


def _share(function: Function, old: Instr, block: Block, new: Instr) -> None:
    block.instrs.remove(new)
    _replace(function, old, new, new)


def narrow_vectors(shader: Shader) -> Iterator[Edit]:
    """Keep one component of a vector."""
    for function, block, instr in placed(shader):
        is_vector = instr.width > 1 and not isinstance(instr, Deref) and not has_effect(instr)
        has_lanes = isinstance(instr, Const | Alu)
        for lane in range(instr.width if has_lanes else 1) if is_vector else ():
            yield partial(_narrow, function, block, instr, lane)


def _narrow(function: Function, block: Block, vector: Instr, lane: int) -> None:
    scalar = clone_instr(vector)
    scalar.width = 1
    if isinstance(scalar, Const):
        scalar.values = (scalar.values[lane],)
    elif isinstance(scalar, Alu) and scalar.op.name.startswith("vec"):
        scalar.op = ALU_OPS["mov"]
        scalar.srcs, scalar.swizzles = [scalar.srcs[lane]], [scalar.swizzles[lane]]
    elif isinstance(scalar, Alu) and not scalar.op.output.width:
        scalar.swizzles = [swizzle[lane : lane + 1] for swizzle in scalar.swizzles]
    block.instrs[block.instrs.index(vector)] = scalar
    for user in (instr for other in blocks(function.body) for instr in other.instrs):
        if isinstance(user, Alu):
            pairs = zip(user.srcs, user.swizzles, strict=True)
            user.swizzles = [(0,) * len(read) if src is vector else read for src, read in pairs]
        elif isinstance(user, Intrinsic) and vector in user.srcs and "write_mask" in user.indices:
            user.indices["write_mask"] = 1
    replace_uses(function, {vector: scalar})


def store_sooner(shader: Shader) -> Iterator[Edit]:
    """In place of a store, store an earlier value where it is made: it may be wrong already."""
    stores = [
        (block, instr)
        for _, block, instr in placed(shader)
        if isinstance(instr, Intrinsic) and instr.op.action in ("store", "atomic", "copy")
    ]
    for old in stores[:_MOST_STORES_TO_MOVE]:
        for _, block, value in reversed(list(_values(shader))):
            for binding in (0, 1) if value is not old[1] else ():
                yield partial(_store, shader, block, value, binding, *old)


def _store(
    shader: Shader, block: Block, value: Instr, binding: int, old_block: Block, old: Instr
) -> None:
    builder = Builder.detached()
    stored = builder.alu("b2i32", value) if value.bits == 1 else value
    zero = builder.const(32, 0)
    builder.intrinsic(
        "store_ssbo",
        stored,
        builder.const(32, binding) if binding else zero,
        zero,
        write_mask=(1 << value.width) - 1,
        align_mul=stored.bits // 8,
    )
    shader.num_ssbos = max(shader.num_ssbos, binding + 1)
    position = len(block.phis) if isinstance(value, Phi) else block.instrs.index(value) + 1
    block.instrs[position:position] = builder.block.instrs
    old_block.instrs.remove(old)


def use_plain_ops(shader: Shader) -> Iterator[Edit]:
    """An unusual opcode that survives this is one that the failure needs."""
    for _, _, instr in placed(shader):
        if isinstance(instr, Alu) and instr.op.name not in PLAIN_OPS:
            for op in (ALU_OPS[name] for name in PLAIN_OPS):
                is_alike = (op.output.kind == "b") == (instr.bits == 1)
                if is_alike and len(op.inputs) <= len(instr.srcs):
                    yield partial(_change_op, instr, op.name)


def _change_op(alu: Alu, name: str) -> None:
    alu.op, alu.flags = ALU_OPS[name], 0
    del alu.srcs[len(alu.op.inputs) :], alu.swizzles[len(alu.op.inputs) :]
