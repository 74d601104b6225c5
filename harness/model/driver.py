"""A real driver, what it is given to compile, and what its hook shows of that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Final, NamedTuple

from ...ir.nodes import Shader
from ...ir.stages import Stage
from .step import Failure

DRIVER_MARK: Final = ":"
FRONT_END: Final = "spirv_to_nir"
FUSION: Final = "FusedMultiplyAdd"
"""A device that lacks it rounds an `ffma` twice, just as a product and a sum."""
UNTRACED: Final = "untraced"
"""Stands for the passes that a driver calls without `NIR_PASS`."""
WHOLE_DRIVER: Final = "driver"
"""As a pass to check, it is each step. A failure outside all passes has this name too."""


def with_driver(target: str, driver: str | None) -> str:
    """The name of the target that is this driver of another."""
    return f"{target}{DRIVER_MARK}{driver.lower()}" if driver is not None else target


class Api(StrEnum):
    """How a driver is given shaders."""

    VULKAN = "vulkan"
    OPENGL = "opengl"


@dataclass(frozen=True)
class Driver:
    """How to build one of Mesa's drivers, and to run it with no GPU."""

    name: str
    api: Api
    meson: Mapping[str, str]
    """Its build options. Where several drivers set one, it gets all their values."""
    library: str
    """The Meson target that holds its compiler. It may have a `*`."""
    loader: str = ""
    """The target that an application loads, if that is another."""
    shim: str = ""
    """The target that stands in for the kernel."""
    environment: Mapping[str, str] = field(default_factory=dict)
    """It picks the device, and turns caches off."""
    needs: Sequence[str] = ()
    """Programs and pkg-config modules, of which `NEEDS` knows the packages."""
    lacks: Sequence[str] = ()
    """Stages, SPIR-V capabilities such as `Float64`, and `FUSION`, where its device has none."""


class StageSource(NamedTuple):
    """One stage of a pipeline, as an application has it."""

    stage: Stage
    spirv: bytes = b""
    entry_point: str = "main"
    glsl: str = ""
    """For an OpenGL driver, which otherwise gets the SPIR-V translated."""


@dataclass(eq=False)
class State:
    """One of a driver's shaders, at one moment."""

    number: int
    """It stays the same for as long as the driver keeps that `nir_shader`."""
    stage: str
    words: bytes
    fetch: Callable[[], Shader]
    """Raises `UnsupportedError` for one that cannot be read."""


class DriverStep(NamedTuple):
    """A pass that has changed some shaders."""

    name: str
    """Without `nir_`."""
    place: str
    """The file and the line that call it."""
    before: Sequence[State]
    """All that the driver then holds, whether or not they change."""
    after: Sequence[State]
    """Those that have changed."""
    progress: bool | None


@dataclass
class Trace:
    """All that a driver has done to one pipeline."""

    firsts: list[State] = field(default_factory=list)
    """Each shader as the hook first saw it."""
    steps: list[DriverStep] = field(default_factory=list)
    passes: list[str] = field(default_factory=list)
    """All that ran, in order, whether or not they changed anything."""
    options: dict[str, dict[str, int]] = field(default_factory=dict)
    """By stage, the compiler options that are not zero."""
    failure: Failure | None = None
    failed_pass: str = WHOLE_DRIVER
