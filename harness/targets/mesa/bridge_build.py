"""Probes what a tree offers, and compiles and links the bridge for it."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ....ir.errors import NirfuzzError
from ...model.c_call import Expression
from ...model.parameters import Flags
from ...model.pass_spec import PassSpec
from ...passes.catalogue import BY_ANY_NAME, CATALOGUE
from ...passes.declaring import undeclared_pass
from ...passes.front_end import BEFORE_EXPORT, PREPARATION
from ...support.programs import failure, run
from ...wire.dialect import ENUMERATORS
from . import glue
from .home import BRIDGE_SOURCES
from .libraries import Flavour, Toolchain
from .probes import STRICT, failing_probes
from .tree import MesaTree, passes_defined_in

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
    passes: list[str]
    unavailable: dict[str, str]


def extra_passes(files: Sequence[Path]) -> dict[str, str]:
    """The C function of each pass that the user's files define, by pass name."""
    functions: dict[str, str] = {}
    for path in files:
        if not path.is_file():
            raise NirfuzzError(f"--extra-pass {path}: no such file")
        if not (found := passes_defined_in(path)):
            raise NirfuzzError(
                f"{path} defines no pass: expected a function like 'bool my_pass(nir_shader *s)', "
                "not static, at the start of a line"
            )
        for function in found:
            name = function.removeprefix("nir_")
            if name in CATALOGUE or name in functions:
                raise NirfuzzError(f"{path} defines '{name}', but a pass of that name exists")
            functions[name] = function
    return functions


def build_bridge(
    tree: MesaTree, toolchain: Toolchain, extra_files: Sequence[Path], folder: Path
) -> BuiltBridge:
    folder.mkdir(exist_ok=True)
    extra = extra_passes(extra_files)
    specs = _candidate_passes(tree, extra)
    header = glue.header(extra.values())

    enumerators = sorted({*ENUMERATORS, *_flag_enumerators()})
    options = tree.compiler_options()
    probes = {f"feature {name}": body for name, body in _FEATURES.items()}
    probes |= {f"constant {name}": f"return {name};" for name in enumerators}
    probes |= {
        f"option {name}": f"{glue.set_option('args', name, '*args')} return 0;" for name in options
    }
    forms = [(spec.calls, spec.parameters) for spec in specs]
    forms += [(calls, {}) for calls in (*PREPARATION, *BEFORE_EXPORT)]
    bodies = [glue.body(call, parameters) for calls, parameters in forms for call in calls]
    probes |= {body: body for body in bodies}
    failed = failing_probes(probes, header, toolchain, folder)

    for probe, complaint in failed.items():
        _log.debug("this tree lacks %s: %s", probe, complaint)

    def chosen(calls: Sequence[Expression], parameters: Iterable[str] = ()) -> glue.Form | None:
        ways = (glue.Form(call, glue.body(call, parameters)) for call in calls)
        return next((form for form in ways if form.body not in failed), None)

    steps = [list(map(chosen, stage)) for stage in (PREPARATION, BEFORE_EXPORT)]
    features = [name for name in _FEATURES if f"feature {name}" not in failed]
    if not all(map(all, steps)):
        features = [name for name in features if name != "SPIRV"]
    features += [toolchain.flavour.name] * (toolchain.flavour is not Flavour.PLAIN)
    (folder / "probed.h").write_text("".join(f"#define HAVE_{name} 1\n" for name in features))
    options = [name for name in options if f"option {name}" not in failed]
    enumerators = [name for name in enumerators if f"constant {name}" not in failed]
    passes, unavailable = {}, {}
    for spec in specs:
        if form := chosen(spec.calls, spec.parameters):
            passes[spec.name] = form
        else:
            unavailable[spec.name] = _reason(failed[glue.body(spec.calls[0], spec.parameters)])

    linker = _Linker(toolchain, folder)
    objects = linker.compile([*sorted(BRIDGE_SOURCES.glob("*.c")), *map(Path.resolve, extra_files)])
    # nir.h also declares functions that live in other libraries, or nowhere.
    fixed = f'#include "{BRIDGE_SOURCES}/bridge.h"\n{header}'
    fixed += glue.tables(enumerators, options) + glue.front_end(*steps)
    while undefined := linker.link(objects, fixed + glue.pass_table(passes), passes):
        for name in undefined:
            del passes[name]
            unavailable[name] = "it is declared, but NIR's libraries do not define it"
    return BuiltBridge(
        linker.executable, linker.linked, features, options, list(passes), unavailable
    )


def _candidate_passes(tree: MesaTree, extra: dict[str, str]) -> list[PassSpec]:
    found = {function.removeprefix("nir_"): function for function in tree.plain_passes()} | extra
    others = [
        undeclared_pass(name, found[name], False) for name in found if name not in BY_ANY_NAME
    ]
    return [*CATALOGUE.values(), *others]


def _flag_enumerators() -> list[str]:
    parameters = (p for spec in CATALOGUE.values() for p in spec.parameters.values())
    return [name for p in parameters if isinstance(p, Flags) for name in p.enumerators.values()]


def _reason(complaint: str) -> str:
    if "implicit declaration" in complaint or "undeclared function" in complaint:
        return "this Mesa does not have it"
    return f"its call does not compile against this Mesa: {complaint}"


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

    def link(self, objects: list[Path], text: str, passes: dict[str, glue.Form]) -> list[str]:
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
        undefined = [name for name, form in passes.items() if form.uses_any_of(missing)]
        if result.returncode and not undefined:
            raise failure("linking the bridge", result.stdout, self.log)
        return undefined
