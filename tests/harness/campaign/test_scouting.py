"""`fuzz --engine guided`."""

import json
from collections import Counter

import pytest

from nirfuzz.harness.campaign.runner import Runner
from nirfuzz.harness.campaign.settings import BLIND, GUIDED, Job, Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.targets.mesa.build import build_from_debian
from nirfuzz.harness.targets.mesa.libraries import Flavour
from nirfuzz.harness.targets.python.target import PythonTarget
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import ALU_OPS, Alu
from paper_targets import paper_target
from support import assert_refused, nirfuzz

CASES = 400
DEEP = 8


class Ladder(PythonTarget):
    """Its pass miscompiles a shader with `DEEP` of one opcode. Each fewer is a feature."""

    def __init__(self):
        def climb(shader):
            found = [i for i in shader.instructions() if isinstance(i, Alu) and i.op.name == "umin"]
            self._features |= set(range(len(found) + 1))
            for instr in found if len(found) >= DEEP else ():
                instr.op = ALU_OPS["umax"]
            return len(found) >= DEEP

        super().__init__("ladder", "", {"climb": climb})
        self._cases, self._features = Counter(), set()

    @property
    def rarity(self):
        return self

    def begin_case(self):
        self._cases.update(self._features)
        self._features = set()

    @property
    def rare(self):
        return sum(self._cases[feature] < 4 for feature in self._features)


def campaign(engine, seed, cases):
    target = Ladder()
    settings = Settings(target.name, "climb", seed, 8, 40, "integers", engine)
    runner = Runner(Job(settings), target, None)
    for number in range(cases):
        runner.run_numbered(number)
    return runner.take_result()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_it_climbs_to_a_fault_that_as_many_blind_shaders_miss(seed):
    guided = campaign(GUIDED, seed, CASES)
    assert {symptom.verdict for symptom in guided.hits} == {"miscompile"}
    assert (guided.tally.totals["cases"], guided.tally.errors) == (CASES, {})
    assert (passed_over := guided.tally.totals["passed_over"]) >= CASES / 2
    assert not campaign(BLIND, seed, CASES + passed_over).hits


@pytest.mark.parametrize("target", ["builtin", "plain"])
def test_a_target_without_coverage_is_refused(tmp_path, monkeypatch, target):
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path))
    paper_target("plain", ["opt_cse"])
    options = ["--target", target, "--cases", 1, "--out", tmp_path / "out"]
    assert_refused(nirfuzz("fuzz", "--engine", "guided", *options), "--coverage", target)
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def counted(new_mesa):
    return build_from_debian("newest", None, [], lambda *progress: None, Flavour.COVERAGE)


@pytest.mark.long
def test_the_bridge_calls_a_shader_rare_four_times_and_a_larger_one_again(counted):
    def rare_features(size):
        trials = Trials(target, Settings(counted, "opt_cse", size=size))
        target.rarity.begin_case()
        checker = trials.checker(trial := trials.numbered(0))
        list(checker.check(*next(trials.chains(trial, checker))))
        return target.rarity.rare

    with open_target(counted) as target:
        counts = [rare_features(5) for _ in range(8)]
        assert min(counts[:4]) > 10 * max(counts[4:])
        assert rare_features(200) > counts[0] / 10


@pytest.mark.long
def test_it_is_the_default_unless_cases_are_named_and_a_resume_keeps_its_engine(counted, tmp_path):
    def fuzz(out, *options):
        fixed = ["--target", counted, "--pass", "opt_cse", "--jobs", 1, "--out", tmp_path / out]
        result = nirfuzz("fuzz", *fixed, "--prove-share", 0, "--json", *options)
        return (report := json.loads(result.out))["engine"], bool(report["passed_over"])

    assert fuzz("timed", "--time", 3) == fuzz("timed", "--cases", 2) == (GUIDED, True)
    assert fuzz("named", "--cases", 2) == fuzz("named", "--time", 1) == (BLIND, False)
    assert fuzz("seeded", "--seed", 1, "--time", 1) == (BLIND, False)
