"""Fuzzes the readers of `.nir` files and of logs with atheris.

python benchmarks/fuzz_parser.py -max_total_time=600

The seeds are the test dumps. An input may be refused, but must not raise another error or hang.
"""

import io
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["nirfuzz.ir", "nirfuzz.harness.logs"]):
    from nirfuzz.harness.logs.framing import Dump, Framer
    from nirfuzz.harness.logs.versions import Version
    from nirfuzz.harness.model.case import Case
    from nirfuzz.ir import NirfuzzError, print_shader
    from nirfuzz.ir.text.scanner import Source

_ROOT = Path(__file__).parent.parent
_LONGEST_INPUT = 6000
_DRESSES = ("{}", "> > {}", "2026-01-02T03:04:05.678901Z 01O \x1b[32m{}\x1b[0m", "  17\t{}")
_WORDS = (
    "ssa_", "%", "r0", "r1[0 + ", "abs(", "-", ".sat", "!", "/*", "*/", "//", "vec4 32 ", "block_",
    "intrinsic ", "decl_reg ", "(0 params)", "@0", "#0", "```", "> ", "\\x1b[0m", "\\x0a", "{", "}",
    "i2b1", "fddx", "mem_modes=", "nir_opt_", " (finished)", "impl main {", "call ", "&amp;",
)  # fmt: skip


def read(data: bytes) -> None:
    text = data.decode(errors="replace")
    with suppress(NirfuzzError):
        print_shader(Case.parse(Source(text)).shader)
    if "nir_" in text:
        before = None
        for event in Framer("log").events(line.rstrip("\n") for line in io.StringIO(text)):
            if isinstance(event, Dump):
                after = Version(event)
                after.sketch.digests()
                with suppress(NirfuzzError):
                    (before or after).load_with(after)
                before = after


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        seeds = Path(folder, "seeds")
        seeds.mkdir()
        paths = sorted([*_ROOT.glob("tests/dumps/**/*.nir"), *_ROOT.glob("corpus/*.nir")])
        for number, path in enumerate(paths):
            lines = ["nir_opt_any"] * (number % 3 == 0) + path.read_text().splitlines()
            dress = _DRESSES[number % len(_DRESSES)]
            (seeds / f"plain{number}").write_text(path.read_text())
            (seeds / f"dressed{number}").write_text("\n".join(map(dress.format, lines)))
        (words := Path(folder, "words")).write_text("".join(f'"{word}"\n' for word in _WORDS))
        options = [f"-max_len={_LONGEST_INPUT}", "-timeout=10", f"-dict={words}"]
        atheris.Setup([sys.argv[0], *options, *sys.argv[1:], str(seeds)], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
