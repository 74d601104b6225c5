"""Diffs of shaders, in which each value has one name."""

import random
import re

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.mutators import mutate
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.check.alignment import aligned
from nirfuzz.harness.check.render import shader_diff
from nirfuzz.ir import parse, print_shader
from support import shader


def changes(before, after):
    diff = shader_diff(print_shader(shader(before)), print_shader(shader(after)))
    return [line[0] + " ".join(line[1:].split()) for line in diff[3:] if line[0] in "+-"]


def test_a_new_value_gets_a_name_that_the_source_lacks():
    tail = "32 %3 = imul %2, %1\n32 %4 = ixor %3, %1\nout 0 %4"
    before = f"32 %1 = in 0\n32 %2 = ineg %1\n{tail}"
    after = f"32 %1 = in 0\n32 %9 = inot %1\n32 %2 = iabs %9\n{tail}"
    assert changes(before, after) == ["-32 %3 = ineg %2", "+32 %6 = inot %2", "+32 %3 = iabs %6"]


def test_a_use_of_another_value_that_looks_the_same_is_a_change():
    start = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = ineg %1\n32 %4 = ineg %2\n"
    before, after = (f"{start}32 %5 = iabs %{n}\nout 0 %5" for n in (3, 4))
    assert changes(before, after) == ["-32 %7 = iabs %5", "+32 %7 = iabs %6"]


@pytest.mark.parametrize("seed", range(12))
def test_the_second_side_of_a_diff_is_the_second_shader(seed):
    choices = SeededChoices(seed)
    source, donor = generate(choices, "default"), generate(choices, "default")
    before, after = print_shader(source), print_shader(mutate(choices, source, donor, Limits()))
    old, new, matcher, *_ = aligned(before, after)
    patched = [
        line
        for kind, a, b, c, d in matcher.get_opcodes()
        for line in (old[a:b] if kind == "equal" else new[c:d])
    ]
    assert print_shader(parse("\n".join([before.partition("\n")[0], *patched]))) == after


@pytest.mark.parametrize("opcodes", [["iadd"], ["iadd", "imul", "ixor", "iand", "umin"]])
def test_a_long_shader_with_many_changes_shows_few_others(opcodes):
    draw = random.Random(1)
    lines = [
        f"32 %{n} = {draw.choice(opcodes)} %{n - 1}, %{draw.randrange(n)}" for n in range(1, 4000)
    ]
    edited = [re.sub(r"= \w+", "= isub", line) if draw.random() < 0.1 else line for line in lines]
    texts = ("\n".join(["", "32 %0 = undefined", *side]) for side in (lines, edited))
    diff = shader_diff(*texts)
    assert sum(line[0] == "+" for line in diff) < 4 * sum("isub" in line for line in edited)
