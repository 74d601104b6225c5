"""Makes a shader from `spirv_to_nir` fit for nirfuzz's text, and for the way back into Mesa."""

import re
from dataclasses import replace
from functools import cache

from ...ir.builder import Builder
from ...ir.edit import remove_dead_code
from ...ir.errors import UnsupportedError
from ...ir.nodes import Alu, Deref, Instr, Shader, Tex, Variable, as_deref, blocks
from ...ir.textures import TEX_DEREFS
from ...ir.type_names import builtin_type
from ...ir.types import Array, Opaque, Struct, Type, without_arrays

_NO_HANDLE = "no semantics for a sampler that is copied, chosen or passed to a function"


def _plain_name(name: str) -> str:
    """SPIR-V allows any text, and glslang writes a function's signature into its name."""
    return re.sub(r"[^\w@.]", "_", name.partition("(")[0], flags=re.ASCII)[:100]


@cache
def _plainly_named(type_: Type) -> Type:
    if isinstance(type_, Array):
        return replace(type_, element=_plainly_named(type_.element))
    if not isinstance(type_, Struct):
        return type_
    names = [_plain_name(field.name) for field in type_.fields]
    if not all(names) or len(set(names)) < len(names):
        names = [f"{name}_{number}" for number, name in enumerate(names)]
    fields = tuple(
        replace(field, name=name, type=_plainly_named(field.type))
        for field, name in zip(type_.fields, names, strict=True)
    )
    name = _plain_name(type_.name)
    return replace(type_, name=name + "_" * (builtin_type(name) is not None), fields=fields)


def give_plain_names(shader: Shader) -> None:
    for var in shader.all_variables():
        var.name, var.type = _plain_name(var.name), _plainly_named(var.type)
    for function in shader.functions:
        function.name = _plain_name(function.name)
    for deref in (instr for instr in shader.instructions() if isinstance(instr, Deref)):
        deref.type = _plainly_named(deref.type)
    _plainly_named.cache_clear()


def number_textures(shader: Shader) -> None:
    """The bridge has no samplers, so each gets an index, as in a driver."""
    firsts, count = {}, 0
    for var in shader.variables:
        if isinstance(without_arrays(var.type), Opaque):
            firsts[var] = count
            count += var.type.size // Opaque.size
    for function in shader.functions if firsts else ():
        for block in blocks(function.body):
            builder = Builder.detached()
            for instr in block.instrs:
                if isinstance(instr, Tex):
                    _number_handles(builder, instr, firsts)
                builder.add(instr)
            block.instrs = builder.block.instrs
        spared = {instr for instr in shader.instructions() if not _is_handle(instr)}
        remove_dead_code(function, spared)
    if any(isinstance(instr, Deref) and _is_handle(instr) for instr in shader.instructions()):
        raise UnsupportedError(_NO_HANDLE)
    shader.variables = [var for var in shader.variables if var not in firsts]


def _is_handle(instr: Instr) -> bool:
    """Or one of the moves that pair a texture with a sampler."""
    if isinstance(instr, Deref):
        return isinstance(without_arrays(instr.type), Opaque)
    return isinstance(instr, Alu) and all(map(_is_handle, instr.srcs))


def _number_handles(builder: Builder, tex: Tex, firsts: dict[Variable, int]) -> None:
    sources = dict(zip(tex.kinds, tex.srcs, strict=True))
    for kind in TEX_DEREFS:
        if kind not in sources:
            continue
        root, *links = as_deref(sources.pop(kind)).path()
        if root.var not in firsts or links[1:]:
            raise UnsupportedError(_NO_HANDLE)
        if kind == "texture_deref":
            tex.params = tex.params._replace(texture=firsts[root.var])
        else:
            tex.params = tex.params._replace(sampler=firsts[root.var])
        if links:
            sources[kind.replace("deref", "offset")] = links[0].srcs[1]
    tex.kinds, tex.srcs = tuple(sources), list(sources.values())
