"""Opcodes and intrinsics that only a tree's tables give a meaning to."""

import pytest

from support import assert_refused, nirfuzz, shader_text

INPUTS = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = in 2\n"
BOUNDS = "32 %9 = bounds_agx %1, %2, %3\nout 0 %9"
SEND = "@sendmsg_amd (%{}) (base=1)\n".format


@pytest.fixture
def judge(new_mesa, tmp_path):
    def run(command, *bodies):
        paths = [tmp_path / f"{side}.nir" for side in ("before", "after")]
        for path, body in zip(paths, bodies, strict=True):
            path.write_text(shader_text(INPUTS + body))
        return nirfuzz(command, *paths, "--target", new_mesa.name, "--json").json

    return run


def test_nearly_all_vendor_folders_are_translated(mesa):
    folders = [r.op.folder for r in mesa.opcodes.values() if r.op and r.op.folder]
    assert len(folders) > 40
    assert sum(bool(folder.problem) for folder in folders) < len(folders) / 10


@pytest.mark.parametrize(
    ("command", "test", "verdict"),
    [
        ("check", "ige %3, %2", "ok"),
        ("prove", "ige %3, %2", "proved"),
        ("check", "uge %3, %2", "miscompile"),
        ("prove", "ilt %2, %3", "miscompile"),
    ],
)
def test_an_opcode_means_what_its_folder_does(judge, command, test, verdict):
    result = judge(command, BOUNDS, f"1 %4 = {test}\n32 %9 = bcsel %4, %1, #0\nout 0 %9")
    assert result["verdict"] == verdict
    assert "bounds_agx takes its meaning from the tree's folder" in result["notes"]


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (f"32 %4 = iadd %1, %2\n{SEND(1)}{SEND(2)}", "ok"),
        (SEND(2) + SEND(1), "miscompile"),
        (SEND(1) + SEND(3), "miscompile"),
        (SEND(1), "suspect"),
    ],
)
def test_events_keep_their_order_and_operands(judge, after, verdict):
    assert judge("check", SEND(1) + SEND(2), after)["verdict"] == verdict


def test_requested_names_are_generated_and_survive_mesa(new_mesa, tmp_path):
    wanted = ["--target", new_mesa.name, "--opcode", "imad24_ir3,sendmsg_amd"]
    text = "".join(nirfuzz("gen", "--seed", seed, *wanted).out for seed in range(3))
    assert " imad24_ir3 " in text
    assert "@sendmsg_amd" in text
    passes = ["--pass", "opt_copy_prop,opt_cse,opt_dce", "--prove-share", 0]
    budget = ["--cases", 40, "--jobs", 1, "--seed", 1, "--out", tmp_path, "--json"]
    report = nirfuzz("fuzz", *wanted, *passes, *budget).json
    assert (report["findings"], report["errors"]) == ([], {})
    assert report["changed"] > 40


def test_an_unknown_name_is_refused_with_a_hint(new_mesa):
    result = nirfuzz("gen", "--target", new_mesa.name, "--opcode", "imad24_ir")
    assert_refused(result, "no opcode or intrinsic 'imad24_ir'", "imad24_ir3")
