"""Stores to the outputs of a whole patch, which every invocation commonly makes alike."""

from functools import partial, reduce

from ....ir.nodes import Instr
from .setting import Site
from .windows import Cell


def store_once(site: Site, cell: Cell, value: Instr, mask: int) -> None:
    """Of those that store to one place together, the first does. Unlike values are undefined."""
    code, builder = site.code, site.builder

    def differs(own: Instr) -> Instr:
        first = builder.intrinsic("read_first_invocation", own, bits=own.bits, width=own.width)
        return code("ine", own, first)

    def for_any(test: Instr) -> Instr:
        return builder.intrinsic("vote_any", test, bits=1)

    is_repeat = differs(code.value(site.lane))
    for part in (part for part in (cell.slot, cell.component) if isinstance(part, Instr)):
        is_repeat = code("iand", is_repeat, code("inot", differs(part)))
    unlike = differs(value)
    lanes = (code.parts(unlike, lane) for lane in range(value.width) if mask >> lane & 1)
    is_unlike = reduce(partial(code, "ior"), lanes, code.value(0, 1))
    agreed = code.only_if(code("inot", for_any(code("iand", is_repeat, is_unlike))), value)
    # Whether inexact floats are alike is not known, which must not spoil a lone store.
    value = code("bcsel", for_any(is_repeat), agreed, value)
    with code.when(code("inot", is_repeat)):
        site.passed.store(code, cell._replace(row=0), value, mask)
