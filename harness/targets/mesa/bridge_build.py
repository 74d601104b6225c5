"""Probes what a tree offers, and compiles and links the bridge for it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...model.c_call import Expression
from ...model.parameters import Flags
from ...model.pass_spec import PassSpec
from ...model.target import Mend
from ...passes.catalogue import CATALOGUE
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
from .signatures.roster import Roster
from .tree import MesaTree

_log = logging.getLogger(__name__)


@dataclass
class BuiltBridge:
    """A linked bridge, and what its tree turned out to have."""

    executable: Path
    objects: list[Path]
    features: list[str]
    options: list[str]
    roster: Roster
    gaps: dict[str, str]
    mends: list[Mend]


def build_bridge(
    tree: MesaTree, toolchain: Toolchain, extra_files: Sequence[Path], folder: Path
) -> BuiltBridge:
    """Of `extra_files`, those that end in `.toml` refine passes, and the others define some."""
    folder.mkdir(exist_ok=True)
    roster = Roster(tree, toolchain, extra_files, folder)
    specs = roster.tried(None)
    compiler, log = Compiler(toolchain), folder.parent / "build.log"
    flavour = [toolchain.flavour.name] * (toolchain.flavour is not Flavour.PLAIN)
    fitting = Fitting(tree.root, compiler, log, flavour)
    enumerators = fitting.fit(sorted({*ENUMERATORS, *_flag_enumerators()}))
    (folder / "probed.h").write_text(prelude := fitting.prelude)
    # Mesa's headers come before any macro that mends a call.
    header = (
        '#include "nir.h"\n' + roster.includes + prelude + glue.header() + glue.callbacks(specs)
    )

    options = list(roster.interface.compiler_options)
    probes = {
        f"option {name}": f"{glue.set_option('args', name, '*args')} return 0;" for name in options
    }
    stages = [list(map(roster.with_fitted, stage)) for stage in (PREPARATION, BEFORE_EXPORT)]
    bodies = [glue.body(call, ()) for stage in stages for calls in stage for call in calls]
    bodies += map(glue.body_of, specs)
    probes |= {body: body for body in bodies}
    failed = failing_probes(probes, header, compiler, log)
    for file in roster.files:
        own = {body: body for body in map(glue.body_of, roster.tried(file))}
        failed |= failing_probes(
            own, glue.header_with(file, prelude, roster.tried(file)), compiler, log
        )
    for helper, reason in fitting.lost_helpers.items():
        users = (helper, *glue.callbacks_using(helper, specs))
        failed |= {body: reason for body in failed if any(name in body for name in users)}

    for probe, complaint in failed.items():
        _log.debug("this tree lacks %s: %s", probe, complaint)

    def chosen(calls: Sequence[Expression]) -> Expression:
        return next((call for call in calls if glue.body(call, ()) not in failed), None)

    steps = [list(map(chosen, stage)) for stage in stages]
    gaps = dict(fitting.gaps)
    for calls in (calls for stage in stages for calls in stage if not chosen(calls)):
        gaps.setdefault(SPIRV, failed[glue.body(calls[0], ())])
    options = [name for name in options if f"option {name}" not in failed]
    roster.choose(lambda spec: failed.get(glue.body_of(spec)))

    linker = _Linker(compiler, fitting, folder)
    units = (linker.compile(file.name, _unit_with(file, prelude, roster)) for file in roster.files)
    objects = [*fitting.objects, *units]
    # nir.h also declares functions that live in other libraries, or nowhere.
    fixed = f'{header}#include "{BRIDGE_SOURCES}/bridge.h"\n'
    fixed += glue.tables(enumerators, options) + glue.front_end(*steps)
    while undefined := linker.link(objects, fixed + _passes_as_c(roster), roster.kept(None)):
        for name in undefined:
            roster.drop(name, "it is declared, but NIR's libraries do not define it")
    return BuiltBridge(
        linker.executable, linker.linked, fitting.features, options, roster, gaps, fitting.mends
    )


def _unit_with(file: Path, prelude: str, roster: Roster) -> str:
    specs = roster.kept(file)
    return glue.header_with(file, prelude, specs) + glue.pass_functions(specs)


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
    def __init__(self, compiler: Compiler, fitting: Fitting, folder: Path) -> None:
        self.compiler, self.toolchain = compiler, compiler.toolchain
        self.fitting = fitting
        self.executable = folder / "bridge"
        self.log = folder.parent / "build.log"
        self.linked: list[Path] = []

    def compile(self, name: str, text: str) -> Path:
        if not (result := self.fitting.compile(self.compiler.file_of(name, text))).is_clean:
            raise failure(f"compiling {name}", result.messages, self.log)
        return result.product

    def link(self, objects: list[Path], text: str, passes: Sequence[PassSpec]) -> list[str]:
        """The passes that keep the bridge from linking: none, once it has linked."""
        objects = self.linked = [*objects, self.compile("glue.c", text)]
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
