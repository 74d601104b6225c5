"""Probes what a tree offers, and compiles and links the bridge for it."""

import logging
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ...model.c_call import Expression
from ...model.parameters import Flags
from ...model.pass_spec import PassSpec
from ...passes.catalogue import CATALOGUE
from ...passes.front_end import BEFORE_EXPORT, PREPARATION
from ...support.programs import failure, run
from ...wire.dialect import ENUMERATORS
from . import glue
from .home import BRIDGE_SOURCES
from .libraries import Flavour, Toolchain
from .probes import STRICT, failing_probes
from .signatures.roster import Roster
from .tree import MesaTree

_log = logging.getLogger(__name__)

_FEATURES = {
    "EXACT_FIELD": "return ((nir_alu_instr *)args)->exact;",
    "FP_FAST_MATH": "return ((nir_alu_instr *)args)->fp_fast_math;",
    "FP_MATH_CTRL": "return ((nir_alu_instr *)args)->fp_math_ctrl;",
    "GRADED_EXACTNESS": "return nir_fp_no_contract | nir_fp_no_reassoc | nir_fp_no_transform;",
    "PAIRED_SHUFFLES": "return nir_intrinsic_shuffle_up_intel;",
    "PRINTF_INFO": "return shader->printf_info_count;",
    "RALLOC_TOTAL_SIZE": "return ralloc_total_size(shader);",
    "SPIRV": "struct spirv_to_nir_options o = { .skip_os_break_in_debug_build = true }; "
    "o.amd_trinary_minmax = true; "
    'return !spirv_to_nir(args, 0, NULL, 0, MESA_SHADER_COMPUTE, "", &o, shader->options);',
    "VALID_FP_MATH_CTRL": "return nir_op_infos[0].valid_fp_math_ctrl;",
}


@dataclass
class BuiltBridge:
    """A linked bridge, and what its tree turned out to have."""

    executable: Path
    objects: list[Path]
    features: list[str]
    options: list[str]
    roster: Roster


def build_bridge(
    tree: MesaTree, toolchain: Toolchain, extra_files: Sequence[Path], folder: Path
) -> BuiltBridge:
    """Of `extra_files`, those that end in `.toml` refine passes, and the others define some."""
    folder.mkdir(exist_ok=True)
    roster = Roster(tree, toolchain, extra_files, folder)
    specs = roster.tried(None)
    header = glue.header() + roster.includes + glue.callbacks(specs)

    enumerators = sorted({*ENUMERATORS, *_flag_enumerators()})
    options = list(roster.interface.compiler_options)
    probes = {f"feature {name}": body for name, body in _FEATURES.items()}
    probes |= {f"constant {name}": f"return {name};" for name in enumerators}
    probes |= {
        f"option {name}": f"{glue.set_option('args', name, '*args')} return 0;" for name in options
    }
    stages = [list(map(roster.with_fitted, stage)) for stage in (PREPARATION, BEFORE_EXPORT)]
    bodies = [glue.body(call, ()) for stage in stages for calls in stage for call in calls]
    bodies += map(glue.body_of, specs)
    probes |= {body: body for body in bodies}
    failed = failing_probes(probes, header, toolchain, folder)
    for file in roster.files:
        own = {body: body for body in map(glue.body_of, roster.tried(file))}
        failed |= failing_probes(own, glue.header_with(file, roster.tried(file)), toolchain, folder)

    for probe, complaint in failed.items():
        _log.debug("this tree lacks %s: %s", probe, complaint)

    def chosen(calls: Sequence[Expression]) -> Expression:
        return next((call for call in calls if glue.body(call, ()) not in failed), None)

    steps = [list(map(chosen, stage)) for stage in stages]
    features = [name for name in _FEATURES if f"feature {name}" not in failed]
    if not all(map(all, steps)):
        features = [name for name in features if name != "SPIRV"]
    features += [toolchain.flavour.name] * (toolchain.flavour is not Flavour.PLAIN)
    (folder / "probed.h").write_text("".join(f"#define HAVE_{name} 1\n" for name in features))
    options = [name for name in options if f"option {name}" not in failed]
    enumerators = [name for name in enumerators if f"constant {name}" not in failed]
    roster.choose(lambda spec: failed.get(glue.body_of(spec)))

    linker = _Linker(toolchain, folder)
    units = [
        _unit_with(file, roster, folder / f"extra_{n}.c") for n, file in enumerate(roster.files)
    ]
    objects = linker.compile([*sorted(BRIDGE_SOURCES.glob("*.c")), *units])
    # nir.h also declares functions that live in other libraries, or nowhere.
    fixed = f'#include "{BRIDGE_SOURCES}/bridge.h"\n{header}'
    fixed += glue.tables(enumerators, options) + glue.front_end(*steps)
    while undefined := linker.link(objects, fixed + _passes_as_c(roster), roster.kept(None)):
        for name in undefined:
            roster.drop(name, "it is declared, but NIR's libraries do not define it")
    return BuiltBridge(linker.executable, linker.linked, features, options, roster)


def _unit_with(file: Path, roster: Roster, unit: Path) -> Path:
    specs = roster.kept(file)
    unit.write_text(glue.header_with(file, specs) + glue.pass_functions(specs))
    return unit


def _passes_as_c(roster: Roster) -> str:
    # A build is known by its executable's digest, and other ranges make other campaigns.
    digest = f'const char pass_specs[] = "{roster.digest}";\n'
    return glue.pass_functions(roster.kept(None)) + glue.pass_table(list(roster.specs)) + digest


def _flag_enumerators() -> list[str]:
    parameters = (p for spec in CATALOGUE.values() for p in spec.parameters.values())
    return [name for p in parameters if isinstance(p, Flags) for name in p.enumerators.values()]


def link_flags(toolchain: Toolchain) -> list[str]:
    """What follows the bridge's objects on the linker's command line."""
    wraps = ["-Wl,--wrap=gc_alloc_size,--wrap=gc_zalloc_size"]
    return toolchain.libraries + wraps * (toolchain.flavour is Flavour.SANITIZERS)


class _Linker:
    def __init__(self, toolchain: Toolchain, folder: Path) -> None:
        self.toolchain = toolchain
        self.folder = folder
        self.executable = folder / "bridge"
        self.log = folder.parent / "build.log"
        self.linked: list[Path] = []

    def compile(self, sources: list[Path]) -> list[Path]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(self._compile_one, range(len(sources)), sources))

    def _compile_one(self, number: int, source: Path) -> Path:
        output = self.folder / f"{source.stem}-{number}.o"
        command: list[str | Path] = [
            *self.toolchain.compile,
            *STRICT,
            f"-I{self.folder}",
            "-c",
            source,
            "-o",
            output,
        ]
        result = run(command, self.toolchain.folder)
        if result.returncode:
            raise failure(f"compiling {source.name}", result.stdout, self.log)
        return output

    def link(self, objects: list[Path], text: str, passes: Sequence[PassSpec]) -> list[str]:
        """The passes that keep the bridge from linking: none, once it has linked."""
        (self.folder / "glue.c").write_text(text)
        objects = self.linked = [*objects, *self.compile([self.folder / "glue.c"])]
        command: list[str | Path] = [
            *self.toolchain.link,
            "-o",
            self.executable,
            *objects,
            *link_flags(self.toolchain),
        ]
        result = run(command, self.toolchain.folder)
        missing = re.findall(r"undefined (?:reference to|symbol:) \W?(\w+)", result.stdout)
        undefined = [spec.name for spec in passes if spec.c_functions.intersection(missing)]
        if result.returncode and not undefined:
            raise failure("linking the bridge", result.stdout, self.log)
        return undefined
