"""Case files: a shader with directives that say how to check it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from ...interp.concrete.inputs import UNDEF_ZEROS, Input
from ...interp.interface import MAX_WORKGROUPS
from ...ir.errors import nearest_hint
from ...ir.limits import MAX_MEMORY_BYTES
from ...ir.nodes import Shader
from ...ir.text.loader import load
from ...ir.text.printer import print_shader
from ...ir.text.scanner import Line, Source
from ..support.printable import printable
from .driver import DRIVER_MARK
from .verdict import Verdict

_DIRECTIVES = ("format", "pass", "seed", "expect", "input", "alias", "size", "undef", "workgroup")
_WORDS_IN_A_LINE = 8
_PLACE = r"([^\s+=]+)(?:\s*\+\s*([^\s=,]*))?"


@dataclass
class Case:
    """A shader with all that it takes to check it again: passes, input and expectations."""

    shader: Shader
    passes: str = ""
    """As `--pass` takes them."""
    seed: int = 0
    input: Input | None = None
    expected: dict[str, Verdict] = field(default_factory=dict)
    """By target."""
    assumptions: list[str] = field(default_factory=list)
    bar_to_proof: str = ""

    @classmethod
    def read(cls, path: Path) -> "Case":
        return cls.parse(Source.read(path))

    @classmethod
    def parse(cls, source: Source) -> "Case":
        loaded = load(source)
        case = cls.of(source, loaded.shaders[0])
        case.assumptions, case.bar_to_proof = loaded.assumptions, loaded.bar_to_proof
        return case

    @classmethod
    def of(cls, source: Source, shader: Shader) -> "Case":
        case = cls(shader)
        for line in source.lines() if "nirfuzz:" in source.text else ():
            if not line.text and re.match(r"nirfuzz:", line.comment):
                case._read_directive(line.as_comment())
        return case

    def _read_directive(self, line: Line) -> None:
        name = line.expect(r"nirfuzz:\s*(\w+)", "a directive")[1]
        if name not in _DIRECTIVES:
            raise line.error(f"unknown directive '{name}'{nearest_hint(name, _DIRECTIVES)}")
        if name == "format":
            line.integer()
        elif name == "pass":
            self.passes = line.expect("(.+)", "a list of passes")[1]
        elif name == "seed":
            self.seed = line.integer("a seed", bits=64)
        elif name == "expect":
            target = line.expect(r"(.+?)(?=\s+\S+$)", "a target and a verdict")[1]
            self.expected[target] = Verdict(
                line.expect(rf"({'|'.join(Verdict)})\b", "a verdict")[1]
            )
        else:
            self.input = self.input or Input()
            if name == "input":
                read_words(line, self.input)
            elif name == "alias":
                resource = line.word("a buffer")
                self.input.aliases[resource] = _read_place(line)
            elif name == "size":
                resource = line.word("a buffer")
                self.input.sizes[resource] = int(line.expect(r"(\d{1,9})\b", "a size in bytes")[1])
            elif name == "workgroup":
                self.input.workgroup = tuple(line.integer("an ID") for _ in range(3))
                if max(self.input.workgroup) >= MAX_WORKGROUPS:
                    raise line.error(f"a workgroup's ID must be under {MAX_WORKGROUPS}")
            else:
                self.input.undef = line.integer("a seed", bits=64)
        line.end()

    def expected_on(self, target: str, release: str) -> Verdict:
        """What it says of that target, or else of the nearest Mesa at or below `release`."""

        def stem(name: str) -> str:
            """A Python module is the same target however its path is spelt."""
            return Path(name).name.removesuffix(".py")

        alike = [name for name in self.expected if stem(name) == stem(target)]
        older = [name for name in self.expected if () < series(name) <= series(release)]
        names = [target, *alike, release, *sorted(older, key=series, reverse=True)]
        return next((self.expected[name] for name in names if name in self.expected), Verdict.OK)

    def suits(self, driver: str | None) -> bool:
        """One that was made for drivers names their steps, which no other target has."""
        own = {name.rpartition(DRIVER_MARK)[2] for name in self.expected if DRIVER_MARK in name}
        return not own or driver in own or any(DRIVER_MARK not in name for name in self.expected)

    def text(self, comment: str = "") -> str:
        format_line, code = print_shader(self.shader).split("\n", 1)
        directives = [f"pass {self.passes}"] if self.passes else []
        directives += [f"seed {self.seed}"] if self.seed else []
        directives += [f"expect {target} {verdict}" for target, verdict in self.expected.items()]
        if self.input:
            directives += [f"input {line}" for line in word_lines(self.input)]
            directives += [
                f"alias {name} {under}+{at}" for name, (under, at) in self.input.aliases.items()
            ]
            directives += [f"size {name} {size}" for name, size in self.input.sizes.items()]
            if any(self.input.workgroup):
                directives.append("workgroup {} {} {}".format(*self.input.workgroup))
            if self.input.undef != UNDEF_ZEROS or not self.input.words:
                directives.append(f"undef {self.input.undef}")
        lines = [format_line, *(f"// nirfuzz: {directive}" for directive in directives)]
        # The bar keeps a message that says "nirfuzz:" from being read back as a directive.
        lines += [f"// | {line}".rstrip() for line in printable(comment).splitlines()]
        return "\n".join([*lines, code])


def series(name: str) -> tuple[int, ...]:
    """(26, 1) for `mesa-26.1`, and nothing for a name that is no release's."""
    found = re.fullmatch(r"mesa-(\d{1,9})\.(\d{1,9})", name)
    return tuple(map(int, found.groups())) if found else ()


def remarks(source: Source) -> str:
    """The comment that `Case.text` was given."""
    return "\n".join(re.findall(r"^// \| ?(.*?)\r?$", source.text, re.MULTILINE))


def _read_place(line: Line) -> tuple[str, int]:
    name, text = line.expect(_PLACE, "a place such as ssbo0+4").groups("0")
    if not re.fullmatch(r"[0-9]{1,32}|0x[0-9a-fA-F]{1,32}", text):
        raise line.error(f"expected an offset in bytes after '+', found '{text[:40]}'")
    offset = int(text, 16 if "x" in text else 10)
    if offset >= MAX_MEMORY_BYTES:
        raise line.error(f"the offset {text} is past the limit of {MAX_MEMORY_BYTES >> 20} MiB")
    if offset % 4:
        raise line.error(f"the offset {text} is not a multiple of 4")
    return name, offset


def read_words(line: Line, into: Input) -> None:
    """Read a place, such as `ssbo0+4`, and the 32-bit words that start there."""
    name, offset = _read_place(line)
    line.take("=")
    while True:
        into.words.setdefault(name, {})[offset] = line.integer("a 32-bit word")
        offset += 4
        line.take(",")
        if line.take("$"):
            return


def word_lines(given: Input) -> list[str]:
    lines: list[list[str]] = []
    for name, words in given.words.items():
        following = None
        for offset, word in sorted(words.items()):
            if offset != following or len(lines[-1]) > _WORDS_IN_A_LINE:
                lines.append([f"{name}+{offset}"])
            lines[-1].append(f"0x{word:08x}")
            following = offset + 4
    return [" ".join(line) for line in lines]
