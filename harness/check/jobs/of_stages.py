"""The jobs of lowerings on inputs, outputs, system values and textures."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from ....interp.lowering.graphics.expansions import stage_variable
from ....ir.flags import MODE_NAMES, Mode
from ....ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    Tex,
    Variable,
    blocks,
    walk,
)
from ....ir.stages import Stage
from ....ir.textures import NO_GATHER_OFFSETS, TEX_DEREFS
from .order import Demand, Forms, Order, if_asked

_SCALARISED = ("load_ubo", "load_ssbo", "load_global", "store_ssbo", "store_global")
_SAMPLER_DIMS = ("1D", "2D", "3D", "Cube", "Rect", "Buf", "External", "2D-MSAA")
"""In the order of Mesa's masks."""


def _variables(order: Order, modes: int) -> Forms:
    for instr in order.intrinsics():
        if any(var.mode & modes for var in filter(None, map(stage_variable, instr.srcs))):
            yield f"a {instr.op.name}", Demand.GOES


def _io_variables(order: Order) -> Forms:
    return _variables(order, Mode.SHADER_IN | Mode.SHADER_OUT)


def _system_values(order: Order) -> Forms:
    return _variables(order, Mode.SYSTEM)


def _dispatch_values(order: Order) -> Forms:
    """It lowers what it has just made too, so the few that it keeps may come and go."""
    given = order.arguments.get
    return order.named(
        load_workgroup_size=Demand.GOES,
        load_local_invocation_id=if_asked(given("local_ids") == 1, Demand.FREE),
        load_local_invocation_index=if_asked(given("local_ids") == 2),
        load_workgroup_id=if_asked(given("lower_workgroup_id_to_index")),
        load_global_invocation_id=if_asked(not order.options.get("has_cs_global_id"), Demand.FREE),
        load_base_workgroup_id=if_asked(not given("has_base_workgroup_id")),
        load_base_global_invocation_id=if_asked(not given("has_base_global_invocation_id")),
    )


def _private_globals(order: Order) -> Forms:
    users = defaultdict[Variable, set[Function]](set)
    for function in order.shader.functions:
        for deref in (instr for block in blocks(function.body) for instr in block.instrs):
            if isinstance(deref, Deref) and deref.var and deref.var.mode == Mode.SHADER_TEMP:
                users[deref.var].add(function)
    for functions in users.values():
        yield "a global of one function", if_asked(len(functions) == 1, Demand.FREE)


def _vector_accesses(order: Order) -> Forms:
    for instr in order.intrinsics():
        op = instr.op
        if op.io.slot.location:
            mode = "in" if op.action == "function" else "out"
        elif op.name in _SCALARISED:
            mode = next(name for name, bit in MODE_NAMES.items() if bit == op.mode)
        else:
            continue
        if (instr.source("value") if "value" in op.sources else instr).width > 1:
            is_filtered = order.arguments.get("filter")
            demand = if_asked(order.has("mask", mode))
            yield f"a {op.name} of a vector", Demand.FREE if is_filtered else demand


def _indirect_inputs(order: Order) -> Forms:
    for instr in order.intrinsics():
        if instr.op.io.slot.location and not isinstance(instr.source("slot"), Const):
            yield f"an indirect {instr.op.name}", if_asked(instr.op.action == "function")


def _conditional_discards(order: Order) -> Forms:
    """Moving a `terminate` out of a loop makes it conditional."""
    is_moved = order.has("options", "move_terminate_out_of_loops")
    is_lowered = order.has("options", "lower_terminate_if_to_cf")
    return order.named(
        demote_if=if_asked(order.has("options", "lower_demote_if_to_cf")),
        terminate_if=Demand.FREE if is_moved else if_asked(is_lowered),
    )


def _terminates(order: Order) -> Forms:
    return order.named(terminate=Demand.GOES, terminate_if=Demand.GOES)


def _helper_tests(order: Order) -> Forms:
    return order.named(is_helper_invocation=Demand.GOES)


def _tess_coords(order: Order) -> Forms:
    return order.named(load_tess_coord=Demand.GOES)


def _uncounted_vertices(order: Order) -> Forms:
    return order.named(emit_vertex=Demand.GOES, end_primitive=Demand.GOES)


def _spares_helpers(condition: Instr) -> bool:
    is_negated = isinstance(condition, Alu) and condition.op.name == "inot"
    test = condition.srcs[0] if is_negated else None
    return isinstance(test, Intrinsic) and test.op.name == "is_helper_invocation"


def _unguarded_writes(order: Order) -> Forms:
    """Only those by address, or to an image that is no variable. A helper's are never seen here."""
    nodes = [node for function in order.shader.functions for node in walk(function.body)]
    guards = (node for node in nodes if isinstance(node, If) and _spares_helpers(node.condition))
    guarded = {inner for guard in guards for inner in walk(guard.then_body)}
    for block in (node for node in nodes if isinstance(node, Block) and node not in guarded):
        for op in (instr.op for instr in block.instrs if isinstance(instr, Intrinsic)):
            is_lowered = op.mode & (Mode.GLOBAL | Mode.IMAGE) and "deref" not in op.sources
            if is_lowered and op.action in ("store", "atomic"):
                is_asked = op.action == "atomic" or order.arguments["lower_plain_stores"]
                yield f"an unguarded {op.name}", if_asked(is_asked)


def _textures_of(order: Order) -> Iterator[Tex]:
    return (instr for instr in order.shader.own_instructions() if isinstance(instr, Tex))


def _samplers(order: Order) -> Forms:
    for tex in _textures_of(order):
        yield from ((f"a {kind}", Demand.GOES) for kind in tex.kinds if kind in TEX_DEREFS)


def _texture_forms(tex: Tex, order: Order) -> Forms:
    params, kinds, given = tex.params, tex.kinds, order.arguments.get
    if "projector" in kinds and isinstance(dims := given("lower_txp"), int):
        is_of_its_dim = dims >> _SAMPLER_DIMS.index(params.dim) & 1
        is_asked = is_of_its_dim or (params.is_array and given("lower_txp_array"))
        # The option goes by the kind of sampler that an op arrives with.
        arrivals = (t.params.dim for t in order.source.every(Tex) if "projector" in t.kinds)
        may_be_spared = params.dim == "2D" and any(
            dim in ("1D", "Rect") and not dims >> _SAMPLER_DIMS.index(dim) & 1 for dim in arrivals
        )
        yield "a projector", if_asked(is_asked and not may_be_spared, Demand.FREE)
    if params.op == "txf" and "offset" in kinds:
        yield "a fetch's offset", if_asked(given("lower_txf_offset"), Demand.FREE)
    if params.dim == "Rect" and params.uses_sampler:
        yield "a sample of a rectangle", if_asked(given("lower_rect"))
    if params.dim == "1D":
        is_asked = given("lower_1d") or ("comparator" in kinds and given("lower_1d_shadow"))
        yield "an op on a row of texels", if_asked(is_asked, Demand.FREE)
    if params.op == "txd":
        reasons = {
            "": True,
            "_shadow": "comparator" in kinds,
            "_clamp": "min_lod" in kinds,
            "_cube_map": params.dim == "Cube",
            "_3d": params.dim == "3D",
            "_array": params.is_array,
        }
        is_asked = any(applies and given(f"lower_txd{kind}") for kind, applies in reasons.items())
        may_go = given("optimize_txd") or given("lower_txd_cb")
        yield "a txd", if_asked(is_asked, Demand.FREE if may_go else Demand.STAYS)
    if params.op == "tg4" and params.gather_offsets != NO_GATHER_OFFSETS:
        yield "a gather with four offsets", if_asked(given("lower_tg4_offsets"))
    level = dict(zip(kinds, tex.srcs, strict=True)).get("lod")
    if params.op == "txs" and level and not (isinstance(level, Const) and level.values == (0,)):
        yield "a size at a level", if_asked(given("lower_txs_lod"))
    if params.op == "tex" and params.dim != "Rect" and order.shader.stage != Stage.FRAGMENT:
        yield "an implicit level", if_asked(given("lower_invalid_implicit_lod"))


def _textures(order: Order) -> Forms:
    """The options that have an effect make texture ops of their own."""
    for tex in () if order.has_effect else _textures_of(order):
        yield from _texture_forms(tex, order)


JOBS: Final = (
    _io_variables, _system_values, _dispatch_values, _private_globals, _vector_accesses,
    _indirect_inputs, _conditional_discards, _terminates, _helper_tests, _tess_coords,
    _uncounted_vertices, _unguarded_writes, _samplers, _textures,
)  # fmt: skip
