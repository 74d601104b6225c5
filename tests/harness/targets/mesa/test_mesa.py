import signal

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import PROFILES, Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.model.step import QUICK, ChainRequest
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.targets.mesa import postmortem
from nirfuzz.harness.targets.mesa.process import BridgeDiedError
from nirfuzz.harness.wire import stream
from nirfuzz.ir import parse, print_shader
from nirfuzz.ir.nodes import Intrinsic
from support import DUMPS, GOTOS, as_held_by, nirfuzz, shader, shader_text


def check(name, passes, target):
    return nirfuzz(
        "check", DUMPS / name / "before.nir", "--pass", passes, "--target", target.name, "--json"
    ).json


def test_generated_shaders_survive_the_bridge(mesa):
    for seed in range(240):
        profile = list(PROFILES)[seed % len(PROFILES)]
        generated = generate(SeededChoices(seed), profile, limits=Limits(mesa.rejects, mesa.knows))
        assert print_shader(mesa.client.round_trip(generated)) == print_shader(
            as_held_by(mesa, generated)
        )


def test_gotos_survive_the_bridge_and_can_be_lowered(mesa, tmp_path):
    assert print_shader(mesa.client.round_trip(shader(GOTOS))) == print_shader(shader(GOTOS))
    (path := tmp_path / "gotos.nir").write_text(shader_text(GOTOS))
    result = nirfuzz("check", path, "--pass", "opt_cse", "--target", mesa.name, "--json").json
    assert (result["verdict"], result["chain"]) == ("ok", ["lower_goto_ifs", "opt_cse"])


def test_the_newest_release_has_every_catalogued_pass(new_mesa):
    assert CATALOGUE.keys() <= new_mesa.passes.keys()


def test_a_pass_that_a_release_lacks_is_listed_and_skipped(old_mesa, tmp_path):
    listing = nirfuzz("passes", "--target", old_mesa.name, "--json").json
    assert listing["unavailable"]["opt_uub"] == "this Mesa does not have it"
    assert check("wrong/uub-imul-wrap", "opt_uub", old_mesa)["verdict"] == "skipped"
    lacking = ["--target", old_mesa.name, "--pass", "opt_uub", "--out", tmp_path / "out"]
    assert nirfuzz("fuzz", *lacking, "--cases", 1).code == 3
    assert old_mesa.name in [
        entry["name"] for entry in nirfuzz("targets", "--json").json["targets"]
    ]


@pytest.mark.parametrize(
    ("name", "passes", "on_old"),
    [
        ("dwv-atomic-read", "opt_dead_write_vars", "miscompile"),
        ("cpv-stale-source", "opt_copy_prop_vars", "miscompile"),
        ("cf-uadd-sat16", "opt_constant_folding", "miscompile"),
        ("lsv-shift-mask", "opt_load_store_vectorize(modes=ssbo)", "miscompile"),
        ("phiprec-8bit", "opt_phi_precision", "invalid"),
        ("if-progress-two-impls", "opt_if", "contract"),
    ],
)
def test_defects_that_were_fixed(old_mesa, new_mesa, name, passes, on_old):
    assert check(f"wrong/{name}", passes, old_mesa)["verdict"] == on_old
    assert check(f"wrong/{name}", passes, new_mesa)["verdict"] == "ok"


def test_a_fault_made_of_two_passes(old_mesa):
    result = check("wrong/memcpy-cast-strip-then-cpv", "opt_memcpy,opt_copy_prop_vars", old_mesa)
    assert [step["verdict"] for step in result["steps"]] == ["ok", "miscompile"]


def test_a_crash_carries_its_assertion(old_mesa):
    result = check("wrong/if-peel-header-jump", "opt_if", old_mesa)
    assert result["verdict"] == "crash"
    assert "Assertion" in result["message"]


def test_a_plain_continue_is_converted_where_it_must_be(old_mesa, new_mesa):
    assert check("historic/if-double-jump", "opt_if", old_mesa)["chain"] == ["opt_if(options=none)"]
    result = check("historic/if-double-jump", "opt_if", new_mesa)
    assert (result["verdict"], result["chain"][0]) == ("ok", "lower_continue_constructs")


def test_opt_takes_aliases_and_arguments(mesa, tmp_path):
    body = "32 %1 = in 0\n1 %2 = ieq %1, #0\nif %2 {\nblock b1:\n32 %3 = imul %1, %1\n} else {\nblock b2:\n}\n32 %4 = phi b1: %3, b2: %1\nout 0 %4"
    (path := tmp_path / "if.nir").write_text(shader_text(body))
    for limit, selects in ((0, False), (8, True)):
        passes = f"copy_prop,opt_peephole_select(limit={limit})"
        printed = nirfuzz("opt", path, "--pass", passes, "--target", mesa.name).out
        assert ("bcsel" in printed) == selects


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_fuzzing_finds_a_real_miscompile_that_reproduces(old_mesa, tmp_path, seed):
    target = ["--target", old_mesa.name]
    result = nirfuzz(
        "fuzz",
        *target,
        "--pass",
        "opt_dead_write_vars",
        "--seed",
        seed,
        "--cases",
        250,
        "--out",
        tmp_path,
        "--json",
    )
    assert result.code == 1
    assert result.json["checks"] >= result.json["changed"] > 100
    assert 0 < result.json["target_seconds"] < result.json["cpu_seconds"]
    cases = [f["case"] for f in result.json["findings"] if f["verdict"] == "miscompile"]
    checks = (nirfuzz("check", case, *target, "--inputs", 1, "--json") for case in cases)
    assert {check.json["verdict"] for check in checks} == {"miscompile"}


def test_reduction_keeps_the_failure(old_mesa, tmp_path):
    """The pass has several defects, and one of them needs an atomic or a memcpy."""
    target = ["--target", old_mesa.name]
    options = ["--pass", "opt_dead_write_vars", "--seed", 2, "--cases", 250, "--json"]
    actions = set()
    for finding in nirfuzz("fuzz", *target, *options, "--out", tmp_path).json["findings"]:
        (path := tmp_path / "reduced.nir").write_text(
            nirfuzz("reduce", finding["case"], *target).out
        )
        instrs = list(parse(path.read_text()).instructions())
        assert len(instrs) < 25
        assert nirfuzz("check", path, *target).code == 1
        actions |= {i.op.action for i in instrs if isinstance(i, Intrinsic)}
    assert actions & {"atomic", "memcpy"}


def test_sound_passes_raise_no_alarm(new_mesa, tmp_path):
    passes = "opt_cse,opt_dce,opt_copy_prop,opt_remove_phis,lower_phis_to_scalar,opt_undef"
    result = nirfuzz(
        "fuzz",
        "--target",
        new_mesa.name,
        "--pass",
        passes,
        "--seed",
        1,
        "--cases",
        100,
        "--out",
        tmp_path,
        "--json",
    )
    assert (result.code, result.json["findings"]) == (0, [])
    assert result.json["changed"] > 300


@pytest.mark.parametrize(
    "last_words",
    [
        "corrupted size",
        "ralloc.c:83: get_header: Assertion `info->canary == CANARY' failed",
        "nir.c:1: nir_instr_insert: Assertion `block' failed",
    ],
)
def test_a_death_that_a_new_process_does_not_repeat_blames_no_pass(mesa, monkeypatch, last_words):
    deaths = [BridgeDiedError(0, stream.STAGE_PASS, -signal.SIGABRT, last_words, False)]
    exchange = mesa.client.bridge.exchange

    def die_once(*request):
        if deaths:
            raise deaths.pop()
        return exchange(*request)

    monkeypatch.setattr(mesa.client.bridge, "exchange", die_once)
    runner = mesa.load(shader("32 %1 = in 0\nout 0 %1"))
    (step,) = runner.run(ChainRequest((mesa.passes["opt_dce"].with_defaults(),), QUICK))
    assert step.failure is None
    assert "did not repeat" in step.unchecked


def test_register_arrays_outlive_the_lowering_of_registers(new_mesa):
    passes = "lower_locals_to_regs,lower_bool_to_int32"
    result = check("wrong/cpv-stale-source", passes, new_mesa)
    assert result["verdict"] == "skipped"
    assert "register arrays" in result["message"]


def test_a_widened_vote_is_all_ones(mesa, tmp_path):
    body = "32 %1 = in 0\n1 %2 = ieq %1, #0\n1 %3 = @vote_all (%2)\n1 %4 = ixor %2, %3\n32 %5 = bcsel %4, #5, #7\nout 0 %5"
    (path := tmp_path / "vote.nir").write_text(shader_text(body))
    result = nirfuzz(
        "check", path, "--pass", "lower_bool_to_int32", "--target", mesa.name, "--json"
    )
    assert result.json["verdict"] == "ok"


@pytest.mark.parametrize(
    ("frames", "stage", "signature"),
    [
        (["ralloc_size"], stream.STAGE_VALIDATE, "corrupted heap"),
        (["unsafe_free", "ralloc_free"], stream.STAGE_KEPT_METADATA, "corrupted heap"),
        (
            ["clone_block"],
            stream.STAGE_CLONE,
            "the result does not survive cloning: killed by SIGSEGV",
        ),
        (["visit_block"], stream.STAGE_PASS, "killed by SIGSEGV in visit_block"),
    ],
)
def test_a_frame_tells_deaths_apart_only_if_it_is_the_passs(frames, stage, signature, monkeypatch):
    monkeypatch.setattr(postmortem, "frames_of", lambda *_: frames)
    death = BridgeDiedError(0, stage, -signal.SIGSEGV, "")
    assert postmortem.explain(death, None).signature == signature


@pytest.mark.parametrize("step", [1, -1])
def test_a_validation_error_outranks_its_consequence_in_either_order(step, monkeypatch):
    monkeypatch.setattr(postmortem, "frames_of", lambda *_: [])
    rules = ["state->nr_tagged_srcs == 0", "phis come first"][::step]
    log = "".join(f"error: {rule} (nir_validate.c:1)\n" for rule in rules)
    death = BridgeDiedError(0, stream.STAGE_VALIDATE, -signal.SIGABRT, log)
    assert postmortem.explain(death, None).signature == "phis come first"
