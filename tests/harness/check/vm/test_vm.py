"""The native VM: it agrees with the interpreter, and is never believed against it."""

import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import vm_under_sanitizers
from both_interpreters import LEFT_TO_THE_INTERPRETER, POLICIES, disagreement
from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import PROFILES, Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.campaign.coordinator import Coordinator
from nirfuzz.harness.campaign.runner import Runner
from nirfuzz.harness.campaign.settings import Budget, Job, Settings
from nirfuzz.harness.campaign.store import writing
from nirfuzz.harness.campaign.tasks import Batch
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.failing import Failing
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.replay import run_case
from nirfuzz.harness.check.rules_in_force import BarrierRule
from nirfuzz.harness.check.subject import Subject
from nirfuzz.harness.check.vm import screen
from nirfuzz.harness.check.vm.build import build_vm
from nirfuzz.harness.check.vm.machine import DeclinedError, machine_of
from nirfuzz.harness.check.vm.protocol import Answer
from nirfuzz.harness.check.vm.screen import Screening
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.step import QUICK, ChainRequest
from nirfuzz.harness.passes.lists import NoSuchArgumentError, saved_chain
from nirfuzz.harness.reduction.reducer import Reducer
from nirfuzz.harness.targets.mesa.process import BridgeDiedError
from nirfuzz.harness.wire.stream import STAGE_PASS
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import ALU_OPS, Builder, Function, NirfuzzError, Shader, parse
from nirfuzz.ir.flags import AluFlag, FloatControl
from nirfuzz.ir.text.scanner import Source
from support import DUMPS, GOTOS, ROOT, nirfuzz, shader

CONTROLS = (
    0,
    FloatControl.FLUSH_DENORMALS * 7,
    (FloatControl.ROUND_TO_ZERO | FloatControl.KEEP_DENORMALS) * 7,
)


@pytest.mark.parametrize("profile", PROFILES)
def test_generated_shaders_leave_the_same_memory(mesa, profile):
    def knows(name):
        """The VM declines what has its meaning from the tree."""
        return mesa.knows(name) and name != "convert_alu_types"

    compared = 0
    for seed in range(27):
        generated = generate(
            SeededChoices("vm", profile, seed), profile, limits=Limits(mesa.rejects, knows)
        )
        try:
            assert disagreement(mesa, generated, seed, POLICIES[seed % 3]) is None
        except DeclinedError as declined:
            assert str(declined) in LEFT_TO_THE_INTERPRETER
        else:
            compared += 1
        if compared == 9:
            break
    assert compared == 9


def applying(op, size, flags, controls):
    builder, operands = Builder(main := Function("main", is_entrypoint=True)), []
    for place, operand in enumerate(op.inputs):
        bits, where = operand.bits or size, (builder.const(32, 0), builder.const(32, 128 * place))
        loaded = builder.intrinsic(
            "load_ssbo", *where, bits=max(bits, 8), width=operand.width or 1, align_mul=8
        )
        operands.append(builder.alu("u2u1", loaded) if bits == 1 else loaded)
    result = builder.alu(op.name, *operands, flags=flags)
    result = builder.alu("b2i8", result) if result.bits == 1 else result
    builder.intrinsic("store_ssbo", result, builder.const(32, 1), builder.const(32, 0), align_mul=8)
    return Shader(functions=[main], num_ssbos=2, float_controls=controls)


def test_every_opcode_gives_the_same_bits_and_marks(new_mesa):
    kernels = [
        (op, size) for op in ALU_OPS.values() if new_mesa.knows(op.name) for size in op.sizes
    ]
    assert len(kernels) > 900
    for number, (op, size) in enumerate(kernels):
        flags = op.float_flags * (number % 2) or AluFlag.NO_WRAP * (
            op.name in ("iadd", "imul", "ishl")
        )
        applied = applying(op, size, flags, CONTROLS[number % 3])
        assert disagreement(new_mesa, applied, number, Policy.BY_FLAGS, count=96) is None, (
            op.name,
            size,
        )


@pytest.mark.parametrize("op", ["fadd", "fmin", "fmax", "fcmpxchg", "xchg"])
def test_an_atomic_may_be_the_only_float_operation(new_mesa, op):
    name = "ssbo_atomic_swap (#0, #4, %1, #1)" if "cmp" in op else "ssbo_atomic (#0, #4, %1)"
    source = shader(f"32 %1 = in 0\n32 %2 = @{name} (atomic_op={op})")
    assert [disagreement(new_mesa, source, 1, policy) for policy in POLICIES] == [None] * 3


UNDEFINED = {
    "a load is out of bounds": "32 %1 = in 0\n32 %2 = @load_ssbo (#0, %1) (align_mul=1)\nout 0 %2",
    "load_ssbo breaks its alignment": "32 %1 = in 0\n32 %2 = iand %1, #7\n32 %3 = @load_ssbo (#0, %2) (align_mul=4)\nout 0 %3",
    "an address is undefined": "32 %1 = undefined\n32 %2 = @load_ssbo (#0, %1) (align_mul=4)\nout 0 %2",
    "it writes memory that it marks readonly or reorderable": "32 %1 = @load_ssbo (#1, #0) (access=readonly, align_mul=4)\nout 0 %1",
    "a store is marked reorderable": "@store_ssbo (#1, #1, #0) (wrmask=x, access=reorderable, align_mul=4)",
    "it runs past the limit on loop iterations": GOTOS,
    "two invocations race": "32 %1 = @load_local_invocation_index\nout 0 %1",
    "it touches over 8 pages of global memory": "".join(
        f"64 %{n + 20} = load_const ({4096 * n:#x})\n32 %{n + 1} = @load_global (%{n + 20}) (align_mul=4)\n"
        for n in range(9)
    ),
}


@pytest.mark.parametrize("reason", UNDEFINED)
def test_undefined_runs_stop_for_the_same_reason(new_mesa, reason):
    source = shader(UNDEFINED[reason])
    source.workgroup_size = (1 + ("race" in reason), 1, 1)
    assert disagreement(new_mesa, source, 1, Policy.BIT_EXACT) is None
    assert reason in machine_of(new_mesa).run(Policy.BIT_EXACT).stops


@pytest.mark.parametrize(("half", "verdict"), [("x", "ok"), ("y", "miscompile")])
def test_only_the_bytes_past_the_end_of_a_buffer_stray(new_mesa, half, verdict):
    oracle = Oracle(source := shader("32 %1 = in 8\nout 0 %1"), 0, 32)
    wide = shader(
        f"64 %1 = @load_ssbo (#0, #32) (align_mul=8)\n32 %2 = unpack_64_2x32_split_{half} %1\nout 0 %2"
    )
    assert oracle.batches[0].interface.resources[-1].size == 36
    assert oracle.judge(wide, Policy.BIT_EXACT).verdict == verdict
    machine_of(new_mesa).load(new_mesa.client.encode(source), oracle.batches[0], oracle.fuel)
    answer = machine_of(new_mesa).judge(
        new_mesa.client.encode(wide), Policy.BIT_EXACT, BarrierRule.NONE, b""
    )
    assert answer is (Answer.PASSES if verdict == "ok" else Answer.WRONG)


def test_the_comparison_can_fail(new_mesa, monkeypatch):
    right, wrong = (
        shader(f"32 %1 = in 0\n32 %2 = {op} %1, #3\nout 0 %2") for op in ("iadd", "isub")
    )
    words = new_mesa.client.encode(wrong)
    monkeypatch.setattr(new_mesa.client, "encode", lambda _: words)
    assert "memory" in disagreement(new_mesa, right, 0, Policy.BIT_EXACT)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "corpus").glob("*.nir")), ids=lambda path: path.stem
)
def test_no_defect_of_the_corpus_gets_past_it(mesa, path):
    case = Case.read(path)
    oracle = Oracle(case.shader, case.seed, 256, [case.input] if case.input else [])
    try:
        chain = saved_chain(case.passes, mesa)
    except NoSuchArgumentError:
        assert mesa.release not in case.expected
        return
    *_, screened = Checker(mesa, oracle, Screening()).check(chain)
    assert (screened.verdict, screened.is_disputed) == (run_case(case, mesa).verdict, False)


def run_cases(target, passes, count, interpreter="native"):
    runner = Runner(
        Job(Settings(target.name, passes, 3, stages=("compute",)), interpreter=interpreter),
        target,
        None,
    )
    for number in range(count):
        runner.run_case(number, partial(runner.trials.numbered, number))
    return runner.take_result()


def test_a_campaign_counts_the_same_with_either(old_mesa):
    passes = (
        "opt_copy_prop_vars,opt_dead_write_vars,lower_memory_model,opt_algebraic,opt_combine_stores"
    )
    # They must hold a wrong result, but no crash whose kind depends on what Mesa's heap holds.
    native, plain = (run_cases(old_mesa, passes, 35, name) for name in ("native", "numpy"))
    # The VM goes by its runs, so only the interpreter can say this each time.
    unreached = "not checked: what became of a coherent access that no input reached"
    assert native.tally.undecided.pop(unreached, 0) <= plain.tally.undecided.pop(unreached, 0)
    for kind in ("totals", "checks", "changed", "verdicts", "dropped", "undecided", "errors"):
        assert getattr(native.tally, kind) == getattr(plain.tally, kind), kind
    assert native.hits == plain.hits
    assert native.tally.native["passed"] > 200 and native.tally.native["failed"] > 0
    assert not plain.tally.native


@pytest.mark.parametrize(
    ("answer", "verdict"), [(Answer.PASSES, "miscompile"), (Answer.WRONG, "ok")]
)
def test_a_dispute_is_an_internal_error_with_its_case(
    old_mesa, monkeypatch, tmp_path, answer, verdict
):
    monkeypatch.setattr(machine_of(old_mesa), "judge", lambda *_: answer)
    monkeypatch.setattr(machine_of(old_mesa), "wrong_input", lambda: 0)
    monkeypatch.setattr(screen, "AUDITED_ONE_IN", 1)
    work = ("opt_dead_write_vars", 60) if verdict == "miscompile" else ("opt_cse", 4)
    result = run_cases(old_mesa, *work)
    assert f"the native VM disputes the interpreter's '{verdict}'" in result.tally.errors
    assert bool(result.hits) == (verdict == "miscompile")
    with writing(tmp_path) as store:
        Coordinator(store, Settings(old_mesa.name, ""), ["a"], Budget())._file(Batch([]), result)
    assert verdict in {
        run_case(Case.read(path), old_mesa).verdict for path in tmp_path.glob("disputed-*.nir")
    }


def test_what_it_declines_is_counted_and_left_to_the_interpreter(new_mesa):
    source = shader("32 %1 = in 0\n32 %2 = iadd %1, #0\n32 %3 = iadd %1, #1")
    source.workgroup_size = (64, 1, 1)
    chain, screening = saved_chain("opt_dce", new_mesa), Screening()
    (outcome,) = Checker(new_mesa, Oracle(source, 0, 4), screening).check(chain)
    assert (outcome.verdict, outcome.compared) == ("ok", True)
    assert (screening.counts, screening.declined) == ({}, {"a workgroup of over 32 invocations": 1})


def test_a_death_costs_the_other_chains_of_its_request_nothing(new_mesa):
    source = parse((DUMPS / "wrong/if-peel-header-jump/before.nir").read_text())
    names = ("opt_dce", "opt_cse,opt_if", "opt_if", "opt_cse", "opt_dce,opt_cse")
    together, alone = Subject(new_mesa, source), Subject(new_mesa, source)
    chains = [together.plan(saved_chain(name, new_mesa)) for name in names]
    together.runner.expect(ChainRequest(chain, QUICK) for chain in chains)
    results = [
        [[(s.snapshot, s.failure) for s in side.run(chain)] for chain in chains]
        for side in (together, alone)
    ]
    assert results[0] == results[1]
    assert [bool(steps[-1][1]) for steps in results[0]] == [False, True, True, False, False]


def dying_in(target, monkeypatch, name, seconds=0, is_whole=False):
    """Makes the bridge seem to hang in the first chain of each request that starts with `name`."""
    exchange = target.client.exchange

    def faulty(settings, words, chains):
        at = next((n for n, (chain, _) in enumerate(chains) if chain[0].spec.name == name), None)
        if at is None:
            return exchange(settings, words, chains)
        reply = exchange(settings, words, chains[:at]) if at and not is_whole else b""
        raise BridgeDiedError(0, STAGE_PASS, -signal.SIGPROF, "", False, at, reply, seconds)

    monkeypatch.setattr(target.client, "exchange", faulty)


@pytest.mark.parametrize("is_whole", [False, True], ids=["its child", "the whole bridge"])
def test_a_hang_and_its_time_go_to_its_own_pass(new_mesa, monkeypatch, is_whole):
    dying_in(new_mesa, monkeypatch, "opt_cse", 1000, is_whole)
    result = run_cases(new_mesa, "opt_dce,opt_undef,opt_cse", 1)
    assert [(symptom.pass_name, symptom.verdict) for symptom in result.hits] == [
        ("opt_cse", "hang")
    ]
    assert result.tally.pass_seconds["opt_cse"] >= 1000
    assert not result.tally.errors


def test_a_screened_reduction_keeps_only_the_option_that_it_needs(new_mesa):
    source = shader(
        "32 %1 = in 0\n64 %2 = u2u64 %1\n64 %3 = imul %2, %2\n32 %4 = bit_count %3\nout 0 %4"
    )
    source.options = {"has_isub": 1, "lower_bit_count": 1, "lower_fpow": 1}
    (outcome,) = Checker(new_mesa, Oracle(source, 0, 32)).check(saved_chain("lower_alu", new_mesa))
    best = Reducer(new_mesa, Failing(source, outcome), 10, is_screened=True).reduce()
    assert (best.outcome.verdict, best.shader.options) == ("miscompile", {"lower_bit_count": 1})
    assert best.outcome.witness.difference


def test_a_reduction_that_the_vm_misleads_says_so_and_starts_again(old_mesa, monkeypatch):
    case = Case.read(ROOT / "corpus/opt_dead_write_vars-atomic-reads.nir")
    failing = Failing(case.shader, run_case(case, old_mesa))
    monkeypatch.setattr(machine_of(old_mesa), "judge", lambda *_: Answer.WRONG)
    monkeypatch.setattr(machine_of(old_mesa), "wrong_input", lambda: 0)
    best = (reducer := Reducer(old_mesa, failing, 10, is_screened=True)).reduce()
    assert reducer.disputed
    assert best.size <= failing.size
    assert run_case(Case.parse(Source(best.text(old_mesa.name))), old_mesa).verdict == "miscompile"


def test_it_is_clean_under_the_sanitizers(new_mesa):
    build_vm(new_mesa.client.dialect, vm_under_sanitizers.FLAGS)
    runtime = subprocess.check_output(
        [os.environ.get("CC", "cc"), "-print-file-name=libasan.so"], text=True
    )
    environment = os.environ | {"LD_PRELOAD": runtime.strip(), "ASAN_OPTIONS": "detect_leaks=0"}
    command = [sys.executable, Path(vm_under_sanitizers.__file__), new_mesa.name, "40"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert int(result.stdout.split()[0]) > 2000, result.stdout


def test_without_a_compiler_it_names_the_other_interpreter(new_mesa, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(NirfuzzError, match="--interpreter numpy"):
        build_vm(new_mesa.client.dialect, ["-DNEVER_BUILT"])


def test_a_report_says_who_made_the_checks(new_mesa, tmp_path):
    options = ["--target", new_mesa.name, "--pass", "opt_cse", "--cases", 20, "--jobs", 1, "--json"]
    report = nirfuzz("fuzz", *options, "--out", tmp_path).json
    assert (
        report["native"]["passed"] + sum(report["native"]["declined"].values())
        >= report["changed"]
        > 0
    )
