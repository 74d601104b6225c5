"""Works out what the free values of snippets must be, from the ways in which they are used."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ..flags import Mode
from ..nodes import Alu, Deref, Function, If, Instr, Intrinsic, Phi, Tex, blocks, walk
from ..types import Vector

_POINTER_ROLES = ("deref", "dst", "src")


class _Use(NamedTuple):
    """What one use tells. A size of 0 tells nothing."""

    value: Instr
    bits: int = 0
    width: int = 1
    kind: str = ""
    """An operand's letter, or `pointer`, `sampler` or `opaque`."""
    likely_bits: int = 0
    peers: tuple[Instr, ...] = ()
    """Values that have the same size."""


@dataclass
class FreeShape:
    """All that the uses of one free value tell."""

    bits: int = 0
    width: int = 1
    kinds: set[str] = field(default_factory=set)
    is_guessed: bool = False
    """Whether no use gives its size."""


def free_shapes(functions: list[Function], names: Mapping[Instr, str]) -> dict[str, FreeShape]:
    """`names` has the placeholders of all versions. The first use that gives a size decides it."""
    shapes = {name: FreeShape() for name in names.values()}
    uses = [use for function in functions for use in _uses(function) if use.value in names]

    def bits_of(value: Instr) -> int:
        return shapes[names[value]].bits if value in names else value.bits

    def spread() -> None:
        is_changed = True
        while is_changed:
            is_changed = False
            for use in uses:
                shape = shapes[names[use.value]]
                if not shape.bits:
                    shape.bits = use.bits or max(map(bits_of, use.peers), default=0)
                    is_changed |= bool(shape.bits)

    spread()
    for use in sorted(uses, key=lambda use: not use.likely_bits):
        shape = shapes[names[use.value]]
        shape.width = max(shape.width, use.width)
        shape.kinds.add(use.kind)
        if not shape.bits:
            shape.bits, shape.is_guessed = use.likely_bits or 32, not use.likely_bits
            if use.peers:
                spread()
    return shapes


def _uses(function: Function) -> Iterator[_Use]:
    for node in walk(function.body):
        if isinstance(node, If):
            yield _Use(node.condition, kind="b", likely_bits=1)
    for instr in (instr for block in blocks(function.body) for instr in block.instrs):
        if isinstance(instr, Alu):
            yield from _alu_uses(instr)
        elif isinstance(instr, Intrinsic):
            yield from _intrinsic_uses(instr)
        elif isinstance(instr, Tex):
            for kind, src in zip(instr.kinds, instr.srcs, strict=True):
                width = instr.params.source_width(kind) or 1
                yield _Use(src, 0, width, "sampler" * kind.endswith("_deref"), 32)
        elif isinstance(instr, Phi | Deref):
            is_index = isinstance(instr, Deref) and instr.kind != "cast"
            yield from (_Use(src, instr.bits, 1 if is_index else instr.width) for src in instr.srcs)
        else:
            yield from (_Use(src, kind="opaque") for src in instr.srcs)


def _alu_uses(alu: Alu) -> Iterator[_Use]:
    operands = list(zip(alu.op.inputs, alu.srcs, alu.swizzles, strict=True))
    unsized = tuple(src for operand, src, _ in operands if not operand.bits)
    for operand, src, swizzle in operands:
        use = _Use(src, operand.bits, max(swizzle) + 1, operand.kind)
        if operand.kind == "b" and operand.bits <= 1:
            # An old dump's booleans have 32 bits under the same opcodes.
            yield use._replace(bits=0, likely_bits=1)
        elif operand.bits:
            yield use
        else:
            yield use._replace(bits=0 if alu.op.output.bits else alu.bits, peers=unsized)


def _intrinsic_uses(instr: Intrinsic) -> Iterator[_Use]:
    op = instr.op
    first = instr.srcs[0] if instr.srcs else None
    # The validator has not counted the sources yet.
    for role, src, width in zip(op.sources, instr.srcs, op.source_widths, strict=False):
        if role == "deref" and op.name in ("load_deref", "store_deref", "deref_atomic"):
            yield _Use(src, 32, kind="pointer")
        elif role in (*_POINTER_ROLES, "reg", "resource"):
            yield _Use(src, kind="opaque")
        elif role in ("condition", "truth"):
            yield _Use(src, kind="b", likely_bits=1)
        elif role in ("data", "compare") or (role in ("value", "next") and instr.width):
            yield _Use(src, instr.bits * (instr.bits > 1), instr.width)
        elif role == "value" and isinstance(first, Deref) and isinstance(first.type, Vector):
            yield _Use(src, first.type.bits, first.type.width)
        elif role == "value":
            mask = instr.indices.get("write_mask") or op.io.write_mask or 1
            yield _Use(src, 0, 4 if op.mode == Mode.IMAGE else mask.bit_length())
        else:
            is_address = role == "offset" and op.mode == Mode.GLOBAL
            is_barycentric = op.name == "load_interpolated_input" and src is first
            yield _Use(src, 0, width or 1 + is_barycentric, "", 64 if is_address else 32)
