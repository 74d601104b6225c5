"""Helpers for tests. Shaders are written as text, in a short form that `shader_text` expands."""

import contextlib
import io
import json
import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.cli import main
from nirfuzz.interp.concrete.inputs import Input, Inputs
from nirfuzz.interp.concrete.refinement import word_at
from nirfuzz.interp.concrete.run import run_source
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import Alu, parse
from nirfuzz.ir.flags import AluFlag

ROOT = Path(__file__).parents[2]
DUMPS = ROOT / "tests/dumps"
SCALE = int(os.environ.get("PROOF_SAMPLES", "1"))
"""Multiplies the samples of the prover's property tests."""

GOTOS = """
    32 %1 = in 0
    goto b1
    block b1:
    32 %2 = phi b0: #0, b1: %3
    32 %3 = iadd %2, #2
    1 %4 = ult %3, %1
    goto b1 if %4 else b2
    block b2:
    out 0 %3
    goto b3
    block b3:
"""


def shader_text(body, header="", functions=""):
    """`#7` is a 32-bit constant, `in 1` loads a word of SSBO 0, and `out 1 %5` stores one in SSBO 1."""
    body = re.sub(
        r"= in (\d+)", lambda m: f"= @load_ssbo (#0, #{4 * int(m[1])}) (align_mul=4)", body
    )
    body = re.sub(
        r"\bout (\d+) (\S+)",
        lambda m: (
            f"@store_ssbo ({m[2]}, #1, #{4 * int(m[1])}) (wrmask=x, access=restrict, align_mul=4)"
        ),
        body,
    )
    values = list(dict.fromkeys(re.findall(r"#(-?\w+)", body)))
    constants = "".join(
        f"32 %{9000 + n} = load_const ({value})\n" for n, value in enumerate(values)
    )
    body = re.sub(r"#(-?\w+)", lambda m: f"%{9000 + values.index(m[1])}", body)
    return (
        f"// nirfuzz: format 1\n{header}\ndecl_function main () (entrypoint)\n"
        f"impl main {{\nblock b0:\n{constants}{body}\n}}\n{functions}"
    )


def shader(*parts, **named):
    return parse(shader_text(*parts, **named))


def as_held_by(mesa, source):
    """A release with a single `exact` flag takes any part of it for the whole."""
    if "GRADED_EXACTNESS" not in mesa.manifest.features:
        for alu in (i for i in source.instructions() if isinstance(i, Alu)):
            alu.flags |= AluFlag.EXACT * bool(alu.flags & AluFlag.EXACT)
    return source


def execute(source, *inputs, policy=Policy.BIT_EXACT):
    """Runs each list of words for SSBO 0 in a lane. Gives its first four outputs, or why it stopped."""
    interface = Interface(source)
    given = [
        words
        if isinstance(words, Input)
        else Input({"ssbo0": {4 * n: w % 2**32 for n, w in enumerate(words)}})
        for words in inputs or [[]]
    ]
    run = run_source(source, Inputs.of(interface, given), policy)
    start = next((r.home for r in interface.resources if r.name == "ssbo1"), None)

    def outputs(lane):
        words = [word_at(run, lane, start + 4 * n) for n in range(4)]
        return [None if "?" in word else int(word, 16) for word in words]

    results = [run.stop_reason(lane) or outputs(lane) for lane in range(len(given))]
    return results if len(results) > 1 else results[0]


def verdict(before, after, policy=Policy.BY_FLAGS, header=""):
    return Oracle(shader(before, header), 0, 256).judge(shader(after, header), policy).verdict


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def nirfuzz(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = main([str(argument) for argument in arguments])
    return Result(code, out.getvalue(), err.getvalue())


def command(*arguments):
    """For a test that needs nirfuzz in a process of its own."""
    start = "import sys; from nirfuzz.harness.cli import main; sys.exit(main(sys.argv[1:]))"
    return [sys.executable, "-P", "-c", start, *map(str, arguments)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def still_running(processes):
    def is_running(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_running, processes))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(result, *phrases):
    assert result.code == 2, result
    assert len(result.err.strip().splitlines()) == 1, result.err
    assert not result.out
    for phrase in phrases:
        assert phrase in result.err


def outcomes(target, name, seed, cases):
    """Those of an ordinary campaign on one pass."""
    trials = Trials(target, Settings(target.name, name, seed))
    for number in range(cases):
        yield from (outcome for _, outcome in trials.outcomes(number))


def first_defect(target, name, seed, cases, wanted=lambda outcome: True):
    found = (o for o in outcomes(target, name, seed, cases) if o.verdict.is_defect and wanted(o))
    return next(found, None)
