"""Runs the programs that assemble, check and translate SPIR-V."""

import re
import shutil
import subprocess

from ...ir.errors import NirfuzzError
from .programs import first_error

_PACKAGES = {f"spirv-{name}": "spirv-tools" for name in ("as", "dis", "val")} | {
    "spirv-cross": "spirv-cross"
}
_CAPABILITY = re.compile(r"^ *OpCapability (\w+)$", re.MULTILINE)
_SECONDS = 60
_ENVIRONMENT = ("--target-env", "vulkan1.2")


class RejectedError(NirfuzzError):
    """One of the programs does not take a module."""


def require_programs(*names: str) -> None:
    if missing := [name for name in names if not shutil.which(name)]:
        packages = " ".join(sorted({_PACKAGES[name] for name in missing}))
        raise NirfuzzError(f"this needs {' and '.join(missing)}; run: apt-get install {packages}")


def _through(data: bytes, program: str, *arguments: str) -> bytes:
    require_programs(program)
    try:
        result = subprocess.run(
            [program, *arguments], input=data, capture_output=True, timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise RejectedError(f"{program} took over {_SECONDS} seconds") from None
    if result.returncode:
        reason = first_error(result.stderr.decode(errors="replace"))
        raise RejectedError(f"{program} rejects it: {reason}")
    return result.stdout


def assemble(text: str) -> bytes:
    return _through(text.encode(), "spirv-as", *_ENVIRONMENT, "-o", "-", "-")


def require_valid(module: bytes) -> None:
    """For a Vulkan device that has every feature."""
    _through(module, "spirv-val", "--target-env", "vulkan1.3", "--scalar-block-layout", "-")


def capabilities_of(module: bytes) -> set[str]:
    return set(_CAPABILITY.findall(_through(module, "spirv-dis", "-").decode(errors="replace")))


def reflection_of(module: bytes) -> str:
    """As JSON."""
    return _through(module, "spirv-cross", "-", "--reflect").decode(errors="replace")


def as_glsl(module: bytes) -> str:
    """For OpenGL 4.5, with the module's bindings."""
    arguments = "-", "--version", "450", "--no-es", "--glsl-emit-push-constant-as-ubo"
    return _through(module, "spirv-cross", *arguments).decode(errors="replace")


def as_vulkan_glsl(module: bytes) -> str:
    arguments = "-", "--version", "460", "--no-es", "--vulkan-semantics"
    return _through(module, "spirv-cross", *arguments).decode(errors="replace")
