"""Decides which of a tree's functions are passes, and keeps the reason for each that is not."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .....ir.errors import NirfuzzError
from ....model.c_call import Expression, call
from ....model.omissions import LACKED, Omissions
from ....model.pass_spec import PassSpec
from ....passes.catalogue import BY_ANY_NAME, CATALOGUE
from ....passes.declaring import declare, found_pass
from ....passes.left_out import WHY_LEFT_OUT
from ....passes.released import OLDEST_RELEASE
from ..libraries import Toolchain
from ..tree import MesaTree
from .c_types import Kind, Signature
from .callbacks import CannotDrawError
from .drawing import Drawer
from .fitting import fitted, with_defaults_in
from .reading import InterfaceReader
from .refining import FILE_NAME, read_refinements, refined
from .saved import to_json
from .sources import Source, defining_sources, opcodes_in, suited_profile

_NOT_A_PASS = re.compile(
    r"nir_(shader|variable|metadata|validate|print|dump|log|calc|gather|find|get|count|check|has|is"
    r"|can|uses|needs|should|supports|contains|reads|writes|any|all)_|.*_(might|may)_"
)
"""By its name, it asks or tells something. Its `true` is no claim of progress."""


class Candidate(NamedTuple):
    """One way to run a pass, which the compiler has yet to accept."""

    spec: PassSpec
    notes: Sequence[str] = ()
    file: Path | None = None
    """The user's file that defines it, if the tree does not."""


class Roster:
    """The passes of one build. The bridge's builder tries the candidates, and says what it kept.

    Among `user_files`, those that end in `.toml` refine passes, and the others define some.
    """

    def __init__(
        self, tree: MesaTree, toolchain: Toolchain, user_files: Sequence[Path], folder: Path
    ) -> None:
        reader = InterfaceReader(toolchain, folder)
        self.interface = reader.of_headers(tree.nir_folder)
        self.files = [path.resolve() for path in user_files if path.suffix != ".toml"]
        self._refinements = read_refinements(_spec_files(tree, user_files))
        self._functions = functions = self.interface.functions
        self._sources = defining_sources(tree.nir_folder, functions)
        self._nir_folder = tree.nir_folder
        self._knows_release = _release(tree.version) >= OLDEST_RELEASE
        self.candidates: dict[str, list[Candidate]] = {}
        """For each pass, the better ones first."""
        self.chosen: dict[str, Candidate] = {}
        self.unavailable: dict[str, str] = {}
        self._not_passes: dict[str, str] = {}
        self._new: set[str] = set()
        self._unread = reader.unread
        self._misfits: dict[str, str] = {}

        for spec in CATALOGUE.values():
            fits = [
                Candidate(*fit) for fit in fitted(spec, functions, self._sources, self._misfits)
            ]
            # As declared, it may still compile: its function could be a macro, or inline.
            self.candidates[spec.name] = fits + [
                Candidate(replace(spec, calls=(form,))) for form in spec.calls
            ]
        declared = {function for spec in CATALOGUE.values() for function in spec.c_functions}
        for function, signature in functions.items():
            if function.removeprefix("nir_") in BY_ANY_NAME:
                continue
            if not function.startswith("nir_") or _NOT_A_PASS.match(function):
                self._not_passes[function] = "by its name, it is no pass"
            elif function in declared:
                self._not_passes[function] = "it is an older name of a known pass"
            else:
                self._add(signature, self._sources.get(function, Source()), None)
        for path in self.files:
            self._add_file(path, reader.of_file(path).functions)

    def _add_file(self, path: Path, functions: Mapping[str, Signature]) -> None:
        if not any(f.returns.kind in (Kind.BOOL, Kind.VOID) for f in functions.values()):
            raise no_pass_in(path)
        for function, signature in functions.items():
            name = function.removeprefix("nir_")
            if name in BY_ANY_NAME or any(c.file for c in self.candidates.get(name, ())):
                raise NirfuzzError(f"{path} defines '{name}', but a pass of that name exists")
            self.unavailable.pop(name, None)
            self.candidates.pop(name, None)
            self._add(signature, Source.of(path), path)

    def _add(self, signature: Signature, source: Source, file: Path | None) -> None:
        name = signature.name.removeprefix("nir_")
        if signature.returns.kind not in (Kind.BOOL, Kind.VOID):
            self._not_passes[signature.name] = f"it returns {signature.returns.spelling}"
            return
        if file or (self._knows_release and name not in WHY_LEFT_OUT):
            self._new.add(name)
        nulls = [null for r in self._refinements if r.name == name for null in r.nulls]
        drawer = Drawer(name, source.code, nulls=nulls)
        try:
            arguments = drawer.arguments(signature.parameters)
        except CannotDrawError as reason:
            self.unavailable[name] = str(reason)
            return
        spec = replace(
            found_pass(name, call(signature.name, *arguments), drawer.parameters),
            in_default_set=name in self._new,
            profile=suited_profile(source.code),
            source_file=source.name,
            c_arguments=frozenset(signature.parameters),
            declarations=signature.declarations,
            c_names=frozenset(drawer.c_names),
        )
        self.candidates[name] = [Candidate(spec, drawer.notes, file)]

    @property
    def includes(self) -> str:
        """Of the headers besides `nir.h` that declare the tree's passes."""
        lines = {line for f in self._functions.values() for line in f.declarations}
        return "".join(f"{line}\n" for line in sorted(lines))

    def with_fitted(self, calls: Sequence[Expression]) -> list[Expression]:
        """Calls that have no parameters: first as this tree takes them, with new ones off."""
        fits = fitted(declare("front_end", "default", *calls), self._functions, self._sources)
        return [*(with_defaults_in(fit.calls[0], fit) for fit, _ in fits), *calls]

    def tried(self, file: Path | None) -> list[PassSpec]:
        """The candidates that one of the user's files defines, or else the tree."""
        return [c.spec for each in self.candidates.values() for c in each if c.file == file]

    def kept(self, file: Path | None) -> list[PassSpec]:
        return [candidate.spec for candidate in self.chosen.values() if candidate.file == file]

    def choose(self, complaint_about: Callable[[PassSpec], str | None]) -> None:
        """Takes each pass's first candidate that compiles, and applies the user's TOML to them."""
        for name, candidates in self.candidates.items():
            complaints = [complaint_about(candidate.spec) for candidate in candidates]
            if None in complaints:
                self.chosen[name] = candidates[complaints.index(None)]
            else:
                self.unavailable[name] = self._reason(candidates[0].spec, str(complaints[0]))
        options = self.interface.compiler_options
        specs = refined(self.specs, self._refinements, self.unavailable, options)
        self.chosen = {
            name: self.chosen[name]._replace(spec=self._with_mentions(spec))
            for name, spec in specs.items()
        }

    def _with_mentions(self, spec: PassSpec) -> PassSpec:
        names = filter(None, (spec.source_file, *spec.helper_files))
        return replace(spec, mentions=opcodes_in(self._nir_folder / name for name in names))

    def _reason(self, spec: PassSpec, complaint: str) -> str:
        is_undeclared = "implicit declaration" in complaint or "undeclared function" in complaint
        if is_undeclared and not spec.c_functions <= self._functions.keys():
            return LACKED
        cause = self._misfits.get(spec.name)
        return cause or f"its call does not compile against this Mesa: {complaint}"

    def drop(self, name: str, reason: str) -> None:
        del self.chosen[name]
        self.unavailable[name] = reason

    @property
    def specs(self) -> dict[str, PassSpec]:
        return {name: candidate.spec for name, candidate in self.chosen.items()}

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(to_json(self.specs)).encode()).hexdigest()

    @property
    def extra(self) -> dict[str, str]:
        """The name of the file that defines each pass of the user's."""
        return {name: c.file.name for name, c in self.chosen.items() if c.file}

    @property
    def omissions(self) -> Omissions:
        expected = {*CATALOGUE, *self._new}
        unnamed = [name for name, spec in self.specs.items() if not spec.in_default_set]
        return Omissions(
            lacked=sorted(n for n, reason in self.unavailable.items() if reason == LACKED),
            dropped={n: r for n, r in self.unavailable.items() if n in expected and r != LACKED}
            | {name: f"it does not compile: {why}" for name, why in self._unread.items()},
            undrawable={n: r for n, r in sorted(self.unavailable.items()) if n not in expected},
            only_by_name=sorted(unnamed),
            partly_drawn={n: list(c.notes) for n, c in self.chosen.items() if c.notes},
        )

    @property
    def not_passes(self) -> dict[str, str]:
        """Why each function that takes a shader is no pass here."""
        reasons = {
            f"{prefix}{name}": reason
            for name, reason in self.unavailable.items()
            for prefix in ("nir_", "")
        }
        for name in self.unavailable.keys() & CATALOGUE.keys():
            reasons |= dict.fromkeys(CATALOGUE[name].c_functions, self.unavailable[name])
        return self._not_passes | reasons


def no_pass_in(path: Path) -> NirfuzzError:
    return NirfuzzError(
        f"{path} defines no pass: expected a function like 'bool my_pass(nir_shader *s)' that is "
        "not static"
    )


def _spec_files(tree: MesaTree, user_files: Sequence[Path]) -> list[Path]:
    """Later ones have the last word."""
    usual = [tree.root / FILE_NAME, tree.nir_folder / FILE_NAME]
    usual += [path.with_suffix(".toml") for path in user_files if path.suffix != ".toml"]
    named = [path for path in user_files if path.suffix == ".toml"]
    return list(dict.fromkeys(path.resolve() for path in (*filter(Path.is_file, usual), *named)))


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
