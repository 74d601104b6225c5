"""Puts one-line faults into copies of Mesa's pass files, and counts how many a campaign catches.

nirfuzz mesa build --debian 26.1
nirfuzz mesa build --debian 26.1 --sanitize
python benchmarks/mutation_score.py --target mesa-26.1 --count 100 --time 20

A campaign runs the default passes and analyses of the changed file, first on the plain build and
then on the sanitized one. Its time is CPU time, with that of Mesa and z3. A failure counts only if
the unchanged Mesa passes the same check. It is not aimed at the change, as `--baseline` would be.
For each survivor it prints whether any output differed
from the unchanged pass's, which is the start of classifying it.
"""

import argparse
import os
import random
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import psutil

from nirfuzz.harness.campaign.proof_budget import ProofBudget
from nirfuzz.harness.campaign.scouting import Scout
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.pass_spec import PassRequest, PassSpec
from nirfuzz.harness.targets.mesa.bridge_build import build_bridge, link_flags
from nirfuzz.harness.targets.mesa.home import target_folder
from nirfuzz.harness.targets.mesa.libraries import TRACING_FLAGS, Flavour, build_libraries
from nirfuzz.harness.targets.mesa.process import Bridge
from nirfuzz.harness.targets.mesa.target import MesaTarget
from nirfuzz.harness.targets.mesa.tree import MesaTree
from nirfuzz.ir import print_shader

_SHARES_OF_TIME = {Flavour.PLAIN: 0.7, Flavour.SANITIZERS: 0.3}
_MOST_DRAWS_FOR_A_MUTANT = 3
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

    @property
    def place(self) -> str:
        return f"{self.pass_name}:{self.line}"

    def __str__(self) -> str:
        old, new = (
            t.split("\n")[self.line - 1].strip() for t in (self.path.read_text(), self.text)
        )
        return f"{self.place} ({self.kind}): {old}  =>  {new}"


def files_of(spec: PassSpec) -> list[str]:
    """Its own first. `nir.c` is left out, as little of it belongs to any one pass."""
    return [file for file in (spec.source_file, *spec.helper_files) if file not in ("", "nir.c")]


def mutants(target: MesaTarget, seed: int, of_graphics: bool) -> Iterator[Mutant]:
    """A pass, then a kind of edit, then a place, each at random. Coverage plays no part."""
    rng, folder = random.Random(seed), MesaTree(target.origin.source).algebraic_rules.parent
    specs = (spec for _, spec in sorted(target.passes.items()) if spec.in_default_set)
    files = {
        spec.name: path
        for spec in specs
        if not (of_graphics and spec.suits(["COMPUTE"]))
        for path in [folder / file for file in files_of(spec)][:1]
        if path.exists()
    }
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


class Builder:
    """Links bridges in which a mutant takes the place of one file of a built target."""

    def __init__(self, original: MesaTarget, flavour: Flavour, folder: Path) -> None:
        home = target_folder(original.name)
        self.original, self.folder = original, folder
        tree = MesaTree(original.origin.source)
        self.toolchain = build_libraries(tree, home / "build", flavour, lambda *_: None)
        self.glue = build_bridge(tree, self.toolchain, [], folder / flavour.name).objects

    def build(self, mutant: Mutant) -> Path | None:
        """The copy's object comes before the libraries, so the original's is left out."""
        tools, folder = self.toolchain, self.folder
        source, object_, bridge = folder / mutant.path.name, folder / "mutant.o", folder / "bridge"
        source.write_text(mutant.text)
        strict = ["-Werror=int-conversion", "-Werror=incompatible-pointer-types"]
        traced = TRACING_FLAGS if tools.flavour is Flavour.COVERAGE else ()
        commands = (
            [*tools.compile, *strict, *traced, "-c", source, "-o", object_],
            [*tools.link, "-o", bridge, object_, *self.glue, *link_flags(tools)],
        )
        results = (subprocess.run(c, cwd=tools.folder, capture_output=True) for c in commands)
        return None if any(result.returncode for result in results) else bridge


def cpu_seconds() -> float:
    """Of this process and its children, ended or not."""
    total = sum(os.times()[:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total


def _text(outcome: Outcome) -> object:
    return outcome.facts.words if outcome.facts else outcome.after and print_shader(outcome.after)


class Hunt:
    """The campaign against one mutant. Each build goes on with cases that the last did not see."""

    def __init__(self, mutant: Mutant, seed: int) -> None:
        self.mutant, self._seed = mutant, seed
        self.differs = False
        self._numbers = count()

    def fuzz(self, changed: MesaTarget, original: MesaTarget, seconds: float) -> str | None:
        """How the mutant failed, if it did. A build with coverage gets the guided engine."""
        specs = [s for s in changed.passes.values() if self.mutant.path.name in files_of(s)]
        passes = [PassRequest(spec) for spec in specs if spec.in_default_set]
        trials = Trials(changed, Settings(changed.name, ",".join(map(str, passes)), self._seed))
        draw = Scout(trials).pick if changed.rarity else trials.numbered
        started, look_at = cpu_seconds(), 0.0
        with ProofBudget(changed, 0.1) as budget:
            for number in self._numbers:
                # Reading the clock of other processes costs as much as a case.
                if time.monotonic() > look_at:
                    if cpu_seconds() - started >= seconds:
                        break
                    look_at = time.monotonic() + 0.2
                for checker, outcome in trials.outcomes_of(draw(number)):
                    proof = budget.prove(checker.oracle, outcome)
                    failure = proof if proof and proof.verdict.is_defect else outcome
                    if failure.verdict.is_defect or (not self.differs and number % 7 == 0):
                        *_, baseline = Checker(original, checker.oracle).check(outcome.chain)
                        is_same = _text(baseline) == _text(outcome)
                        self.differs |= not is_same
                        is_old = baseline.verdict.is_defect or (failure is proof and is_same)
                        if failure.verdict.is_defect and not is_old:
                            spent = cpu_seconds() - started
                            return f"{failure.verdict} in {spent:.1f} s: {failure.signature[:60]}"
        return None


def judge(
    mutant: Mutant, builders: list[Builder], seconds: float, seed: int = 0
) -> tuple[str, str] | None:
    """The mutant's fate and its details, or `None` if it does not compile."""
    hunt = Hunt(mutant, seed)
    for builder in builders:
        if (bridge := builder.build(mutant)) is None:
            return None
        flavour = builder.toolchain.flavour
        with MesaTarget(builder.original.name) as changed:
            changed.client.bridge = Bridge(bridge)
            share = _SHARES_OF_TIME[flavour] if builders[1:] else 1
            if failure := hunt.fuzz(changed, builder.original, seconds * share):
                return f"caught ({flavour.name.lower()})", failure
    return f"survived ({'other' if hunt.differs else 'same'} output)", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--time", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="PASS:LINE", help="of this seed's mutants")
    parser.add_argument(
        "--graphics", action="store_true", help="of only the passes for those stages"
    )
    parser.add_argument("--plain", action="store_true", help="without the sanitized build")
    parser.add_argument(
        "--part", type=int, nargs=2, default=(1, 1), metavar=("I", "N"), help="every Nth mutant"
    )
    arguments = parser.parse_args()
    results = Counter[str]()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        builders = [
            Builder(stack.enter_context(MesaTarget(arguments.target + kind.value)), kind, scratch)
            for kind in ([Flavour.PLAIN] if arguments.plain else _SHARES_OF_TIME)
        ]
        drawn = mutants(builders[0].original, arguments.seed, arguments.graphics)
        drawn = islice(drawn, arguments.part[0] - 1, None, arguments.part[1])
        for mutant in islice(drawn, _MOST_DRAWS_FOR_A_MUTANT * arguments.count):
            is_wanted = not arguments.only or mutant.place in arguments.only
            if is_wanted and (result := judge(mutant, builders, arguments.time)):
                fate, details = result
                results[fate] += 1
                print(f"{fate}  {mutant}  {details}".rstrip(), flush=True)
            if results.total() == arguments.count:
                break
    print(", ".join(f"{number} {result}" for result, number in results.most_common()))


if __name__ == "__main__":
    main()
