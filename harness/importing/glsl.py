"""Compiles GLSL to SPIR-V with glslang."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.stages import GRAPHICS_STAGES, Stage

_PROGRAMS = ("glslangValidator", "glslang")
_SECONDS = 60
_STAGES = ("comp", "vert", "frag", "geom", "tesc", "tese", "mesh", "task")
_CLASSIC_STAGES = {
    "comp": Stage.COMPUTE,
    **dict(zip(("vert", "tesc", "tese", "geom", "frag"), GRAPHICS_STAGES, strict=True)),
}
_OF_VULKAN = re.compile(
    r"\blayout\s*\([^()]{0,200}\b(set|push_constant|constant_id)\b|\bgl_(Vertex|Instance)Index\b"
)
_VERSION = re.compile(r"^\s*#\s*version\s+\d{3}\b", re.MULTILINE)
_LENIENT = ("-R", "--auto-map-bindings", "--auto-map-locations")
"""These take GLSL that was written for OpenGL, with loose uniforms and without bindings."""


def _stage(path: Path) -> str | None:
    return next((suffix[1:] for suffix in path.suffixes if suffix[1:] in _STAGES), None)


def is_glsl(path: Path, text: str) -> bool:
    if path.suffix == ".nir" or ("impl " in text and "decl_function" in text):
        return False
    return path.suffix == ".glsl" or path.suffix[1:] in _STAGES or bool(_VERSION.search(text))


def glsl_stage(path: Path) -> Stage:
    if (stage := _CLASSIC_STAGES.get(_stage(path) or "comp")) is None:
        raise UnsupportedError("mesh and task shaders are not imported")
    return stage


def is_for_vulkan(text: str) -> bool:
    """Whether it has something that OpenGL's compiler would refuse."""
    return bool(_OF_VULKAN.search(text))


def compile_glsl(path: Path, text: str) -> bytes:
    """`text` is that of `path`, decoded."""
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        raise NirfuzzError("GLSL needs glslang, which is not installed (Debian: glslang-tools)")
    with tempfile.TemporaryDirectory() as folder:
        # A copy, since glslang takes neither every encoding nor every file name.
        source, output = Path(folder, f"shader.{_stage(path) or 'comp'}"), Path(folder, "out.spv")
        source.write_text(text, encoding="utf-8")
        command = [program, "-V", "--target-env", "vulkan1.2", f"-I{path.resolve().parent}"]
        failures = []
        for leniency in ((), _LENIENT):
            try:
                result = subprocess.run(
                    [*command, *leniency, "-o", output.name, source.name],
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise NirfuzzError(f"glslang took over {_SECONDS} seconds") from None
            if result.returncode == 0 and output.exists():
                return output.read_bytes()
            failures.append((result.stdout + result.stderr).decode(errors="replace"))
    error = re.search(r"^ERROR: (.*)", failures[-1], re.MULTILINE)
    reason = error[1].replace(f"{source.name}:", "line ") if error else "it gives no reason"
    raise NirfuzzError(f"glslang rejects it: {' '.join(reason.split())[:500]}")
