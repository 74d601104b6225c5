"""A stage's inputs and outputs: their types, and the slots that they are packed into."""

import re
from dataclasses import dataclass, replace
from typing import Any

from ...ir.locations import COMPONENTS, slot_count
from ...ir.slots import Interpolation, Location, Precision, Slot
from ...ir.stages import Stage
from ...ir.types import (
    FLOAT_SCALARS,
    Array,
    Field,
    Matrix,
    Struct,
    Type,
    Vector,
    leaves,
    without_arrays,
)
from ..choices import Choices

_BASES = {"float": 18, "uint": 5, "int": 3, "float16_t": 3, "uint16_t": 1}
_WIDE_BASES = {"double": 1, "uint64_t": 1}
_FLOAT, _VEC4, _INT = Vector("float"), Vector("float", 4), Vector("int")
_RESULTS: dict[str, Type] = {"DEPTH": _FLOAT, "STENCIL": _INT, "SAMPLE_MASK": Array(_INT, 1)}
_MEMBERS: tuple[Type, ...] = (_VEC4, _INT, Array(_FLOAT, 2))
_LEVELS = {"TESS_LEVEL_OUTER": 4, "TESS_LEVEL_INNER": 2}
_VULKAN_SLOTS = re.compile(r"\w+_((GENERIC|VAR|DATA)\d+|POS|PSIZ|CLIP_DIST0|DEPTH)")
_NOT_PASSED_TO_FRAGMENTS = ("VARYING_SLOT_POS", "VARYING_SLOT_PSIZ", "VARYING_SLOT_CLIP_VERTEX")


@dataclass(frozen=True, eq=False)
class Varying:
    """An input or an output, whether a variable or intrinsics reach it."""

    type: Type
    """Of one vertex."""
    slot: Slot
    is_safe: bool = False
    """Whether it holds only determinate values."""
    is_captured: bool = False

    @property
    def is_of_a_patch(self) -> bool:
        return "patch" in self.slot.flags

    @property
    def is_compact(self) -> bool:
        return "compact" in self.slot.flags

    @property
    def may_be_interpolated(self) -> bool:
        return all(leaf.base in ("float", "float16_t") for _, leaf in leaves(self.type))

    @property
    def is_explicit(self) -> bool:
        """Whether a fragment shader reads it one vertex at a time."""
        return self.slot.interpolation == Interpolation.EXPLICIT

    def with_slot(self, **fields: Any) -> "Varying":
        return replace(self, slot=self.slot._replace(**fields))


def _at(name: str, type_: Type, *flags: str) -> Varying:
    leaf = without_arrays(type_)
    is_safe = isinstance(leaf, Vector) and leaf.base not in FLOAT_SCALARS
    return Varying(type_, Slot(Location.named(name), flags=frozenset(flags)), is_safe)


def _compact(name: str, length: int, *flags: str) -> Varying:
    return _at(f"VARYING_SLOT_{name}", Array(_FLOAT, length), "compact", *flags)


def _draw_type(choices: Choices, is_lowered: bool, is_varying: bool, is_result: bool) -> Type:
    """Lowered I/O has only vectors of up to 32 bits, and arrays of them."""
    bases = _BASES if is_lowered or is_result else _BASES | _WIDE_BASES
    leaf = Vector(choices.weighted(bases), choices.pick((1, 1, 2, 2, 3, 4, 4)))
    if not (is_lowered or is_result) and choices.chance(0.12):
        if is_varying and choices.chance(0.5):
            members = (leaf, choices.pick(_MEMBERS))
            fields = tuple(Field(f"m{n}", member) for n, member in enumerate(members))
            return Struct(f"V{choices.bits(16)}", fields)
        return Matrix("float", choices.between(2, 3), choices.between(2, 4))
    if choices.chance(0.75) or (slot_count(leaf) > 1 and not is_varying):
        return leaf
    array = Array(leaf, choices.between(2, 3))
    return Array(array, 2) if is_varying and not is_lowered and choices.chance(0.1) else array


def _neighbour(choices: Choices, earlier: Varying) -> Varying | None:
    """In the components that `earlier` leaves free, and so of its kind."""
    whole, leaf = earlier.type, without_arrays(earlier.type)
    if not isinstance(leaf, Vector) or (isinstance(whole, Array) and whole.element != leaf):
        return None
    size = 1 + (leaf.bits == 64)
    first = earlier.slot.component + leaf.width * size
    if first >= COMPONENTS:
        return None
    own = Vector(leaf.base, choices.between(1, (COMPONENTS - first) // size))
    type_ = Array(own, whole.length) if isinstance(whole, Array) else own
    return replace(earlier, type=type_, slot=earlier.slot._replace(component=first))


def _generic(choices: Choices, family: str, is_lowered: bool, count: int) -> list[Varying]:
    is_varying, is_result = family.startswith("VARYING"), family.startswith("FRAG")
    drawn: list[Varying] = []
    number = 0 if is_result else choices.pick((0, 0, 1, 5))
    for _ in range(count):
        if drawn and choices.chance(0.4) and (neighbour := _neighbour(choices, drawn[-1])):
            drawn.append(neighbour)
            continue
        type_ = _draw_type(choices, is_lowered, is_varying, is_result)
        if number + slot_count(type_) > (8 if is_result else 16):
            if drawn:
                break
            type_ = _VEC4
        varying = _at(f"{family}{number}", type_, *["patch"] * family.endswith("PATCH"))
        if isinstance(type_, Vector) and type_.bits < 64 and choices.chance(0.2):
            component = choices.choose(COMPONENTS - type_.width + 1)
            varying = varying.with_slot(component=component)
        if slot_count(type_) == 1 and choices.chance(0.12):
            varying = varying.with_slot(precision=choices.pick((Precision.MEDIUM, Precision.HIGH)))
        drawn.append(_interpolated(choices, varying) if is_varying else varying)
        number += slot_count(type_) + choices.chance(0.15)
    return drawn


def _interpolated(choices: Choices, varying: Varying) -> Varying:
    if not varying.may_be_interpolated or choices.chance(0.25):
        return varying.with_slot(interpolation=Interpolation.FLAT)
    if isinstance(varying.type, Vector) and choices.chance(0.06):
        return varying.with_slot(interpolation=Interpolation.EXPLICIT)
    modes = (Interpolation.SMOOTH, Interpolation.SMOOTH, Interpolation.NOPERSPECTIVE)
    sampling = choices.weighted({"": 6, "centroid": 1, "sample": 1})
    return varying.with_slot(interpolation=choices.pick(modes), sampling=sampling)


def _varyings(choices: Choices, stage: Stage, is_lowered: bool) -> list[Varying]:
    """What a stage before the rasteriser may write."""
    most = 3 if stage in (Stage.GEOMETRY, Stage.TESS_CTRL) else 6
    drawn = _generic(choices, "VARYING_SLOT_VAR", is_lowered, choices.between(2, most))
    built_in = {
        _at("VARYING_SLOT_POS", _VEC4): 0.5,
        _at("VARYING_SLOT_PSIZ", _FLOAT): 0.15,
        _at("VARYING_SLOT_CLIP_VERTEX", _VEC4): 0.05,
        _compact("CLIP_DIST0", choices.between(1, 6)): 0.15,
        _at(f"VARYING_SLOT_{choices.pick(('COL0', 'COL1', 'TEX0'))}", _VEC4): 0.15,
    }
    if stage == Stage.TESS_CTRL:
        drawn += _generic(choices, "VARYING_SLOT_PATCH", is_lowered, choices.choose(3))
        built_in |= {_compact(name, length, "patch"): 0.3 for name, length in _LEVELS.items()}
    return drawn + [varying for varying, share in built_in.items() if choices.chance(share)]


def _results(choices: Choices, is_lowered: bool) -> list[Varying]:
    first = _at("FRAG_RESULT_DATA0", _VEC4)
    if choices.chance(0.1):
        drawn = [first, first.with_slot(halves=("dualsrc",))]
    elif choices.chance(0.15):
        drawn = [_at("FRAG_RESULT_COLOR", _VEC4)]
    else:
        drawn = _generic(choices, "FRAG_RESULT_DATA", is_lowered, choices.between(1, 4))
    special = (_at(f"FRAG_RESULT_{name}", type_) for name, type_ in _RESULTS.items())
    return drawn + [varying for varying in special if choices.chance(0.1)]


def draw_outputs(
    choices: Choices, stage: Stage, is_lowered: bool, consumer: Stage | None, has_streams: bool
) -> list[Varying]:
    if stage == Stage.FRAGMENT:
        return _results(choices, is_lowered)
    drawn = _varyings(choices, stage, is_lowered)
    if stage == Stage.TESS_CTRL or consumer not in (None, Stage.FRAGMENT):
        return drawn
    if choices.chance(0.1):
        name = choices.pick(("LAYER", "VIEWPORT"))
        drawn.append(_interpolated(choices, _at(f"VARYING_SLOT_{name}", _INT)))
    streams = {v.slot.location: choices.choose(2) * has_streams for v in drawn}
    may_capture = is_lowered and choices.chance(0.25)
    return [
        replace(
            varying,
            slot=varying.slot._replace(stream=streams[varying.slot.location]),
            is_captured=may_capture and _fits_a_buffer(varying) and choices.chance(0.5),
        )
        for varying in drawn
    ]


def with_high_halves(choices: Choices, varyings: list[Varying]) -> list[Varying]:
    """Some of 16 bits get a twin in the upper halves of their components, as linkers pack them."""
    packed = []
    for varying in varyings:
        packed.append(varying)
        is_half = isinstance(varying.type, Vector) and varying.type.bits == 16
        if is_half and str(varying.slot.location).startswith("VARYING") and choices.chance(0.6):
            packed.append(varying.with_slot(halves=("high_16bits",)))
    return packed


def some_always_active(choices: Choices, varyings: list[Varying]) -> list[Varying]:
    """As those of a separable program are, or those that transform feedback captures."""
    return [
        v.with_slot(flags=v.slot.flags | {"always_active"}) if choices.chance(0.4) else v
        for v in varyings
    ]


def for_vulkan(varyings: list[Varying]) -> list[Varying]:
    """Without OpenGL's own slots, and what only some devices have. One is always left."""
    kept = [
        v.with_slot(
            precision=Precision.NONE,
            interpolation=Interpolation.FLAT if v.is_explicit else v.slot.interpolation,
        )
        for v in varyings
        if _VULKAN_SLOTS.fullmatch(str(v.slot.location))
        and not v.slot.halves
        and all(leaf.bits == 32 for _, leaf in leaves(v.type))
    ]
    family = varyings[0].slot.location.family if varyings[0].slot.location else ""
    return kept or [_at(f"{family.replace('COLOR', 'DATA')}0", _VEC4)]


def _fits_a_buffer(varying: Varying) -> bool:
    return isinstance(varying.type, Vector) and varying.type.bits == 32


def draw_inputs(
    choices: Choices, stage: Stage, is_lowered: bool, passed: list[Varying] | None
) -> list[Varying]:
    """`passed` are the outputs of the stage before, if it is there."""
    if stage == Stage.VERTEX:
        return _generic(choices, "VERT_ATTRIB_GENERIC", is_lowered, choices.between(1, 4))
    if passed is None:
        producer = Stage.TESS_CTRL if stage == Stage.TESS_EVAL else Stage.VERTEX
        passed = _varyings(choices, producer, is_lowered)
    return [
        replace(varying, is_captured=False)
        for number, varying in enumerate(passed)
        if not (stage == Stage.FRAGMENT and str(varying.slot.location) in _NOT_PASSED_TO_FRAGMENTS)
        and not (number and choices.chance(0.15))
    ]
