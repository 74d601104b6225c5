"""A geometry shader's vertices and primitives.

Each vertex has rows of its own in the windows, so that all outputs are undefined after it. A note
beside it holds its stream, and whether a new primitive starts with it.
"""

from typing import Final

from ....ir.nodes import Instr, Intrinsic
from .code import Count
from .setting import Site
from .windows import EMITTED, Cell

STREAM_MASK: Final = 3


def row_of(site: Site, vertex: Count, stream: Count) -> Count:
    return site.code.sum(site.code.sum(1, vertex, site.setting.streams), stream)


def _check_count(site: Site, given: Instr, stream: int) -> None:
    """A lowering may count each stream by itself, or all together."""
    code, state = site.code, site.state
    counts = state.get("counts", 1, stream), state.get("emitted")
    is_wrong = code("iand", *(code("ine", given, count) for count in counts))
    state.set("miscounts", code("ior", state.get("miscounts"), code("b2i32", is_wrong)))


def _emit(site: Site, stream: int) -> None:
    code, state = site.code, site.state
    # More vertices than the header allows have no meaning.
    vertex = code.below(state.get("emitted"), site.setting.most_emitted)
    note = code("ior", state.get("cuts", 1, stream), stream)
    site.published.store(code, Cell(EMITTED, 0, row_of(site, vertex, 0)), note)
    state.set("emitted", code.sum(vertex, 1))
    state.set("counts", code.sum(state.get("counts", 1, stream), 1), stream)
    state.set("cuts", 0, stream)


def expand(site: Site, instr: Intrinsic) -> None:
    name, stream = instr.op.name, instr.op.io.streams & STREAM_MASK
    if instr.srcs and (stream < site.setting.streams or not name.startswith("set_")):
        _check_count(site, instr.srcs[0], stream)
    if name.startswith("emit"):
        _emit(site, stream)
    elif name.startswith("end") and not site.setting.makes_points:
        has_begun = site.code("ine", site.state.get("counts", 1, stream), 0)
        site.state.set("cuts", site.code("bcsel", has_begun, STREAM_MASK + 1, 0), stream)
