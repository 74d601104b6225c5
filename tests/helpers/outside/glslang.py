"""Compiles Vulkan GLSL to SPIR-V with glslang."""

import functools
import hashlib
import tempfile
from pathlib import Path

from nirfuzz.harness.support.home import home
from nirfuzz.harness.support.programs import first_error, run

_COMMAND = ("glslangValidator", "-V", "--target-env", "vulkan1.2")


class CompileError(Exception):
    """glslang rejects the shader."""


def compile_glsl(source, suffix="comp", options=()):
    """The SPIR-V of a shader. It is cached, as glslang is slow to start."""
    cache = home() / "spirv"
    key = hashlib.sha256(repr((_version(), _COMMAND, source, suffix, options)).encode()).hexdigest()
    cached = cache / f"{key}.spv"
    if not cached.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as name:
            folder = Path(name)
            (folder / f"shader.{suffix}").write_text(source)
            result = run([*_COMMAND, *options, "-o", "shader.spv", f"shader.{suffix}"], folder)
            if result.returncode:
                raise CompileError(first_error(result.stdout))
            (folder / "shader.spv").replace(cached)
    return cached.read_bytes()


@functools.cache
def _version():
    return run([_COMMAND[0], "--version"], Path.cwd()).stdout
