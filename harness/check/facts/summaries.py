"""Tests `shader_info`: each instruction that runs must show in the fields that tell of its kind."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from ....interp.lowering.graphics.expansions import stage_variable
from ....ir.flags import Mode
from ....ir.locations import is_arrayed, locations_of, slot_count
from ....ir.nodes import Alu, Const, Deref, Instr, Intrinsic, Shader, Tex, as_deref, blocks
from ....ir.stages import Stage
from ....ir.types import Struct, Vector, leaves
from ...model.facts import SUMMARIES, Fact
from .watching import Sight, Trial, Watched, name_of

_MEMORY = Mode.SSBO | Mode.GLOBAL | Mode.IMAGE
_WIDE = ("vote_", "read_", "shuffle", "reduce", "inclusive_", "exclusive_", "rotate")
_WORD = 64


class _Need(NamedTuple):
    """A bit that must be set in a field. Its number is `bit`, plus each index times its stride."""

    field: str
    bit: int = 0
    indices: tuple[tuple[Instr, int], ...] = ()


def claim_of(fact: Fact) -> str:
    return f"{SUMMARIES[fact.component]} is {fact.first:#x}"


def watch_all(facts: Mapping[int, Fact], watched: Watched, constants: Mapping[str, int]) -> None:
    """`facts` are by their place, and `constants` are the tree's enumerators."""
    for stage in watched.shader.stages:
        own = {block for function in stage.functions for block in blocks(function.body)}
        places = {SUMMARIES[f.component]: n for n, f in facts.items() if f.subject in own}
        for instr in stage.own_instructions():
            for need in (n for n in _needs(instr, stage, constants) if n.field in places):
                watched.place = places[need.field]
                test = partial(_test, facts[watched.place], need, name_of(instr))
                watched.before(instr, test, *(index for index, _ in need.indices))


def _test(fact: Fact, need: _Need, name: str, sight: Sight) -> Trial:
    bit, tested = np.full(sight.state.lanes, need.bit, np.uint64), sight.mask
    for value, (_, stride) in zip(sight.values, need.indices, strict=True):
        bit = bit + sight.state.values[value][0].astype(np.uint64) * stride
        tested = tested & sight.defined(value)
    tested = tested & (bit < _WORD)
    refuted = tested & (fact.first >> bit & 1 == 0)
    return Trial(tested, refuted, lambda lane: f"a {name} runs, which needs bit {bit[lane]}")


def _needs(instr: Instr, stage: Shader, constants: Mapping[str, int]) -> Iterator[_Need]:
    if isinstance(instr, Alu):
        values = (*instr.srcs, instr)
        for value, operand in zip(values, (*instr.op.inputs, instr.op.output), strict=True):
            field = "bit_sizes_float" if operand.kind == "f" else "bit_sizes_int"
            yield _Need(field, value.bits.bit_length() - 1)
    elif isinstance(instr, Tex):
        if instr.params.op == "tg4":
            yield _Need("uses_texture_gather")
        if instr.params.op in ("txs", "query_levels", "texture_samples"):
            yield _Need("uses_resource_info_query")
    elif isinstance(instr, Intrinsic):
        yield from (_Need(field) for field, applies in _flags(instr, stage).items() if applies)
        name = instr.op.name.upper().replace("LOAD_", "SYSTEM_VALUE_")
        if not instr.srcs and name.startswith("SYSTEM_VALUE_") and name in constants:
            yield _Need("system_values_read", constants[name])
        yield from _slots(instr, stage, constants)


def _flags(instr: Intrinsic, stage: Shader) -> dict[str, object]:
    op, is_barrier = instr.op, instr.op.action == "barrier"
    return {
        "writes_memory": op.action in ("store", "atomic") and instr.modes & _MEMORY,
        "uses_discard": op.action == "discard" and stage.stage == Stage.FRAGMENT,
        "uses_control_barrier": is_barrier and instr.named("execution_scope") != "NONE",
        "uses_memory_barrier": is_barrier and instr.named("memory_scope") != "NONE",
        "uses_wide_subgroup_intrinsics": op.action == "subgroup" and op.name.startswith(_WIDE),
        "uses_resource_info_query": op.action == "size" and bool(op.mode),
    }


def _slots(instr: Intrinsic, stage: Shader, constants: Mapping[str, int]) -> Iterator[_Need]:
    op, var = instr.op, stage_variable(instr.srcs[0]) if instr.srcs else None
    indices: list[tuple[Instr, int]] = []
    if op.io.slot.location:
        location, extra = op.io.slot.location, 0
        is_input = op.action == "function"
        indices.append((instr.source("slot"), 1))
    elif var and var.mode != Mode.SYSTEM and var.slot.location and "compact" not in var.slot.flags:
        location, is_input = var.slot.location, var.mode == Mode.SHADER_IN
        links = as_deref(instr.srcs[0]).path()[1 + is_arrayed(var, stage.stage) :]
        # Whether a vertex's input of wide doubles takes one location or two depends on the API.
        is_wide = any(slot_count(leaf) > 1 for _, leaf in leaves(var.type))
        if (
            is_wide
            and is_input
            and stage.stage == Stage.VERTEX
            and not isinstance(var.type, Vector)
        ):
            return
        extra = _steps(links, indices)
    else:
        return
    mode = Mode.SHADER_IN if is_input else Mode.SHADER_OUT
    if location.is_16bit or str(location) not in locations_of(stage.stage, mode):
        return
    is_write = "value" in op.sources
    field = "inputs_read" if is_input else "outputs_written" if is_write else "outputs_read"
    first = constants.get(str(location))
    if location.family == "VARYING_SLOT_PATCH":
        field, first = f"patch_{field}", location.number
    if first is not None:
        yield _Need(field, first + extra, tuple(indices))
        if is_input and not all(isinstance(index, Const) for index, _ in indices):
            yield _Need(f"{field}_indirectly", first + extra, tuple(indices))


def _steps(links: list[Deref], indices: list[tuple[Instr, int]]) -> int:
    """The slots that fields add. What arrays add goes into `indices`."""
    slots = 0
    for link in links:
        whole = as_deref(link.srcs[0]).type
        if isinstance(whole, Struct):
            slots += sum(slot_count(field.type) for field in whole.fields[: link.field])
        elif not isinstance(whole, Vector):
            indices.append((link.srcs[1], slot_count(link.type)))
    return slots
