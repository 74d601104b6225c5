"""One Vulkan compute dispatch, as data. A *runner* takes one and returns its resources' bytes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple


class Slot(NamedTuple):
    """Where a descriptor is bound. `element` counts within an array of descriptors."""

    set: int
    binding: int
    element: int = 0


class PushedAddress(NamedTuple):
    """A storage buffer with no descriptor. The runner writes its 64-bit device address into the
    push constants, at this offset."""

    offset: int


@dataclass(frozen=True)
class StorageBuffer:
    data: bytes


@dataclass(frozen=True)
class UniformBuffer:
    data: bytes


@dataclass(frozen=True)
class StorageImage:
    data: bytes
    """Tightly packed texels. x runs fastest, then y, then z or the layer."""
    format: str
    """As GLSL's layout qualifier spells it: a key of `image_formats.FORMATS`."""
    width: int
    height: int = 1
    depth: int = 1
    """The number of layers, if the image is arrayed. That goes for a 1D array too."""
    dimensions: int = 2
    arrayed: bool = False


Place = Slot | PushedAddress
Resource = StorageBuffer | UniformBuffer | StorageImage


@dataclass(frozen=True)
class Dispatch:
    spirv: bytes = field(repr=False)
    workgroups: tuple[int, int, int]
    resources: dict[Place, Resource] = field(repr=False)
    push_constants: bytes = b""
    specialisation: dict[int, int] = field(default_factory=dict)
    """A 32-bit word for each constant's id."""


Runner = Callable[[Dispatch], dict[Place, bytes]]


class CannotRunError(Exception):
    """A runner lacks something that the shader needs, and names it."""


def change_nothing(dispatch):
    """The runner that no check may accept."""
    return {place: resource.data for place, resource in dispatch.resources.items()}
