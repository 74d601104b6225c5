"""Outlines are equal only where two shaders compute the same."""

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.mutators import mutate
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.sameness import Outlines
from nirfuzz.interp.policy import Policy
from support import shader

HEAD = "32 %1 = in 0\n32 %2 = in 1\n"
PLAIN = "32 %3 = isub %1, %2\nout 0 %3\nout 1 %3"


def are_same(one, other):
    outlines = Outlines()
    return outlines.of(one) == outlines.of(other)


@pytest.mark.parametrize(
    ("other", "is_same"),
    [
        ("32x2 %5 = vec2 %2, %1\n32 %3 = isub %5.y, %5.x\nout 0 %3\nout 1 %3", True),
        ("32 %3 = isub %1, %2\nout 0 %3\n32 %4 = isub %1, %2\nout 1 %4", True),
        ("32 %9 = in 2\n32 %8 = imul %9, %9\n" + PLAIN, True),
        ("32x2 %5 = vec2 %2, %1\n32 %3 = isub %5.x, %5.y\nout 0 %3\nout 1 %3", False),
        ("32 %3 = isub %1, %2\nout 0 %3", False),
        ("32 %3 = isub %1, %2\nout 1 %3\nout 0 %3", False),
        ("32 %3 = iadd %1, %2\nout 0 %3\nout 1 %3", False),
        ("32 %9 = in 1\n32 %3 = isub %1, %9\nout 0 %3\nout 1 %3", True),
        ("32 %3 = isub %1, %2\nout 0 %3\n32 %9 = in 1\n32 %4 = isub %1, %9\nout 1 %4", False),
    ],
)
def test_only_moves_repeats_and_dead_code_are_looked_through(other, is_same):
    assert are_same(*(shader(HEAD + text, "num_ssbos: 2") for text in (PLAIN, other))) == is_same


def test_no_mutant_with_the_same_outline_gives_another_result():
    counts = [0, 0]
    for seed in range(150):
        source = generate(choices := SeededChoices(seed), "default", 30)
        mutant = mutate(choices, source, source, Limits())
        counts[is_same := are_same(source, mutant)] += 1
        if is_same:
            assert not Oracle(source, seed, 8).judge(mutant, Policy.BIT_EXACT).signature
    assert min(counts) > 1
