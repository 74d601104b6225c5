"""Concrete operands for a rule. They refute most wrong rules sooner than z3 does."""

import math
from functools import cache

import numpy as np

from ...interp.alu.ieee import float_bits
from ...interp.concrete.inputs import UNDEF_ONES, Input, Inputs
from ...interp.concrete.numpy_floats import UNSIGNED, Lanes
from ...interp.concrete.numpy_terms import compile_terms
from ...interp.interface import Interface
from ...interp.symbolic.graph import Graph
from ...interp.terms import Term, const
from ..edge_values import float_edges, integer_edges, tame_floats
from .instance import OPERANDS, Instance, Values

_COUNT = 1024


def _ordinary_floats(bits: int, least: int, most: int) -> tuple[int, ...]:
    """Between those powers of two. Most are positive, as roots and logarithms need."""
    sizes = np.exp2(np.linspace(least, most, 251, endpoint=False)).tolist()
    return tuple(float_bits(size if n % 4 else -size, bits) for n, size in enumerate(sizes))


@cache
def _draws(bits: int, number: int, are_floats: bool) -> Lanes:
    """Half of the lanes have the same kind of value in every operand."""
    raw = np.random.PCG64(number).random_raw
    pools = [integer_edges(bits), (*range(66), *(1 << n for n in range(bits)))]
    if are_floats and bits >= 16:
        pools += [float_edges(bits), float_edges(bits), tame_floats(bits)]
        pools += [_ordinary_floats(bits, -4, 4), _ordinary_floats(bits, -12, 15)]
    kinds = [np.array(pool, np.uint64)[raw(_COUNT) % len(pool)] for pool in pools] + [raw(_COUNT)]
    lanes = np.arange(_COUNT)
    picks = np.where(lanes % 2, raw(_COUNT).astype(np.int64), lanes // 2) % len(kinds)
    words = np.choose(picks, kinds)
    return np.asarray((words & 1 if bits == 1 else words).astype(UNSIGNED[bits]))


def _related(column: Lanes, bits: int, constants: list[Lanes]) -> Lanes:
    """A guard often ties two constants together, as independent draws would seldom do."""
    if not constants or bits == 1:
        return column
    other = constants[-1].astype(np.uint64)
    lowest, size = np.bitwise_count((other & -other) - 1), np.bitwise_count(other)
    ties = [other, ~other, -other, other + 1, other - 1, lowest, size, bits - other, 1 << other]
    picks = np.random.PCG64(len(constants)).random_raw(_COUNT) % (2 * len(ties))
    tied = np.select([picks == n for n in range(len(ties))], ties, column)
    return np.asarray(tied.astype(column.dtype))


def sample_operands(instance: Instance, interface: Interface, are_floats: bool) -> Inputs | None:
    """Those that the rule's predicates accept, if any."""
    terms: dict[str, list[Term]] = {}
    columns: list[Lanes] = []
    constants: list[Lanes] = []
    inputs = Inputs.zeros(interface, _COUNT)
    inputs.undef[1::2] = UNDEF_ONES
    home = next((resource.home for resource in interface.resources if resource.name == OPERANDS), 0)
    for name, slot in instance.slots.items():
        for component in range(0 if slot.is_undef else slot.width):
            terms.setdefault(name, []).append(Term("input", slot.bits, detail=f"x{len(columns)}"))
            column = _draws(slot.bits, len(columns), are_floats)
            if instance.guard and slot.is_constant:
                constants.append(column := _related(column, slot.bits, constants))
            columns.append(column)
            start = home + slot.offset + component * slot.stride
            inputs.data[:, start : start + column.itemsize] = column[:, None].view(np.uint8)
    if not instance.guard and not any(slot.facts for slot in instance.slots.values()):
        return inputs
    premise = instance.premise(terms.__getitem__)
    with np.errstate(all="ignore"):
        (holds,) = compile_terms([t for parts in terms.values() for t in parts], [premise])(
            *columns
        )
    holds = np.broadcast_to(holds, _COUNT)
    return inputs.take(np.flatnonzero(holds).tolist()) if holds.any() else None


def is_true(closed: Term) -> bool:
    return Graph(math.inf).all([closed])[0].value == 1


def meets_predicates(instance: Instance, values: Values) -> bool:
    premise = instance.premise(
        lambda name: [const(value, instance.slots[name].bits) for value in values[name]]
    )
    return is_true(premise)


def values_in(instance: Instance, given: Input) -> Values:
    memory = sum(word << 8 * at for at, word in given.words.get(OPERANDS, {}).items())
    return {
        name: [
            memory >> 8 * (slot.offset + n * slot.stride) & (1 << slot.bits) - 1
            for n in range(slot.width)
        ]
        for name, slot in instance.slots.items()
        if not slot.is_undef
    }


def input_with(instance: Instance, values: Values, undef: int) -> Input:
    memory = sum(
        value << 8 * (instance.slots[name].offset + n * instance.slots[name].stride)
        for name, components in values.items()
        for n, value in enumerate(components)
    )
    words = {at: memory >> 8 * at & 0xFFFFFFFF for at in range(0, memory.bit_length() // 8 + 1, 4)}
    return Input({OPERANDS: {at: word for at, word in words.items() if word}}, undef=undef)
