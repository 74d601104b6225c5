"""Finds the C file of each pass, and guesses from its text which shaders would give it work."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DEFINITION = re.compile(r"^(?:(?:bool|void) +)?(nir_\w+) *\([^;{]*\)\s*\{", re.MULTILINE)
_OPCODE = re.compile(r"\bnir_op_(\w+)")
_SIGNS = {
    "floats": r"nir_op_f\w+",
    "integers": r"nir_op_[iu][a-z]\w+",
    "control": r"nir_(?:if|cf_node_if|cf_node_as_if)\b|nir_cf_(?:extract|reinsert)",
    "phis": r"nir_phi_instr|nir_foreach_phi\w*|nir_instr_type_phi",
    "loops": r"nir_loop\b|nir_cf_node_(?:as_)?loop",
    "variables": r"nir_deref_instr|nir_intrinsic_(?:load|store|copy)_deref",
    "buffers": r"nir_intrinsic_(?:load|store)_(?:ssbo|ubo|shared|global)\w*",
    "atomics": r"nir_atomic_op\w*|nir_intrinsic_\w+_atomic\w*",
    "textures": r"nir_tex(?:op|_src|_instr)\w*|nir_intrinsic_\w*image\w*",
    "subgroups": r"nir_intrinsic_(?:ballot|vote|shuffle|reduce|read_|elect|\w+_scan)\w*",
    "barriers": r"nir_intrinsic_(?:barrier|memory_\w+|execution_scope)",
    "undefs": r"nir_undef_instr|nir_instr_type_undef",
}
"""For each profile, what the source of a pass that it suits tends to name."""


class Source(NamedTuple):
    """The file that defines a pass. A generated pass has an empty one."""

    name: str = ""
    code: str = ""

    @classmethod
    def of(cls, path: Path) -> "Source":
        return cls(path.name, _COMMENT.sub("", path.read_text(errors="replace")))


def defining_sources(nir_folder: Path, functions: Collection[str]) -> dict[str, Source]:
    sources: dict[str, Source] = {}
    for path in sorted(nir_folder.glob("*.c")):
        text = path.read_text(errors="replace")
        if defined := [name for name in _DEFINITION.findall(text) if name in functions]:
            sources |= dict.fromkeys(defined, Source.of(path))
    return sources


def opcodes_in(files: Iterable[Path]) -> tuple[str, ...]:
    codes = (Source.of(path).code for path in files if path.is_file())
    return tuple(sorted({name for code in codes for name in _OPCODE.findall(code)}))


def suited_profile(source: str) -> str:
    counts = {profile: len(re.findall(sign, source)) for profile, sign in _SIGNS.items()}
    best = max(counts, key=counts.__getitem__)
    if best in ("floats", "integers") and min(counts["floats"], counts["integers"]):
        return "alu"
    return best if counts[best] else "alu" if "nir_alu_instr" in source else "default"
