"""Holding private words as values changes no result."""

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.interp.concrete.held_words import HeldWords
from nirfuzz.interp.concrete.run import run_source, run_target
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import INDETERMINATE, Policy


@pytest.fixture(scope="module")
def shaders():
    profiles = ("variables", "copies", "control", "default")
    return [generate(SeededChoices(n), profiles[n % 4], 100, Limits()) for n in range(60)]


def results(shaders):
    found = []
    for shader in shaders:
        source = run_source(shader, draw_inputs(shader, Interface(shader), 8, 1), Policy.BIT_EXACT)
        target = run_target(shader, source)
        defined = source.memory * (source.marks & INDETERMINATE == 0)
        parts = source.finished, defined, source.marks, target.memory
        found.append([part[source.finished].tobytes() for part in parts])
    return found


def test_runs_are_those_of_a_memory_that_holds_nothing_back(shaders, monkeypatch):
    held = results(shaders)
    with monkeypatch.context() as patch:
        patch.setattr(HeldWords, "store", lambda *_: False)
        assert results(shaders) == held
    monkeypatch.setattr(HeldWords, "release", lambda *_: None)
    assert results(shaders) != held
