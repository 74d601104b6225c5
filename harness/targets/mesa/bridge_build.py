"""Generates the part of the bridge that depends on the tree, and compiles and links the whole."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ....ir.errors import NirfuzzError
from ...model.pass_spec import Flags, PassSpec
from ...passes.catalogue import CATALOGUE, undeclared_pass
from ...support.programs import failure, run
from ...wire.dialect import ENUMERATORS
from .home import BRIDGE_SOURCES
from .libraries import Flavour, Toolchain
from .probes import STRICT, failing_probes
from .tree import MesaTree, passes_defined_in

_FEATURES = {
    "EXACT_FIELD": "return ((nir_alu_instr *)args)->exact;",
    "FP_FAST_MATH": "return ((nir_alu_instr *)args)->fp_fast_math;",
    "FP_MATH_CTRL": "return ((nir_alu_instr *)args)->fp_math_ctrl;",
    "GRADED_EXACTNESS": "return nir_fp_no_contract | nir_fp_no_reassoc | nir_fp_no_transform;",
    "OPT_COPY_PROP": "return nir_opt_copy_prop(shader);",
    "PAIRED_SHUFFLES": "return nir_intrinsic_shuffle_up_intel;",
    "PRINTF_INFO": "return shader->printf_info_count;",
    "RALLOC_TOTAL_SIZE": "return ralloc_total_size(shader);",
    "SPIRV": "struct spirv_to_nir_options o = { .skip_os_break_in_debug_build = true }; "
    "o.amd_trinary_minmax = true; nir_remove_non_entrypoints(shader); "
    'return !spirv_to_nir(args, 0, NULL, 0, MESA_SHADER_COMPUTE, "", &o, shader->options);',
    "VALID_FP_MATH_CTRL": "return nir_op_infos[0].valid_fp_math_ctrl;",
}


@dataclass
class BuiltBridge:
    executable: Path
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
    header = f'#include "{BRIDGE_SOURCES}/pass_support.h"\n'
    header += "".join(f"bool {function}(nir_shader *);\n" for function in extra.values())

    enumerators = sorted({*ENUMERATORS, *_flag_enumerators()})
    options = tree.compiler_options()
    probes = {f"feature {name}": body for name, body in _FEATURES.items()}
    probes |= {f"constant {name}": f"return {name};" for name in enumerators}
    probes |= {
        f"option {name}": f"{_set_option('args', name, '*args')} return 0;" for name in options
    }
    probes |= {f"call {call}": _pass_body(spec, call) for spec in specs for call in spec.calls}
    failed = failing_probes(probes, header, toolchain, folder)

    features = [name for name in _FEATURES if f"feature {name}" not in failed]
    features += [toolchain.flavour.name] * (toolchain.flavour is not Flavour.PLAIN)
    (folder / "probed.h").write_text("".join(f"#define HAVE_{name} 1\n" for name in features))
    options = [name for name in options if f"option {name}" not in failed]
    enumerators = [name for name in enumerators if f"constant {name}" not in failed]
    bodies, unavailable = {}, {}
    for spec in specs:
        if call := next((call for call in spec.calls if f"call {call}" not in failed), None):
            bodies[spec.name] = probes[f"call {call}"]
        else:
            unavailable[spec.name] = _reason(failed[f"call {spec.calls[0]}"])

    linker = _Linker(toolchain, folder)
    objects = linker.compile([*sorted(BRIDGE_SOURCES.glob("*.c")), *map(Path.resolve, extra_files)])
    # nir.h also declares functions that live in other libraries, or nowhere.
    while undefined := linker.link(objects, _glue(header, enumerators, options, bodies), bodies):
        for name in undefined:
            del bodies[name]
            unavailable[name] = "it is declared, but NIR's libraries do not define it"
    return BuiltBridge(linker.executable, features, options, list(bodies), unavailable)


def _candidate_passes(tree: MesaTree, extra: dict[str, str]) -> list[PassSpec]:
    declared = {name for spec in CATALOGUE.values() for name in (spec.name, *spec.aliases)}
    found = {function.removeprefix("nir_"): function for function in tree.plain_passes()} | extra
    others = [undeclared_pass(name, found[name], False) for name in found if name not in declared]
    return [*CATALOGUE.values(), *others]


def _flag_enumerators() -> list[str]:
    parameters = (p for spec in CATALOGUE.values() for p in spec.parameters.values())
    return [name for p in parameters if isinstance(p, Flags) for name in p.enumerators.values()]


def _reason(complaint: str) -> str:
    if "implicit declaration" in complaint or "undeclared function" in complaint:
        return "this Mesa does not have it"
    return f"its call does not compile against this Mesa: {complaint}"


def _set_option(options: str, name: str, value: str) -> str:
    return f"((nir_shader_compiler_options *){options})->{name} = {value};"


def _pass_body(spec: PassSpec, call: str) -> str:
    arguments = (f"uint32_t {name} = args[{i}]; " for i, name in enumerate(spec.parameters))
    return f"{''.join(arguments)}return PROGRESS_OF({call});"


def _glue(header: str, enumerators: list[str], options: list[str], bodies: dict[str, str]) -> str:
    lines = [
        f'#include "{BRIDGE_SOURCES}/bridge.h"',
        header,
        "const struct constant constants[] = {",
    ]
    lines += [f'   {{ "{name}", {name} }},' for name in enumerators]
    lines += ["   { NULL, 0 },", "};"]
    lines += [
        "void set_option(nir_shader_compiler_options *all, unsigned number, uint32_t value) {"
    ]
    lines += [
        f"   if (number == {number}) {_set_option('all', name, 'value')}"
        for number, name in enumerate(options)
    ]
    lines += ["}"]
    lines += [
        f"static int probe_{name}(nir_shader *shader, const uint32_t *args) {{ {body} }}"
        for name, body in bodies.items()
    ]
    lines += ["int (*const passes[])(nir_shader *, const uint32_t *) = {"]
    lines += [f"   probe_{name}," for name in bodies]
    return "\n".join([*lines, "};", ""])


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

    def link(self, objects: list[Path], glue: str, bodies: dict[str, str]) -> list[str]:
        """The passes that keep the bridge from linking: none, once it has linked."""
        (self.folder / "glue.c").write_text(glue)
        objects = [*objects, *self.compile([self.folder / "glue.c"])]
        command: list[str | Path] = [
            *self.toolchain.link,
            "-o",
            self.executable,
            *objects,
            *link_flags(self.toolchain),
        ]
        result = run(command, self.toolchain.folder)
        missing = re.findall(r"undefined (?:reference to|symbol:) \W?(\w+)", result.stdout)
        undefined = [
            name for name, body in bodies.items() if any(f"({m}(" in body for m in missing)
        ]
        if result.returncode and not undefined:
            raise failure("linking the bridge", result.stdout, self.log)
        return undefined
