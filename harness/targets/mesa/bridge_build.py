"""Probes what a tree offers, and compiles and links the bridge for it."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ....ir.errors import NirfuzzError
from ...model.c_call import Expression
from ...model.parameters import Flags
from ...model.pass_spec import PassSpec
from ...model.target import Mend
from ...passes.catalogue import BY_ANY_NAME, CATALOGUE
from ...passes.declaring import undeclared_pass
from ...passes.front_end import BEFORE_EXPORT, PREPARATION
from ...support.programs import failure, run
from ...wire.dialect import ENUMERATORS
from . import glue
from .compile_cache import Compiler
from .drift.fitting import Fitting
from .drift.parts import SPIRV
from .home import BRIDGE_SOURCES
from .libraries import Flavour, Toolchain
from .probes import failing_probes
from .tree import MesaTree, passes_defined_in

_log = logging.getLogger(__name__)


@dataclass
class BuiltBridge:
    """A linked bridge, and what its tree turned out to have."""

    executable: Path
    objects: list[Path]
    features: list[str]
    options: list[str]
    passes: list[str]
    unavailable: dict[str, str]
    gaps: dict[str, str]
    mends: list[Mend]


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
    compiler, log = Compiler(toolchain), folder.parent / "build.log"
    flavour = [toolchain.flavour.name] * (toolchain.flavour is not Flavour.PLAIN)
    fitting = Fitting(tree.root, compiler, log, flavour)
    enumerators = fitting.fit(sorted({*ENUMERATORS, *_flag_enumerators()}))
    (folder / "probed.h").write_text(fitting.prelude)
    header = fitting.prelude + glue.header(extra.values())

    options = tree.compiler_options()
    probes = {
        f"option {name}": f"{glue.set_option('args', name, '*args')} return 0;" for name in options
    }
    forms = [(spec.calls, spec.parameters) for spec in specs]
    forms += [(calls, {}) for calls in (*PREPARATION, *BEFORE_EXPORT)]
    bodies = [glue.body(call, parameters) for calls, parameters in forms for call in calls]
    probes |= {body: body for body in bodies}
    failed = failing_probes(probes, header, compiler, log)
    for helper, reason in fitting.lost_helpers.items():
        failed |= {body: reason for body in bodies if helper in body}

    for probe, complaint in failed.items():
        _log.debug("this tree lacks %s: %s", probe, complaint)

    def chosen(calls: Sequence[Expression], parameters: Iterable[str] = ()) -> glue.Form | None:
        ways = (glue.Form(call, glue.body(call, parameters)) for call in calls)
        return next((form for form in ways if form.body not in failed), None)

    steps = [list(map(chosen, stage)) for stage in (PREPARATION, BEFORE_EXPORT)]
    gaps = dict(fitting.gaps)
    for calls in (*PREPARATION, *BEFORE_EXPORT):
        if not chosen(calls):
            gaps.setdefault(SPIRV, failed[glue.body(calls[0], ())])
    options = [name for name in options if f"option {name}" not in failed]
    passes, unavailable = {}, {}
    for spec in specs:
        if form := chosen(spec.calls, spec.parameters):
            passes[spec.name] = form
        else:
            unavailable[spec.name] = _reason(failed[glue.body(spec.calls[0], spec.parameters)])

    linker = _Linker(compiler, fitting, folder)
    objects = [*fitting.objects, *(linker.compile(file.resolve()) for file in extra_files)]
    # nir.h also declares functions that live in other libraries, or nowhere.
    fixed = f'#include "{BRIDGE_SOURCES}/bridge.h"\n{header}'
    fixed += glue.tables(enumerators, options) + glue.front_end(*steps)
    while undefined := linker.link(objects, fixed + glue.pass_table(passes), passes):
        for name in undefined:
            del passes[name]
            unavailable[name] = "it is declared, but NIR's libraries do not define it"
    return BuiltBridge(
        linker.executable,
        linker.linked,
        fitting.features,
        options,
        list(passes),
        unavailable,
        gaps,
        fitting.mends,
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
    def __init__(self, compiler: Compiler, fitting: Fitting, folder: Path) -> None:
        self.compiler, self.toolchain = compiler, compiler.toolchain
        self.fitting = fitting
        self.executable = folder / "bridge"
        self.log = folder.parent / "build.log"
        self.linked: list[Path] = []

    def compile(self, source: Path) -> Path:
        if not (result := self.fitting.compile(source)).is_clean:
            raise failure(f"compiling {source.name}", result.messages, self.log)
        return result.product

    def link(self, objects: list[Path], text: str, passes: dict[str, glue.Form]) -> list[str]:
        """The passes that keep the bridge from linking: none, once it has linked."""
        objects = self.linked = [*objects, self.compile(self.compiler.file_of("glue.c", text))]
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
