"""Expands one instruction of a stage to core NIR, by its setting alone."""

from collections.abc import Iterator

from ....ir.clone import clone_instr
from ....ir.errors import UnsupportedError
from ....ir.flags import Access, Mode
from ....ir.nodes import Const, Deref, Instr, Intrinsic, Tex, Undef, Variable, as_deref
from ....ir.stage_intrinsics import DERIVATIVES, STAGE_INTRINSICS
from ....ir.stages import Stage, facts_of
from ....ir.types import Indexable, Struct, Vector
from . import emission, raster, sampler, varyings
from .code import known
from .setting import Site
from .system_values import NAMES, name_of_variable, shaped, system_value

_PASSED_ON = "no semantics for an input or an output that is passed on"
_WRITES = ("store", "atomic", "copy", "memcpy")


def stage_variable(value: Instr) -> Variable | None:
    """The input, output or system value with a meaning here that `value` points into."""
    var = value.root().var if isinstance(value, Deref) else None
    if var is None or not var.mode & Mode.STAGE_IO:
        return None
    return var if var.mode != Mode.SYSTEM or name_of_variable(var) else None


def expand(site: Site, instr: Instr) -> Instr | None:
    """As an `Expander`."""
    if isinstance(instr, Tex):
        return sampler.sample(site, instr) if sampler.is_modelled(instr) else None
    if not isinstance(instr, Intrinsic):
        if not isinstance(instr, Deref) and any(map(stage_variable, instr.srcs)):
            raise UnsupportedError(_PASSED_ON)
        return None
    op = instr.op
    if op.action in _WRITES and site.setting.stage == Stage.FRAGMENT:
        modes = op.mode or as_deref(instr.srcs[0]).modes
        if modes & Mode.OBSERVABLE:
            return raster.unless_a_helper(site, lambda: _unguarded(site, instr))
    if any(map(stage_variable, instr.srcs)):
        if not isinstance(instr.srcs[0], Deref):
            raise UnsupportedError(_PASSED_ON)
        return _through_derefs(site, instr)
    if op.name in STAGE_INTRINSICS and not any(isinstance(src, Deref) for src in instr.srcs):
        return _of_the_stage(site, instr)
    if op.name in STAGE_INTRINSICS and op.action != "function":
        raise UnsupportedError(f"no semantics for {op.name} of a pointer")
    if op.action == "barrier":
        return _barrier(site, instr)
    if op.action == "subgroup" and not (
        is_of_a_quad(instr) and site.setting.stage == Stage.FRAGMENT
    ):
        raise UnsupportedError(f"no semantics for {op.name} outside a compute shader")
    return None


def is_of_a_quad(instr: Instr) -> bool:
    """Whether it shows, in a fragment shader, what the other invocations of the quad do."""
    if isinstance(instr, Tex):
        return instr.params.has_implicit_derivative and sampler.is_modelled(instr)
    return isinstance(instr, Intrinsic) and (
        instr.op.name in DERIVATIVES or instr.op.name.startswith("quad_")
    )


def _unguarded(site: Site, write: Intrinsic) -> Instr:
    if any(map(stage_variable, write.srcs)):
        return _through_derefs(site, write)
    site.builder.add(twin := clone_instr(write))
    return twin


def _barrier(site: Site, barrier: Intrinsic) -> Instr:
    """A patch's outputs lie in shared memory, and no other stage has any."""
    modes = barrier.indices["memory_modes"] & ~Mode.SHARED
    if modes & Mode.SHADER_OUT and site.setting.shares_outputs:
        modes |= Mode.SHARED
    site.builder.add(twin := clone_instr(barrier))
    twin.indices["memory_modes"] = modes & ~Mode.SHADER_OUT
    return twin


def _require(site: Site, instr: Intrinsic, stage: Stage) -> None:
    if site.setting.stage != stage:
        what = "a discard" if instr.op.action == "discard" else instr.op.name
        raise UnsupportedError(f"no semantics for {what} outside a {stage.lower()} shader")


def _of_the_stage(site: Site, instr: Intrinsic) -> Instr:
    op, name = instr.op, instr.op.name.removeprefix("load_")
    operand = instr.srcs[0] if instr.srcs else None
    if op.action == "output":
        varyings.store_lowered(site, instr)
    elif op.action == "emit":
        _require(site, instr, Stage.GEOMETRY)
        emission.expand(site, instr)
    elif op.action == "read_back":
        return varyings.load_output(site, varyings.place_of_intrinsic(site, instr), instr)
    elif "slot" in op.sources:
        shares = operand if "barycentric" in op.sources else None
        return varyings.load_input(site, varyings.place_of_intrinsic(site, instr), instr, shares)
    elif name in NAMES:
        return shaped(site, system_value(site, name), instr)
    else:
        _require(site, instr, Stage.FRAGMENT)
        return _of_a_fragment(site, instr, operand)
    return instr


def _of_a_fragment(site: Site, instr: Intrinsic, operand: Instr | None) -> Instr:
    name = instr.op.name
    if instr.op.action == "discard":
        assert facts_of(site.setting.stage).can_discard
        raster.discard(site, name, operand)
        return instr
    if name in DERIVATIVES:
        return raster.derivative(site, name, instr.srcs[0])
    if name == "load_sample_pos_from_id":
        value = raster.sample_position(site.code, site.code("u2u32", instr.srcs[0]))
    else:
        where = name.removeprefix("load_barycentric_")
        value = raster.barycentric(site, instr.op.io.slot.interpolation, where, operand)
    return value if instr.bits == 32 else site.code(f"f2f{instr.bits}", value)


def _system_variable(site: Site, deref: Deref, like: Instr, access: int) -> Instr:
    root, *links = deref.path()
    name = name_of_variable(root.var) if root.var else None
    if not name or links[1:] or (links and links[0].kind != "array"):
        raise UnsupportedError("no semantics for such a part of a system value")
    if name == "helper_invocation" and access & Access.VOLATILE:
        name = "is_helper_invocation"
    code, whole = site.code, system_value(site, name)
    if not links:
        return shaped(site, whole, like)
    index = code.value(code.below(known(links[0].srcs[1]), whole.width))
    chosen = code.parts(whole, 0)
    for number in range(1, whole.width):
        chosen = code("bcsel", code("ieq", index, number), code.parts(whole, number), chosen)
    return chosen


def _load(site: Site, deref: Deref, access: int) -> Instr:
    leaf = deref.type
    assert isinstance(leaf, Vector)
    if (var := stage_variable(deref)) is None:
        return site.builder.intrinsic(
            "load_deref", deref, bits=leaf.bits, width=leaf.width, access=access
        )
    like = Undef(leaf.bits, leaf.width, [])
    if var.mode == Mode.SYSTEM:
        return _system_variable(site, deref, like, access)
    return varyings.load_variable(site, deref, like)


def _through_derefs(site: Site, instr: Intrinsic) -> Instr:
    op, first = instr.op, as_deref(instr.srcs[0])
    var = stage_variable(first)
    if op.action == "load" and var and var.mode == Mode.SYSTEM:
        return _system_variable(site, first, instr, instr.indices["access"])
    if op.action == "load":
        return varyings.load_variable(site, first, instr)
    if "input" in op.sources and var and var.mode == Mode.SHADER_IN:
        _require(site, instr, Stage.FRAGMENT)
        where, operand = op.name.removeprefix("interp_deref_"), next(iter(instr.srcs[1:]), None)
        return varyings.load_variable(site, first, instr, where, operand)
    if op.action == "store":
        varyings.store_variable(site, first, instr.source("value"), instr.indices["write_mask"])
    elif op.action == "copy":
        _copy(site, instr)
    else:
        raise UnsupportedError(f"no semantics for {op.name} on an input or an output")
    return instr


def _copy(site: Site, copy: Intrinsic) -> None:
    goals, origins = (list(_leaves(site, as_deref(end))) for end in copy.srcs)
    values = [_load(site, origin, copy.indices["src_access"]) for origin in origins]
    for goal, value in zip(goals, values, strict=True):
        if stage_variable(goal):
            varyings.store_variable(site, goal, value, -1)
        else:
            site.builder.intrinsic("store_deref", goal, value, access=copy.indices["dst_access"])


def _leaves(site: Site, deref: Deref) -> Iterator[Deref]:
    """A deref of each vector that a copy's end spans."""
    root, *links = deref.path()
    wildcard = next((n for n, link in enumerate(links) if link.kind == "array_wildcard"), None)
    return _below(site, deref, []) if wildcard is None else _below(site, root, links)


def _below(site: Site, deref: Deref, links: list[Deref]) -> Iterator[Deref]:
    builder, whole = site.builder, deref.type
    link = links[0] if links else None
    if link and link.kind != "array_wildcard":
        twin = clone_instr(link)
        twin.srcs[0] = deref
        builder.add(twin)
        yield from _below(site, twin, links[1:])
    elif isinstance(whole, Struct):
        for field in range(len(whole.fields)):
            yield from _below(site, builder.deref_struct(deref, field), [])
    elif isinstance(whole, Vector):
        yield deref
    else:
        assert isinstance(whole, Indexable)
        for number in range(whole.length):
            index: Const = builder.const(deref.bits, number)
            yield from _below(site, builder.deref_array(deref, index), links[1:])
