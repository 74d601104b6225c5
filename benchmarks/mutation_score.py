"""Puts one-line faults into copies of Mesa's pass files, and counts how many a campaign catches.

python benchmarks/mutation_score.py --target mesa-26.1 --count 100 --time 20

A failure counts only if the unchanged Mesa passes the same check. For each survivor it prints
whether any output differed from the unchanged pass's, which is the start of classifying it.
"""

import argparse
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from nirfuzz.harness.campaign import Campaign, Settings
from nirfuzz.harness.checker import Checker
from nirfuzz.harness.mesa.home import target_folder
from nirfuzz.harness.mesa.libraries import Flavour, Toolchain, build_libraries
from nirfuzz.harness.mesa.process import Bridge
from nirfuzz.harness.mesa.target import MesaTarget
from nirfuzz.harness.outcome import Outcome
from nirfuzz.harness.pass_spec import PassRequest
from nirfuzz.harness.proof_budget import ProofBudget
from nirfuzz.ir import print_shader

_OPERAND = r"[\w.>&\[\]-]+"
_EDITS = {
    "dropped guard": [(r"^( *)if \(.*\)(?=\n\s*(?:return|continue|break)\b)", r"\1if (0)")],
    "swapped operands": [
        (rf"\b(nir_\w+\(&?b, (?:{_OPERAND}, )?)({_OPERAND}), ({_OPERAND})\)", r"\1\3, \2)"),
        (r"src\[0\]", "src[1]"),
        (r"src\[1\]", "src[0]"),
    ],
    "off by one": [
        (" < ", " <= "), (" <= ", " < "), (" > ", " >= "), (" >= ", " > "),
        (r" [+-] 1\b", ""), (r"(?<=\bi = )0;", "1;"),
    ],
}  # fmt: skip
_NO_CODE = re.compile(r"/\*.*?\*/|//[^\n]*|\bassert\(.*?\);|^#[^\n]*", re.DOTALL | re.MULTILINE)


class Mutant(NamedTuple):
    pass_name: str
    path: Path
    kind: str
    line: int
    text: str

    def __str__(self) -> str:
        old, new = (
            t.split("\n")[self.line - 1].strip() for t in (self.path.read_text(), self.text)
        )
        return f"{self.path.name}:{self.line} ({self.kind}): {old}  =>  {new}"


def mutants(target: MesaTarget, seed: int) -> Iterator[Mutant]:
    """A pass, then a kind of edit, then a place, each at random. Coverage plays no part."""
    rng, folder = random.Random(seed), target.tree.algebraic_rules.parent
    names = sorted(name for name, spec in target.passes.items() if spec.in_default_set)
    files = {name: path for name in names if (path := folder / f"nir_{name}.c").exists()}
    seen = set()
    while True:
        name, kind = rng.choice(list(files)), rng.choice(list(_EDITS))
        text = files[name].read_text()
        code = _NO_CODE.sub(lambda skipped: re.sub(r"[^\n]", " ", skipped[0]), text)
        sites = [(m, new) for old, new in _EDITS[kind] for m in re.finditer(old, code, re.M)]
        if sites and (name, (site := rng.choice(sites))[0].start()) not in seen:
            found, new = site
            seen.add((name, found.start()))
            edited = text[: found.start()] + found.expand(new) + text[found.end() :]
            yield Mutant(name, files[name], kind, text.count("\n", 0, found.start()) + 1, edited)


def build(mutant: Mutant, toolchain: Toolchain, glue: list[Path], folder: Path) -> Path | None:
    """The copy's object comes before the libraries, and so takes the place of the original's."""
    source, object_, bridge = folder / mutant.path.name, folder / "mutant.o", folder / "bridge"
    source.write_text(mutant.text)
    commands = (
        [
            *toolchain.compile,
            "-Werror=int-conversion",
            "-Werror=incompatible-pointer-types",
            "-c",
            source,
            "-o",
            object_,
        ],
        [*toolchain.link, "-o", bridge, object_, *glue, *toolchain.libraries],
    )
    results = (subprocess.run(c, cwd=toolchain.folder, capture_output=True) for c in commands)
    return None if any(result.returncode for result in results) else bridge


def _text(outcome: Outcome) -> str | None:
    return outcome.after and print_shader(outcome.after)


def fuzz(mutant: Mutant, changed: MesaTarget, original: MesaTarget, seconds: float) -> str:
    campaign = Campaign(changed, Settings([PassRequest(changed.passes[mutant.pass_name])], Path()))
    started, differs = time.monotonic(), False
    with ProofBudget(changed, 0.1) as budget:
        for number in count():
            for checker, outcome in campaign.outcomes(number):
                proof = budget.prove(checker.oracle, outcome)
                failure = proof if proof and proof.verdict.is_defect else outcome
                if failure.verdict.is_defect or (not differs and number % 4 == 0):
                    *_, baseline = Checker(original, checker.oracle).check(outcome.chain)
                    is_same = _text(baseline) == _text(outcome)
                    differs |= not is_same
                    is_new = not baseline.verdict.is_defect and not (failure is proof and is_same)
                    if failure.verdict.is_defect and is_new:
                        return f"caught: {failure.verdict} in {time.monotonic() - started:.1f} s"
            if time.monotonic() - started > seconds:
                break
    return "survived: other output" if differs else "survived: same output"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--time", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    home, results = target_folder(arguments.target), Counter[str]()
    with MesaTarget(arguments.target) as original, tempfile.TemporaryDirectory() as scratch:
        toolchain = build_libraries(original.tree, home / "build", Flavour.PLAIN, lambda *_: None)
        # An older build may have left objects under other numbers.
        by_age = sorted((home / "glue").glob("*.o"), key=lambda path: path.stat().st_mtime)
        glue = list({path.stem.rpartition("-")[0]: path for path in by_age}.values())
        for mutant in mutants(original, arguments.seed):
            if bridge := build(mutant, toolchain, glue, Path(scratch)):
                with MesaTarget(arguments.target) as changed:
                    changed.bridge = Bridge(bridge)
                    result = fuzz(mutant, changed, original, arguments.time)
                results[re.sub(r": \w+ in .*", "", result)] += 1
                print(f"{result}  {mutant}", flush=True)
            if results.total() == arguments.count:
                break
    print(", ".join(f"{number} {result}" for result, number in results.most_common()))


if __name__ == "__main__":
    main()
