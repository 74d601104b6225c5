"""What the types of a shader say of its inputs: where the numbers are, and what may be longer."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...interp.concrete.numpy_floats import Lanes
from ...interp.interface import GLOBAL_KEY, GLOBAL_PAGES, SIDES, WORKGROUPS, Interface, Resource
from ...interp.lowering import lanes_in_a_run
from ...interp.lowering.images import TEXEL_BYTES
from ...ir.flags import Mode
from ...ir.limits import MAX_MEMORY_BYTES
from ...ir.nodes import Shader
from ...ir.types import (
    FLOAT_SCALARS,
    Array,
    Image,
    Matrix,
    Struct,
    Type,
    Vector,
    nested_types,
    without_arrays,
)

_LONE_WORDS = 8
"""Of a buffer without a type, the first words are each a member, as parameters often lie there."""
_LEAST_ELEMENTS = 64
_UNTYPED_ELEMENT = 16
_MOST_TEXELS = 1 << 16
_LARGEST_TILE = 4
_MARGIN = 16
"""How far an invocation may look to either side of its own texel or element."""


class Member(NamedTuple):
    """One field of a resource, in all elements of the arrays around it."""

    resource: Resource
    offsets: Lanes
    bits: int = 32
    is_float: bool = False


def _types(interface: Interface) -> dict[Resource, Type]:
    """Bytes are no type: they stand for accesses by offset."""
    by_key = {resource.key: resource for resource in interface.resources}
    return {
        by_key[interface.key_of(var)]: var.type
        for var in interface.variables
        if not isinstance(var.type, Array) or var.type.element != Vector("uint8_t")
    }


def _walk(resource: Resource, type_: Type, starts: Lanes) -> Iterator[Member]:
    if isinstance(type_, Struct):
        for at, field in zip(type_.offsets, type_.fields, strict=True):
            yield from _walk(resource, field.type, starts + at)
    elif isinstance(type_, Vector | Matrix | Array):
        count = type_.length or resource.size // max(1, type_.step)
        starts = np.ravel(starts[:, None] + np.arange(count) * type_.step)
        if not isinstance(type_, Vector):
            yield from _walk(resource, type_.element, starts[starts < resource.size])
            return
        inside = starts[starts + type_.scalar_size <= resource.size]
        yield Member(resource, inside, 8 * type_.scalar_size, type_.base in FLOAT_SCALARS)


def members_of(interface: Interface) -> list[Member]:
    members: list[Member] = []
    types = _types(interface)
    for resource in interface.resources:
        type_, words = types.get(resource), np.arange(0, resource.size - 3, 4)
        if resource.key.mode == Mode.IMAGE:
            image = type_ and without_arrays(type_)
            is_float = isinstance(image, Image) and image.base == "float"
            members.append(Member(resource, words, 32, is_float))
        elif type_ and resource.key.mode != Mode.SYSTEM:
            members += _walk(resource, type_, np.zeros(1, np.int64))
        else:
            members += (Member(resource, part) for part in np.split(words, range(1, _LONE_WORDS)))
    return [member for member in members if len(member.offsets)]


def inner_workgroup(shader: Shader, interface: Interface) -> tuple[int, ...]:
    """The first whose invocations are far enough from 0 to look at their neighbours."""
    axes = max((len(image.usual_sides) for image in interface.images), default=1)
    return tuple(
        -(-margin // max(1, size)) if axis < axes or size > 1 else 0
        for axis, (margin, size) in enumerate(
            zip(_margins(axes), shader.workgroup_size, strict=True)
        )
    )


def _margins(axes: int) -> tuple[int, ...]:
    return (_MARGIN,) * 3 if axes < 3 else (_MARGIN // 2, _MARGIN // 2, 2)


def roomy_sizes(shader: Shader, scale: int, first: Sequence[int] = (0, 0, 0)) -> dict[str, int]:
    """Sizes at which each invocation has several elements or texels of its own.

    The workgroups that run are those from `first` on.
    """
    interface = Interface(shader)
    types, sizes = _types(interface), dict[str, int]()
    elements = scale * 2 * (max(first) + WORKGROUPS) * max(_LEAST_ELEMENTS, lanes_in_a_run(shader))
    share = MAX_MEMORY_BYTES // 2 // max(1, len(interface.resources))
    for resource in interface.resources:
        type_ = types.get(resource)
        if resource.key.mode == Mode.IMAGE:
            most = min(_MOST_TEXELS, share // TEXEL_BYTES // resource.images)
            sides = _image_sides(shader, resource.usual_sides, scale, first, most)
            sizes |= {f"{resource.name}.{side}": n for side, n in zip(SIDES, sides, strict=False)}
        elif resource.can_grow or resource.key == GLOBAL_KEY:
            arrays = nested_types(type_) if type_ else [Array(Vector("uint"), 0, _UNTYPED_ELEMENT)]
            step = max((t.step for t in arrays if isinstance(t, Array) and not t.length), default=0)
            # Each buffer that an address leads to needs pages of its own.
            step *= GLOBAL_PAGES // 2 if resource.key == GLOBAL_KEY else 1
            if step:
                sizes[resource.name] = resource.size + min(share, step * elements) // 16 * 16
    return sizes


def _image_sides(
    shader: Shader, usual: Sequence[int], scale: int, first: Sequence[int], most: int
) -> list[int]:
    """A larger scale gives each invocation a tile of texels, as far as `most` in all allows."""
    margins = _margins(len(usual)) if any(first) else (2, 2, 2)
    for tile in range(min(scale, _LARGEST_TILE), 0, -1):
        axes = zip(usual, shader.workgroup_size, first, margins, strict=False)
        sides = [
            max(side * (1 if tile == 1 else 2 * tile), (start + WORKGROUPS) * size * tile + margin)
            for side, size, start, margin in axes
        ]
        if math.prod(sides) <= most:
            break
    while math.prod(sides) > max(1, most):
        sides[sides.index(max(sides))] //= 2
    return sides
