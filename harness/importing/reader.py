"""Reads a shader of any kind that nirfuzz takes: NIR text, SPIR-V or GLSL."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from ...ir.errors import NirfuzzError, UnsupportedError, ValidationError
from ...ir.limits import MAX_FILE_BYTES, MAX_MEMORY_BYTES
from ...ir.nodes import Shader
from ...ir.text.printer import print_shader
from ...ir.text.scanner import Source
from ...ir.validator import validate
from ..model.case import Case
from ..model.driver import Api, StageSource
from ..model.target import Target
from ..passes.front_end import needs_raw_import
from ..support.spirv_tools import require_valid
from ..targets.registry import spirv_reader
from .glsl import compile_glsl, glsl_stage, is_for_vulkan, is_glsl
from .linking import link_stages, match_by_name
from .preparation import give_plain_names, number_textures
from .spirv import Module, is_spirv


@dataclass(frozen=True)
class ImportOptions:
    """Which entry point of a module to import, and in what state."""

    entry_point: str | None = None
    specialisation: Mapping[int, str] = field(default_factory=dict)
    is_raw: bool = False


def import_spirv(data: bytes, target: Target, options: ImportOptions) -> Shader:
    module = Module(data)
    entry_point, stage = module.entry_point(options.entry_point)
    module.specialise(options.specialisation)
    shader = spirv_reader(target).translate_spirv(bytes(module), entry_point, options.is_raw, stage)
    if not all(shader.workgroup_size):
        raise NirfuzzError("its workgroup has a size of 0")
    if any(var.type.size > MAX_MEMORY_BYTES for var in shader.all_variables()):
        raise NirfuzzError(f"it has a variable over the limit of {MAX_MEMORY_BYTES >> 20} MiB")
    give_plain_names(shader)
    number_textures(shader)
    try:
        validate(shader)
    except ValidationError as error:
        raise UnsupportedError(f"no semantics for what spirv_to_nir makes: {error}") from error
    return shader


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except NirfuzzError as error:
        raise type(error)(f"{path}: {error}") from error


def _binary(path: Path) -> bytes | None:
    """The file, if it is SPIR-V. What cannot be read twice, such as a pipe, is taken for text."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            return data if is_spirv(data := path.read_bytes()) else None
    return None


def _read(path: Path, target: Target, options: ImportOptions) -> tuple[Source, bool]:
    """The text, and whether it is that of an import."""
    if (module := _binary(path)) is None:
        if path.suffix == ".spv" and path.is_file():
            raise NirfuzzError(f"{path}: not SPIR-V: the file does not start with its magic number")
        if not is_glsl(path, (source := Source.read(path)).text):
            return source, False
    with _about(path):
        shader = import_spirv(module or compile_glsl(path, source.text), target, options)
    return Source(print_shader(shader), f"{path} as NIR"), True


def read_for_a_driver(path: Path, api: Api) -> StageSource:
    """GLSL or SPIR-V, as an application would hand it over."""
    module, text = _binary(path), ""
    if module is None and not is_glsl(path, text := Source.read(path).text):
        raise NirfuzzError(f"{path}: a driver takes SPIR-V, or GLSL with a #version line")
    with _about(path):
        if module is None and api is Api.OPENGL and not is_for_vulkan(text):
            return StageSource(glsl_stage(path), glsl=text)
        parsed = Module(module or compile_glsl(path, text))
        entry_point, stage = parsed.entry_point(None)
        require_valid(bytes(parsed))
        return StageSource(stage, bytes(parsed), entry_point)


def read_source(path: Path, target: Target, options: ImportOptions) -> Source:
    return _read(path, target, options)[0]


def import_source(path: Path, target: Target, options: ImportOptions) -> Source:
    source, is_imported = _read(path, target, options)
    if not is_imported:
        raise NirfuzzError(f"{path}: the file is neither SPIR-V nor GLSL with a #version line")
    return source


def read_case(path: Path, target: Target, pass_list: str | None) -> Case:
    """A pass that is to be checked must not have prepared the shader already."""
    options = ImportOptions(is_raw=needs_raw_import(pass_list or ""))
    return Case.parse(read_source(path, target, options))


def read_pipeline(paths: Sequence[Path], target: Target, pass_list: str | None) -> Case:
    """One shader, or the stages of a pipeline in order."""
    first, *later = cases = [read_case(path, target, pass_list) for path in paths]
    if not later:
        return first
    shader = link_stages([case.shader for case in cases], paths)
    for pair, ends in zip(pairwise(cases), pairwise(paths), strict=True):
        if any(map(_has_no_locations, ends)):
            match_by_name(pair[0].shader, pair[1].shader)
    assumptions = [text for case in cases for text in case.assumptions]
    return replace(first, shader=shader, input=None, assumptions=assumptions)


def _has_no_locations(path: Path) -> bool:
    """Whether it is GLSL in which glslang has had to make up every location."""
    if _binary(path) is not None or not path.is_file():
        return False
    text = Source.read(path).text
    return is_glsl(path, text) and not re.search(r"\blocation\s*=", text)
