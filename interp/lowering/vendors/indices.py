"""Reads the indices of a vendor's intrinsic, as a driver's hook or a dump gives them."""

from ....ir.builder import Builder
from ....ir.foreign import foreign_op, indices_in
from ....ir.nodes import Instr, Intrinsic


def index(instr: Intrinsic, name: str) -> int:
    text = indices_in(instr.op).get(name, "0")
    return int(text, 0) if text.lstrip("-")[:1].isdecimal() else 0


def write_mask(store: Intrinsic) -> int:
    whole = (1 << store.srcs[0].width) - 1
    return index(store, "write_mask") or store.op.io.write_mask or whole


def fixed_word(builder: Builder, space: str, address: Instr) -> Instr:
    """One of memory that the driver fills, and that no shader writes."""
    op = foreign_op("load_kernel_input", 1, f"space={space}")
    assert op
    builder.add(word := Intrinsic(32, 1, [address], op, {}))
    return word
