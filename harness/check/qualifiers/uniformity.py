"""An access may lose `non-uniform` only if its index is the same in all invocations."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ....interp.concrete.numpy_floats import Lanes
from ....interp.concrete.run import run_target
from ....interp.concrete.tracing import Sighting, Tracer
from ....interp.concrete.uniformity import unlike_the_first
from ....ir.flags import Access, Mode
from ....ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    If,
    Instr,
    Intrinsic,
    Node,
    Shader,
    Tex,
    as_deref,
    blocks,
    bodies,
    walk,
)
from ....ir.stages import Stage
from ....ir.types import Array
from .pair import Breach, Doubt, Findings, Pair
from .values import bounds_of

_LOST = "an access is no longer non-uniform, though its index differs between invocations"
_RESOURCES = Mode.SSBO | Mode.UBO | Mode.IMAGE | Mode.UNIFORM
_SAME_FOR_ALL = _RESOURCES | Mode.PUSH_CONST | Mode.CONSTANT | Mode.GLOBAL | Mode.SHARED
_AGREED = (
    "read_first_invocation", "first_invocation", "last_invocation", "vote_any", "vote_all",
    "vote_ieq", "ballot", "load_workgroup_id", "load_workgroup_size", "load_num_workgroups",
    "load_base_workgroup_id", "load_base_global_invocation_id", "load_subgroup_size",
    "load_num_subgroups", "load_subgroup_id", "load_draw_id", "load_base_instance",
    "load_base_vertex", "load_first_vertex",
)  # fmt: skip
"""The same in a whole subgroup, whatever their operands."""
_PASSING_ON = ("load_uniform", "load_ubo_vec4", "load_kernel_input")
_VARYINGS = (
    "load_input", "load_interpolated_input", "load_frag_coord", "load_vertex_id",
    "load_vertex_id_zero_base", "load_instance_id",
)  # fmt: skip


def _indices_in(handle: Instr) -> Iterator[Instr]:
    """What picks the resource: a binding, or the indices of a descriptor or an array of them."""
    if isinstance(handle, Deref):
        first, *links = handle.path()
        if first.var is None:
            is_descriptor = handle.modes & _RESOURCES and isinstance(
                first.srcs[0], Intrinsic | Deref
            )
            yield from _indices_in(first.srcs[0]) if is_descriptor else ()
        elif first.var.mode & _RESOURCES:
            for link in links:
                if link.kind != "array" or not isinstance(as_deref(link.srcs[0]).type, Array):
                    break
                yield link.srcs[1]
    elif isinstance(handle, Intrinsic) and handle.op.action == "descriptor":
        yield from _indices_in(handle.srcs[0])
    elif isinstance(handle, Alu) and handle.op.name == "mov" and handle.srcs[0].width > 1:
        is_descriptor = isinstance(s := handle.srcs[0], Intrinsic) and s.op.action == "descriptor"
        yield from _indices_in(s) if is_descriptor else [handle]
    elif not isinstance(handle, Const):
        yield handle


def _indices(instr: Instr, flagged: bool) -> list[Instr]:
    """Those that the instruction says may differ, or those that it promises do not."""
    handles = []
    if isinstance(instr, Tex):
        says = {
            "texture": instr.params.texture_non_uniform,
            "sampler": instr.params.sampler_non_uniform,
        }
        pairs = zip(instr.kinds, instr.srcs, strict=True)
        handles = [src for kind, src in pairs if says.get(kind.partition("_")[0]) == flagged]
    elif isinstance(instr, Intrinsic):
        for role, index in _HANDLES:
            if role in instr.op.sources and flagged == bool(
                instr.indices[index] & Access.NON_UNIFORM
            ):
                handles.append(instr.source(role))
    return [index for handle in handles for index in _indices_in(handle)]


_HANDLES = (("block", "access"), ("deref", "access"), ("dst", "dst_access"), ("src", "src_access"))


def _is_varying(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and (
        instr.op.name in _VARYINGS or (instr.op.action == "load" and instr.modes == Mode.SHADER_IN)
    )


def _starts_divergence(instr: Instr) -> bool:
    if not isinstance(instr, Intrinsic) or instr.op.name in _PASSING_ON:
        return False
    if instr.op.action in ("load", "size"):
        return bool(instr.modes & ~_SAME_FOR_ALL)
    return instr.op.action != "descriptor"


def _divergent(shader: Shader) -> set[Instr]:
    """Every value that may differ between the invocations that compute it together."""
    found: set[Instr] = set()

    def visit(body: list[Node]) -> None:
        for position, node in enumerate(body):
            if isinstance(node, Block):
                for instr in node.instrs:
                    is_agreed = isinstance(instr, Intrinsic) and instr.op.name in _AGREED
                    if not is_agreed and (
                        _starts_divergence(instr) or found.intersection(instr.srcs)
                    ):
                        found.add(instr)
                continue
            for inner in bodies(node):
                visit(inner)
            branches = [node] if isinstance(node, If) else walk([node])
            if any(isinstance(n, If) and n.condition in found for n in branches):
                joins = blocks([body[position + 1]] + ([] if isinstance(node, If) else [node]))
                found.update(phi for block in joins for phi in block.phis)

    size = -1
    while size < len(found):
        size = len(found)
        for function in shader.functions:
            visit(function.body)
            if not function.structured:
                found.update(phi for block in blocks(function.body) for phi in block.phis)
    return found


def _origins(value: Instr) -> set[Instr]:
    pending, seen = [value], {value}
    while pending:
        if isinstance(instr := pending.pop(), Alu):
            pending += (fresh := set(instr.srcs) - seen)
            seen |= fresh
    return seen


def _is_free_varying(shader: Shader, index: Instr) -> bool:
    """Whether it is computed from a stage's inputs, and no branch tests those."""
    varyings = set(filter(_is_varying, _origins(index)))
    nodes = (node for function in shader.functions for node in walk(function.body))
    tested = (_origins(node.condition) for node in nodes if isinstance(node, If))
    return bool(varyings) and not any(varyings & origins for origins in tested)


def _differs(sighting: Sighting, values: Lanes, counted: Lanes, group: int, size: int = 0) -> Lanes:
    """For each group of lanes, whether the active ones of any subgroup of `size` disagree."""
    differs = unlike_the_first(values[0], sighting.mask & counted, group, size or group)
    return np.asarray(differs.reshape(-1, group).any(axis=1))


def _lost(pair: Pair) -> dict[Instr, list[Instr]]:
    """The result's instructions that promise a uniform index, where the earlier ones did not."""
    before, after = pair.before, pair.after
    old, new = (
        [i for i in side.shader.instructions() if type(i) in (Intrinsic, Tex)]
        for side in (before, after)
    )
    if not (flagged := {before.numbers[index] for i in old for index in _indices(i, True)}):
        return {}
    promised = Counter(before.numbers[index] for i in old for index in _indices(i, False))
    now = Counter(after.numbers[index] for i in new for index in _indices(i, False))
    counts = [sum(len(_indices(i, True)) for i in instrs) for instrs in (old, new)]
    # The pass may have rewritten the index too, and then only the counts tell.
    is_rewritten = counts[1] < counts[0] and now.total() > promised.total()
    lost = {n for n in now - promised if n in flagged or (is_rewritten and n not in promised)}
    return {
        i: found
        for i in new
        if (found := [x for x in _indices(i, False) if after.numbers[x] in lost])
    }


def judge(pair: Pair) -> Findings:
    if not (lost := _lost(pair)):
        return
    shader = pair.after.shader
    divergent = _divergent(shader)

    def may_differ(index: Instr) -> bool:
        bounds = bounds_of(index, shader)
        return index in divergent and bounds.least != bounds.most

    lost = {instr: indices for instr, indices in lost.items() if any(map(may_differ, indices))}
    watching = pair.after.watching(dict.fromkeys(lost, lambda copy: _indices(copy, False)))
    for source in pair.sources if lost else ():
        run_target(watching, source, tracer := Tracer())
        counted, instrs = source.finished.repeat(source.invocations), list(lost)
        for sighting in tracer.sightings:
            instr = instrs[sighting.number]
            for index, values in zip(_indices(instr, False), sighting.values, strict=True):
                if index not in lost[instr]:
                    continue
                inputs = _differs(
                    sighting, values, counted, source.invocations, shader.subgroup_size
                )
                if inputs.any():
                    yield Breach(_LOST, source.inputs.lane(int(inputs.argmax())))
                # One invocation runs, and its neighbours' inputs may be those of any other run.
                is_free = shader.stage != Stage.COMPUTE and _is_free_varying(shader, index)
                if is_free and _differs(sighting, values, counted, len(counted)).any():
                    yield Breach(_LOST)
    if lost:
        yield Doubt("whether an index that is no longer marked non-uniform is uniform")
