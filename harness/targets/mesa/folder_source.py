"""Gets the C of each opcode's folder from a build, with the helpers that it uses.

The tree's own compiler expands the macros, so none of them needs a copy here.
"""

import re
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path

from ....ir.errors import NirfuzzError
from ...support.programs import run
from .libraries import Toolchain

_GENERATED = "nir_constant_expressions.c"
_BODY = "nirfuzz_folder_"
_ASSERT = """#undef assert
#define assert(condition) nirfuzz_assert(condition)
#undef static_assert
#define static_assert _Static_assert
"""
"""The C library's would put line numbers into the text, and so into its digest."""
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_MARKER = re.compile(r'^# \d+ "(.*)"(.*)\n', re.MULTILINE)
_NESTED = r"[^()]*"
for _ in range(3):
    _NESTED = rf"(?:[^()]|\({_NESTED}\))*"
_NOISE = re.compile(
    rf"__attribute__\s*\({_NESTED}\)|\b(__extension__|__restrict_*|__inline_*)\b|^#.*", re.MULTILINE
)
_STRUCTURE = re.compile(r'"(?:[^"\\]|\\.)*"|\'(?:[^\'\\]|\\.)*\'|[{};]')
_EVALUATOR = re.compile(r"^evaluate_(\w+)\(", re.MULTILINE)
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def _own_text(preprocessed: str) -> str:
    """Less the system's headers."""
    _, *parts = _MARKER.split(preprocessed)
    pieces = list(zip(parts[::3], parts[1::3], parts[2::3], strict=True))
    system = {path for path, flags, _ in pieces if flags.startswith(" 1 3")}
    return _NOISE.sub("", "".join(text for path, _, text in pieces if path not in system))


def _declarations(text: str) -> Iterator[str]:
    depth, start, is_function = 0, 0, False
    for found in _STRUCTURE.finditer(text):
        token = found[0]
        if token == "{" and not depth:
            is_function = text[start : found.start()].rstrip().endswith(")")
        depth += (token == "{") - (token == "}")
        if not depth and (token == ";" or (token == "}" and is_function)):
            yield " ".join(text[start : found.end()].split())
            start, is_function = found.end(), False


def _names_declared_by(declaration: str) -> list[str]:
    """None for a prototype, which says nothing of what a function does."""
    head = declaration.partition("{")[0]
    if declaration.endswith("}"):
        return re.findall(r"(\w+) ?\(", head)[:1]
    names = re.findall(r"\b(?:struct|union) (\w+) ?$", head)
    if declaration.startswith("typedef"):
        names += re.findall(r"(\w+) ?;$", declaration)
    if re.search(r"\benum( \w+)? ?$", head):
        return names + re.findall(r"[{,] ?([A-Za-z_]\w*)", declaration)
    return names or re.findall(r"(\w+) ?(?:\[[^=]*\])? ?=", head)[:1]


class FolderSource:
    """The generated file of one build. Raises `NirfuzzError` if that cannot be read."""

    def __init__(self, toolchain: Toolchain, statements: Mapping[str, str]) -> None:
        """`statements` are to be expanded as they would be in that file. Their keys are names."""
        usual = toolchain.folder / "src/compiler/nir" / _GENERATED
        path = usual if usual.exists() else next(toolchain.folder.rglob(_GENERATED), None)
        if path is None:
            raise NirfuzzError(f"the build has no {_GENERATED}")
        prelude, *rest = _EVALUATOR.split(_COMMENT.sub(" ", path.read_text(errors="replace")))
        self.evaluators = {
            name: " ".join(text.partition("\n}")[0].split())
            for name, text in zip(rest[::2], rest[1::2], strict=True)
        }
        """What is generated for each opcode, which also shows a change to the template."""
        prelude = prelude.rstrip().rpartition("\n")[0]
        bodies = (f"\nvoid {_BODY}{key}(void) {{\n{text}\n}}" for key, text in statements.items())
        self.declarations: dict[str, str] = {}
        self.bodies: dict[str, str] = {}
        for declaration in _declarations(self._expanded(toolchain, prelude + "".join(bodies))):
            for name in _names_declared_by(declaration):
                if name.startswith(_BODY):
                    self.bodies[name.removeprefix(_BODY)] = declaration
                elif "{" in declaration or name not in self.declarations:
                    self.declarations[name] = declaration
        self._mentions: dict[str, set[str]] = {}

    @staticmethod
    def _expanded(toolchain: Toolchain, text: str) -> str:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "assert.h").write_text(_ASSERT)
            (source := folder / "folders.c").write_text(text)
            output = folder / "folders.i"
            command = [*toolchain.compile, f"-I{folder}", "-w", "-E", str(source), f"-o{output}"]
            if (result := run(command, toolchain.folder)).returncode:
                raise NirfuzzError(f"{_GENERATED} cannot be preprocessed: {result.stdout[:200]}")
            return _own_text(output.read_text(errors="replace"))

    def used_by(self, texts: Iterable[str], leaving: Container[str] = ()) -> list[str]:
        """The names of the declarations that `texts` reach, without going through `leaving`."""
        used: set[str] = set()
        pending = list(texts)
        while pending:
            if (text := pending.pop()) not in self._mentions:
                self._mentions[text] = self.declarations.keys() & _NAME.findall(text)
            new = [name for name in self._mentions[text] - used if name not in leaving]
            used.update(new)
            pending += (self.declarations[name] for name in new)
        return sorted(used)
