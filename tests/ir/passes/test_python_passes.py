"""The `builtin` and `historic` targets, and the contracts that every Python pass is held to."""

import pytest

from nirfuzz.harness import CheckFailedError, assert_pass_correct
from nirfuzz.harness.targets.python import target as python_target
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import Block, Builder, If, Loop, nir_pass, passes, print_shader, validate, walk
from nirfuzz.ir.ownership import adopt, reachable
from support import DUMPS, first_defect, nirfuzz, outcomes, shader

FIVE = ["opt_if", "opt_memcpy", "opt_cse", "lower_memory_model", "sweep"]
BRANCH = "32 %1 = in 0\n1 %2 = ieq %1, #0\nif %2 {\nblock b1:\n} else {\nblock b2:\n}\nout 0 %1"


def opcodes(source):
    return [instr.op.name for instr in source.instructions() if hasattr(instr, "op")]


@pytest.mark.slow
@pytest.mark.parametrize("name", [*FIVE, "opt_dce", "opt_copy_prop"])
def test_a_builtin_pass_is_clean_and_busy(name):
    is_helper = name not in FIVE
    helper = python_target.PythonTarget("helper", "", {name: getattr(passes, name)})
    target = helper if is_helper else open_target("builtin")
    own = [outcome for outcome in outcomes(target, name, 0, 100) if outcome.pass_name == name]
    assert {outcome.verdict for outcome in own} <= {"ok", "vacuous"}
    assert sum(outcome.compared for outcome in own) >= (0.1 if is_helper else 0.3) * len(own) > 0


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("name", "verdict", "message"),
    [
        ("opt_memcpy", "miscompile", ""),
        ("lower_memory_model", "contract", "obligation is lost"),
        ("opt_if", "invalid", "must be last in its block"),
        ("sweep", "invalid", "released"),
    ],
)
def test_a_historic_defect_is_found(name, verdict, message, seed):
    def wanted(outcome):
        return outcome.verdict == verdict and message in outcome.message

    assert first_defect(open_target("historic"), name, seed, 1500, wanted)


@pytest.mark.parametrize(
    ("case", "name"),
    [
        ("if-double-jump", "opt_if"),
        ("memcpy-store-to-src", "opt_memcpy"),
        ("mm-dropped-progress", "lower_memory_model"),
    ],
)
def test_mesas_own_dumps_tell_the_two_targets_apart(case, name):
    command = ["check", DUMPS / "historic" / case / "before.nir", "--pass", name, "--json"]
    assert nirfuzz(*command, "--target", "historic").code == 1
    steps = nirfuzz(*command).json["steps"]
    assert steps == [{"pass": name, "verdict": "ok", "changed": True}]


def test_cse_merges_commuted_operands_but_not_other_ones():
    body = "32 %1 = in 0\n32 %2 = in 1\n" + "".join(
        f"32 %{n} = {operation}\nout {n} %{n}\n"
        for n, operation in enumerate(
            ["iadd %1, %2", "iadd %2, %1", "isub %1, %2", "isub %2, %1"], 3
        )
    )
    source = shader(body)
    assert passes.opt_cse(source)
    assert [name for name in opcodes(source) if name[0] == "i"] == ["iadd", "isub", "isub"]
    assert passes.opt_cse(source) is False


def test_copy_propagation_and_dce_remove_a_move():
    source = shader("32 %1 = in 0\n32 %2 = mov %1\n32 %3 = iadd %2, %2\nout 0 %3")
    passes.opt_copy_prop(source)
    passes.opt_dce(source)
    assert opcodes(source) == ["load_ssbo", "iadd", "store_ssbo"]


def test_sweep_releases_exactly_what_was_unlinked():
    source = shader("32 %1 = in 0\n32 %2 = iadd %1, %1\nout 0 %1")
    adopt(source)
    everything = list(source.owned)
    passes.opt_dce(source)
    text = print_shader(source)
    passes.sweep(source)
    assert [part.op.name for part in everything if part.released] == ["iadd"]
    assert set(source.owned) == set(reachable(source))
    validate(source)
    assert print_shader(source) == text


def drop_the_branch(source):
    body = source.functions[0].body
    assert isinstance(body[1], If)
    body[0].instrs += body[2].instrs
    del body[1:]
    return True


def hides_progress(source):
    return not drop_the_branch(source)


@nir_pass(keeps_control_flow=True)
def keeps_stale_metadata(source):
    return drop_the_branch(source)


def raises(source):
    raise KeyError("gone")


def exits(source):
    raise SystemExit(0)


def spins(source):
    while True:
        continue


def uses_before_defining(source):
    source.functions[0].body[0].instrs.reverse()
    return True


def leaves_rubbish(source):
    source.functions[0].body[0].instrs.append("iadd")
    return True


def never_ends(source):
    source.functions[0].body += [Loop([Block()], [], ""), Block()]
    return True


def stores_zero(source):
    builder = Builder.detached()
    *_, last = (node for node in walk(source.functions[0].body) if isinstance(node, Block))
    last.instrs[-1].srcs[0] = builder.const(32, 0)
    last.instrs[:0] = builder.block.instrs
    return True


@pytest.mark.parametrize(
    ("function", "verdict", "message"),
    [
        (hides_progress, "contract", "reported no progress"),
        (keeps_stale_metadata, "contract", "keeps control flow"),
        (raises, "crash", "KeyError: 'gone'\nin raises"),
        (exits, "crash", "SystemExit"),
        (spins, "hang", "in spins"),
        (uses_before_defining, "invalid", "dominate"),
        (leaves_rubbish, "invalid", "well-formed"),
        (never_ends, "hang", "in the result"),
        (stores_zero, "miscompile", "first difference at ssbo1+0"),
    ],
)
def test_a_misbehaving_pass_gets_its_verdict(function, verdict, message, monkeypatch):
    if function is spins:
        monkeypatch.setattr(python_target, "_BASE_SECONDS", 0.1)
    with pytest.raises(CheckFailedError) as failure:
        assert_pass_correct(function, shader(BRANCH))
    assert failure.value.verdict == verdict
    assert message in str(failure.value)


def test_a_sound_pass_is_accepted_and_works_on_a_copy():
    source = shader(BRANCH)
    assert_pass_correct(drop_the_branch, source)
    assert print_shader(source) == print_shader(shader(BRANCH))
