"""Each sample gives what its `about.txt` expects."""

import shlex

import pytest

from support import ROOT, nirfuzz

SAMPLES = ROOT / "tests/samples"
EXIT_CODES = {"accepted": 0, "defect": 1, "undecided": 3}


def about(folder):
    return dict(line.split(": ", 1) for line in (folder / "about.txt").read_text().splitlines())


def each(pattern, is_wanted=lambda folder: True):
    folders = filter(is_wanted, sorted(SAMPLES.glob(pattern)))
    return pytest.mark.parametrize("folder", list(folders), ids=lambda folder: folder.name)


def judged(folder, *command):
    return nirfuzz(*command, folder / "before.nir", folder / "after.nir", "--json")


def needs_mesa(folder):
    return "--target" in about(folder)["command"]


@pytest.mark.slow
@each("pairs/wrong/*")
def test_a_wrong_pair_is_never_proved(folder):
    proof = judged(folder, "prove", "--timeout", 2)
    assert proof.json["verdict"] not in ("proved", "bounded", "ok")
    if about(folder)["expect"] == "defect":
        assert (judged(folder, "check").code, proof.code) == (1, 1)


@each("pairs/right/*")
def test_a_right_pair_passes(folder):
    assert judged(folder, "check").code == 0


@pytest.mark.slow
@each("pairs/right/*")
def test_a_right_pair_is_never_refuted(folder):
    assert judged(folder, "prove", "--timeout", 1).code in (0, 3)


@each("inputs/*", lambda folder: not needs_mesa(folder))
def test_a_posted_dump(folder, monkeypatch):
    monkeypatch.chdir(folder)
    result = nirfuzz(*shlex.split(about(folder)["command"])[1:])
    assert result.code == EXIT_CODES[about(folder)["expect"]], result


@each("inputs/*", needs_mesa)
def test_a_posted_shader(folder, monkeypatch, new_mesa):
    monkeypatch.chdir(folder)
    result = nirfuzz(*shlex.split(about(folder)["command"].replace("mesa-26.1", new_mesa.name))[1:])
    assert result.code == EXIT_CODES[about(folder)["expect"]], result
