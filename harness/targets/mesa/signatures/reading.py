"""Has the tree's own compiler say what its headers, or a file of the user's, declare."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from .....ir.errors import NirfuzzError
from ....support.files import write_whole
from ....support.home import home
from ....support.programs import failure, first_error, run
from ..libraries import Toolchain
from .c_types import Interface, Kind, Signature
from .debug_info import variable_types
from .declarations import Declaration, Prototype, prototypes, top_level, types_needed_by
from .saved import from_json, to_json

_log = logging.getLogger(__name__)

_PREFIX = "nirfuzz_type_of_"
_OPTIONS = "nir_shader_compiler_options"
_BOUNDARY = "extern int nirfuzz_boundary"
_COMMON_HEADERS = ("nir.h", "nir_builder.h")
_EXPORTS_A_PASS = re.compile(
    r"(?<!inline )(?<!static )\b(?:bool|void)\s+\w+\s*\(\s*(?:struct\s+)?nir_shader\s*\*[^;{]*;"
)
"""It only spares the compiler the headers that cannot matter, some of which are very long."""
_READER = ("c_types.py", "debug_info.py", "declarations.py", "reading.py", "saved.py")
_CACHED = 64

_Chooser = Callable[[list[Declaration]], list[tuple[Prototype, tuple[str, ...]]]]
"""Picks the functions of a unit that matter, each with what a caller must declare."""


class InterfaceReader:
    """Results are kept under the preprocessed text, so an edit to a C file costs no reading."""

    def __init__(self, toolchain: Toolchain, folder: Path) -> None:
        self._toolchain = toolchain
        self._folder = folder
        self._cache = home() / "signatures"
        self.unread: dict[str, str] = {}
        """The headers that do not compile after `nir.h`, each with the compiler's complaint."""

    def of_headers(self, nir_folder: Path) -> Interface:
        others = [
            path.name
            for path in sorted(nir_folder.glob("*.h"))
            if path.name not in _COMMON_HEADERS
            and _EXPORTS_A_PASS.search(path.read_text(errors="replace"))
        ]

        def choose(declarations: list[Declaration]) -> list[tuple[Prototype, tuple[str, ...]]]:
            common = {p.name for p in prototypes(_around_boundary(declarations)[0])}
            return [
                (p, () if p.name in common else (_include(p.declaration.file, others),))
                for p in prototypes(declarations)
            ]

        try:
            return self._read(others, choose, "compiling against NIR")
        except NirfuzzError as error:
            _log.debug("reading NIR's headers one by one, as %s", error)
        self._read([], choose, "compiling against NIR")
        readable: list[str] = []
        for header in others:
            if complaint := self._complaint([*readable, header]):
                self.unread[header] = complaint
            else:
                readable.append(header)
        return self._read(readable, choose, "compiling against NIR")

    def of_file(self, path: Path) -> Interface:
        """The functions that it defines."""

        def choose(declarations: list[Declaration]) -> list[tuple[Prototype, tuple[str, ...]]]:
            own = _around_boundary(declarations)[1]
            return [
                (p, tuple(map(_for_any_language, _with_types(p.declaration, own))))
                for p in prototypes(own)
                if p.declaration.has_body
            ]

        return self._read([str(path.resolve())], choose, f"compiling {path.name}")

    def _unit(self, files: Sequence[str], ending: str = "") -> Path:
        lines = [*(f'#include "{name}"' for name in _COMMON_HEADERS), f"{_BOUNDARY};"]
        lines += [f'#include "{name}"' for name in files]
        (unit := self._folder / "signatures.c").write_text("\n".join([*lines, ending, ""]))
        return unit

    def _complaint(self, files: Sequence[str]) -> str:
        command: list[str | Path] = [*self._toolchain.compile, "-fsyntax-only", self._unit(files)]
        result = run(command, self._toolchain.folder)
        return first_error(result.stdout) if result.returncode else ""

    def _compile(self, activity: str, *arguments: str | Path) -> None:
        result = run([*self._toolchain.compile, *arguments], self._toolchain.folder)
        if result.returncode:
            raise failure(activity, result.stdout, self._folder.parent / "build.log")

    def _read(self, files: Sequence[str], choose: _Chooser, activity: str) -> Interface:
        self._compile(activity, "-E", self._unit(files), "-o", self._folder / "signatures.i")
        text = (self._folder / "signatures.i").read_text(errors="replace")
        digest = hashlib.sha256(text.replace(str(self._folder), "").encode())
        for name in _READER:
            digest.update(Path(__file__).with_name(name).read_bytes())
        saved = self._cache / f"{digest.hexdigest()[:32]}.json"
        with suppress(OSError, ValueError, LookupError, TypeError):
            if isinstance(interface := from_json(json.loads(saved.read_text())), Interface):
                saved.touch()
                return interface
        interface = self._describe(files, choose(list(top_level(text))), activity)
        self._cache.mkdir(parents=True, exist_ok=True)
        write_whole(saved, json.dumps(to_json(interface)))
        for old in sorted(self._cache.glob("*.json"), key=lambda p: -p.stat().st_mtime)[_CACHED:]:
            old.unlink(missing_ok=True)
        return interface

    def _describe(
        self, files: Sequence[str], chosen: list[tuple[Prototype, tuple[str, ...]]], activity: str
    ) -> Interface:
        found = {prototype.name: (prototype, needed) for prototype, needed in chosen}
        uses = "".join(f"__typeof__({name}) *{_PREFIX}{name};\n" for name in (*found, _OPTIONS))
        output = self._folder / "signatures.o"
        flags = ["-g", "-O0", "-w", "-fno-lto", "-c"]
        self._compile(activity, *flags, self._unit(files, uses), "-o", output)
        types = {name: pointer.target for name, pointer in variable_types(output, _PREFIX).items()}
        functions = {}
        for name, (prototype, needed) in found.items():
            function = types[name]
            assert function and function.target
            taken = list(function.members.values())[1:]
            names = [given or f"arg{n}" for n, given in enumerate(prototype.parameter_names, 1)]
            parameters = dict(zip(names, taken, strict=False))
            functions[name] = Signature(name, function.target, parameters, needed)
        options = types[_OPTIONS]
        assert options and options.kind is Kind.STRUCT
        return Interface(functions, {n: t for n, t in options.members.items() if t.is_scalar})


def _around_boundary(declarations: list[Declaration]) -> tuple[list[Declaration], ...]:
    place = [declaration.text for declaration in declarations].index(_BOUNDARY)
    return declarations[:place], declarations[place + 1 :]


def _include(file: str, headers: Sequence[str]) -> str:
    name = Path(file).name
    return f'#include "{name if name in headers else file}"'


def _with_types(function: Declaration, others: Sequence[Declaration]) -> list[str]:
    return [*types_needed_by(function, others), function.text]


def _for_any_language(declaration: str) -> str:
    return re.sub(r"\b_Bool\b", "bool", declaration).replace(" restrict ", " ") + ";"
