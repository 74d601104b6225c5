import re
import signal
from dataclasses import replace

import pytest

from cpp_runner import Compiler, joined, run_test
from graphics_pairs import passed
from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import PROFILES, Limits
from nirfuzz.generators.program import generate
from nirfuzz.harness.check.checker import Checker
from nirfuzz.harness.check.contracts.settling import ENDLESS_PROGRESS
from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.harness.check.replay import SHIPPED_CORPUS, case_files, run_case
from nirfuzz.harness.check.subject import Subject
from nirfuzz.harness.model.case import Case
from nirfuzz.harness.model.outcome import Outcome
from nirfuzz.harness.model.verdict import Verdict
from nirfuzz.harness.passes.lists import parse_passes
from nirfuzz.harness.report.cpp import cpp_test
from nirfuzz.harness.report.cpp.shader_code import define_builder
from nirfuzz.harness.report.cpp.source_file import SourceFile
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.harness.wire.decode import decode
from nirfuzz.interp.concrete.inputs import Input
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import Block, UnsupportedError, clone, print_shader
from stage_text import pipeline
from support import DUMPS, SCALE, as_held_by, shader

FOLDED = "folded.stored"
FIXED = {
    "dwv-atomic-read": ("opt_dead_write_vars", FOLDED),
    "cpv-stale-source": ("opt_copy_prop_vars", FOLDED),
    "cf-uadd-sat16": ("opt_constant_folding", FOLDED),
    "lsv-shift-mask": ("opt_load_store_vectorize(modes=ssbo)", FOLDED),
    "phiprec-8bit": ("opt_phi_precision", "validation failed after nir_opt_phi_precision"),
    "if-progress-two-impls": ("opt_if", "it reported no progress"),
    "cpv-make-visible": ("opt_copy_prop_vars", "listing(faulty.shader)"),
}
OPEN = {
    "memcpy-cast-strip-then-cpv": ("opt_memcpy,opt_copy_prop_vars", FOLDED),
    "if-peel-header-jump": ("opt_if", "Assertion"),
}
"""The passes of each real finding, and what its test says as it fails."""
WITHOUT_THE_PASS = ["cf-uadd-sat16", "cpv-make-visible", *OPEN]

HOSTILE = '"); abort(); /* */ ??/\n#error é\\'
COPY = "32 %1 = in 0\nout 0 %1"
CONTINUES = """
    loop {
        block b1:
        32 %1 = phi b0: #0, b5: %2, b7: %2
        32 %2 = iadd %1, #1
        1 %3 = ult #3, %2
        if %3 {
            block b2:
            break
        } else {
            block b3:
        }
        block b4:
        1 %4 = ieq %2, #2
        if %4 {
            block b5:
            continue
        } else {
            block b6:
        }
        block b7:
        out 0 %2
    }
    block b8:
"""
FAULTY_PASS = """
static bool faulty_pass(nir_shader *shader)
{
   const char *fault = getenv("FAULT");
   while (fault && !strcmp(fault, "spin"))
      fault = getenv("FAULT");
   nir_builder b = nir_builder_at(nir_before_impl(nir_shader_get_entrypoint(shader)));
   if (fault && !strcmp(fault, "stale") && b.impl->valid_metadata & nir_metadata_live_defs)
      nir_start_block(b.impl)->index++;
   if (fault)
      nir_imm_int(&b, 1);
   return fault && !strcmp(fault, "progress");
}
"""
CONTRACTS = {
    "hang": (Verdict.HANG, "no return", "spin", -signal.SIGALRM),
    "progress": (Verdict.CONTRACT, "false progress", "silence", 1),
    "metadata": (Verdict.CONTRACT, "metadata not declared", "progress", -signal.SIGABRT),
    "kept": (
        Verdict.CONTRACT,
        "metadata that the pass says it kept is stale",
        "stale",
        -signal.SIGABRT,
    ),
    "clone": (Verdict.CONTRACT, "the result does not survive cloning", None, None),
    "serialise": (Verdict.CONTRACT, "the result does not survive serialising", None, None),
}
"""The verdict and signature, a fault of FAULTY_PASS that breaks it, and the test's exit status."""


def chain_of(target, passes):
    return tuple(request.call() for request in parse_passes(passes, list(target.passes.values())))


def real_finding(target, name, passes):
    case = Case.read(DUMPS / "wrong" / name / "before.nir")
    oracle = Oracle(case.shader, 0, 256)
    *_, outcome = Checker(target, oracle).check(chain_of(target, passes))
    oracle.simplify(outcome)
    return case.shader, outcome


def pretended_miscompile(target, source, chain, given=(), policy=Policy.BY_EXACTNESS):
    """As if the chain had dropped every store. Its test asks for what the source stores."""
    subject, emptied = Subject(target, source), clone(source)
    emptied.entrypoint.body, emptied.entrypoint.structured = [Block()], True
    outcome = Oracle(source, 0, 16, given).judge(emptied, policy)
    before = subject.transform(chain)
    if outcome.verdict is not Verdict.MISCOMPILE or isinstance(before, Outcome):
        return None
    outcome.set_shaders(before, emptied)
    return replace(outcome, chain=subject.plan(chain))


def assert_passes(program, name):
    result = run_test(program, name)
    assert result.returncode == 0, result.stdout
    assert "[  PASSED  ] 1 test" in result.stdout


@pytest.fixture(scope="module")
def compilers(old_mesa, new_mesa, tmp_path_factory):
    old = Compiler(old_mesa, tmp_path_factory.mktemp("old"))
    new = Compiler(new_mesa, tmp_path_factory.mktemp("new"), old.gtest)
    return {old_mesa.name: old, new_mesa.name: new}


def files_for_both(old_mesa, new_mesa):
    files = []
    for name, (passes, _) in (FIXED | OPEN).items():
        files.append(cpp_test(old_mesa, *real_finding(old_mesa, name, passes), name))
    for name in WITHOUT_THE_PASS:
        source, outcome = real_finding(old_mesa, name, (FIXED | OPEN)[name][0])
        text = cpp_test(old_mesa, source, outcome, f"{name}-without")
        files.append(re.sub(rf".*nir_{outcome.pass_name}\(b->shader.*", "", text))

    rivals = chain_of(old_mesa, "lower_load_const_to_scalar,opt_constant_folding,opt_dce")
    source = shader(
        "32x2 %1 = load_const (1, 2)\n@store_ssbo (%1, #0, #0) (wrmask=xy, align_mul=4)"
    )
    files.append(cpp_test(old_mesa, source, Outcome(Verdict.HANG, chain=rivals * 2), "cycle"))

    endless = Outcome(Verdict.HANG, signature=ENDLESS_PROGRESS, chain=rivals[:1])
    files.append(cpp_test(old_mesa, source, endless, "endless"))

    source = shader(CONTINUES)
    outcome = pretended_miscompile(old_mesa, source, chain_of(old_mesa, "opt_loop"))
    files.append(cpp_test(old_mesa, source, outcome, "continues"))

    source = shader(COPY)
    shared = [spec for spec in new_mesa.passes.values() if spec.name in old_mesa.passes]
    # Its signature differs, and its call is fitted to one tree.
    shared = [spec for spec in shared if spec.name != "lower_wrmasks"]
    calls = [spec.with_defaults() for spec in shared if spec.in_default_set]
    chain = tuple(call for call in calls if call.spec.suits(["COMPUTE"]))
    source.options = {"has_ldexp": 1, "lower_int64_options": 3, "force_indirect_unrolling": 2048}
    failure = Outcome(Verdict.CRASH, "Assertion", chain=chain)
    files.append(cpp_test(new_mesa, source, failure, "every_pass"))
    # It is only compiled.
    of_stages = replace(failure, chain=tuple(call for call in calls if call not in chain))
    files.append(cpp_test(new_mesa, source, of_stages, "every_other_pass"))

    source, failure = real_finding(old_mesa, "cpv-stale-source", "opt_dce")
    for named in (*source.all_variables(), *source.functions):
        named.name = HOSTILE
    failure = replace(
        failure, verdict=Verdict.CONTRACT, message=HOSTILE, signature="false progress"
    )
    files.append(cpp_test(old_mesa, source, failure, f"hostile {HOSTILE}"))

    for name, (verdict, signature, _, _) in CONTRACTS.items():
        failure = Outcome(verdict, signature, signature, chain_of(old_mesa, "opt_dce"))
        text = cpp_test(old_mesa, shader(COPY), failure, name).replace("alarm(10)", "alarm(1)")
        text = text.replace("\nclass ", f"{FAULTY_PASS}\nclass ")
        files.append(text.replace("nir_opt_dce(", "faulty_pass("))
    return files


@pytest.fixture(scope="module")
def programs(old_mesa, new_mesa, compilers):
    """The same files, compiled in the old tree and in the new."""
    text = joined(files_for_both(old_mesa, new_mesa))

    def for_tree(features):
        """A test that copies one of our callbacks says which features its own tree has."""
        flag = re.compile(r"(?<=#define HAVE_)(\w+) [01]")
        return flag.sub(lambda found: f"{found[1]} {int(found[1] in features)}", text)

    return [
        compilers[mesa.name].build("findings", for_tree(mesa.origin.features))
        for mesa in (old_mesa, new_mesa)
    ]


@pytest.mark.long
@pytest.mark.parametrize("name", FIXED)
def test_a_fixed_defect_fails_before_the_fix_and_passes_after_it(programs, name):
    old, new = programs
    result = run_test(old, name)
    assert result.returncode
    assert FIXED[name][1] in result.stdout
    assert "the test itself is at fault" not in result.stdout
    assert_passes(new, name)


@pytest.mark.parametrize("name", OPEN)
def test_an_open_defect_fails_in_both(programs, name):
    for program in programs:
        result = run_test(program, name)
        assert result.returncode
        assert OPEN[name][1] in result.stdout


@pytest.mark.parametrize("name", WITHOUT_THE_PASS)
def test_it_passes_without_the_faulty_pass(programs, name):
    for program in programs:
        assert_passes(program, f"{name}-without")


def test_passes_that_undo_each_other_never_settle(programs):
    for program in programs:
        assert "the passes never settle" in run_test(program, "cycle").stdout
        assert "the passes never settle" in run_test(program, "endless").stdout


@pytest.mark.parametrize("name", ["continues", "every_pass", "hostile_abort_error"])
def test_what_differs_between_releases_or_looks_like_code_does_no_harm(programs, name):
    for program in programs:
        assert_passes(program, name)


@pytest.mark.parametrize("name", CONTRACTS)
def test_a_contract_holds_until_a_pass_breaks_it(programs, name, monkeypatch):
    *_, fault, status = CONTRACTS[name]
    for program in programs:
        assert_passes(program, name)
    if fault:
        monkeypatch.setenv("FAULT", fault)
        assert run_test(programs[1], name).returncode == status


def test_only_the_helpers_that_a_case_uses_are_written(old_mesa):
    text = cpp_test(old_mesa, *real_finding(old_mesa, "phiprec-8bit", "opt_phi_precision"), "x")
    assert re.findall(r"^(\w+)\(", text, re.MULTILINE) == ["build_shader", "TEST_F"]
    assert "nir_push_if(b, " in text
    assert "_nir_build_store_ssbo(b, " in text


def test_refusals_name_their_cause(old_mesa):
    source, outcome = real_finding(old_mesa, "cpv-make-visible", "opt_copy_prop_vars")
    for changes, cause in (
        ({"verdict": Verdict.SUSPECT}, "'suspect' is not a defect"),
        ({"verdict": Verdict.HANG, "witness": None}, "keeps reporting progress"),
        ({"chain": ()}, "needs the passes"),
        ({"fetch_after": lambda: source}, "reads the same as the source"),
    ):
        with pytest.raises(UnsupportedError, match=cause):
            cpp_test(old_mesa, source, replace(outcome, **changes), "x")
    with pytest.raises(UnsupportedError, match="needs a Mesa target"):
        cpp_test(open_target("builtin"), source, outcome, "x")


EXPORT = """
struct words { uint32_t *data; size_t count, capacity; };
struct pipeline { nir_shader *stages[5]; unsigned count; };
extern "C" void export_pipeline(const pipeline *, words *);
extern "C" uint32_t *words_extend(words *w, size_t count)
{
   w->data = (uint32_t *)realloc(w->data, 4 * (w->count += count));
   return w->data + w->count - count;
}
extern "C" void words_append(words *w, const words *more)
{
   memcpy(words_extend(w, more->count), more->data, 4 * more->count);
}
struct nir_shaders_test : nir_test { nir_shaders_test() : nir_test("") {} };
static void save(nir_shader *shader, const char *path)
{
   nir_validate_shader(shader, path);
   words out = {};
   pipeline alone = {};
   alone.stages[alone.count++] = shader;
   export_pipeline(&alone, &out);
   FILE *file = fopen(path, "wb");
   fwrite(out.data, 4, out.count, file);
   fclose(file);
}
"""


def generated(target, count, size):
    limits = Limits(target.rejects, target.knows)
    for seed in range(count * SCALE):
        yield generate(SeededChoices(seed), list(PROFILES)[seed % len(PROFILES)], size, limits)


def test_generated_shaders_are_built_as_they_are(mesa, compilers):
    compiler, file, tests = compilers[mesa.name], SourceFile(), []
    shaders = list(generated(mesa, 2 * len(PROFILES), 60))
    for number, each in enumerate(shaders):
        build = define_builder(file, mesa.client.dialect, each, f"build{number}")
        path = compiler.folder / f"{number}.words"
        tests.append(
            f'TEST_F(nir_shaders_test, n{number}) {{ {build}(b); save(b->shader, "{path}"); }}'
        )
    text = file.text([], tests).replace("namespace {\n\n", f"{EXPORT}\nnamespace {{\n\n", 1)
    program = compiler.build(
        "shaders", text, compiler.bridge_objects("export", "alu_flags", "stage_io")
    )
    result = run_test(program, "shaders")
    assert result.returncode == 0, result.stdout[-3000:]
    for number, each in enumerate(shaders):
        words = (compiler.folder / f"{number}.words").read_bytes()
        built = decode(words, mesa.client.dialect, each.options)
        assert print_shader(replace(built, name=each.name)) == print_shader(as_held_by(mesa, each))


LOWERINGS = ["opt_dce", "lower_locals_to_regs", "lower_explicit_io", "opt_large_constants"]


def test_the_evaluator_agrees_with_the_interpreter(new_mesa, compilers):
    files = {}
    for number, source in enumerate(generated(new_mesa, len(PROFILES), 40)):
        chain = chain_of(new_mesa, LOWERINGS[number % len(LOWERINGS)])
        *_, checked = Checker(new_mesa, Oracle(source, 0, 16)).check(chain)
        if checked.verdict is not Verdict.OK:
            chain = chain_of(new_mesa, "lower_continue_constructs")
        if outcome := pretended_miscompile(new_mesa, source, chain):
            text = cpp_test(new_mesa, source, outcome, f"n{number}")
            files |= {f"n{number}": text} if FOLDED in text else {}
    assert len(files) >= 6
    program = compilers[new_mesa.name].build("evaluated", joined(list(files.values())))
    for name in files:
        assert_passes(program, name)


@pytest.mark.long
def test_corpus_cases_that_fold_fail_until_they_are_fixed(old_mesa, new_mesa, compilers):
    failing, fixed = {old_mesa: {}, new_mesa: {}}, {}
    for path in case_files([]):
        case, name = Case.read(path), path.stem
        for target, files in failing.items():
            if case.expected_on(target.name, target.release).is_defect:
                text = cpp_test(target, case.shader, run_case(case, target), name)
                files |= {name: text} if "class evaluator" in text else {}
        if name in failing[old_mesa] and run_case(case, new_mesa).verdict is Verdict.OK:
            fixed[name] = failing[old_mesa][name]
    assert len(failing[old_mesa]) >= 27
    assert len(failing[new_mesa]) >= 46
    assert fixed
    for target, files in failing.items():
        passing = fixed if target is new_mesa else {}
        program = compilers[target.name].build("corpus", joined([*(files | passing).values()]))
        for name in files:
            assert "[  FAILED  ] 1 test" in run_test(program, name).stdout, name
        for name in passing:
            assert_passes(program, name)


SYSTEM_VALUES = """
    32x3 %1 = @load_num_workgroups
    32x3 %2 = @load_global_invocation_id
    32x3 %3 = @load_base_workgroup_id
    32x3 %4 = iadd %1, %2
    32x3 %5 = iadd %4, %3
    @store_ssbo (%5, #0, #0) (wrmask=xyz, align_mul=4)
"""
LOOSE_FLOATS = """
    32 %1 = in 0
    32 %2 = in 1
    32 %3 = fmul %1, %2 // exact, preserve:inf,nan
    32 %4 = fmul %2, %2 // exact, preserve:inf,nan
    out 0 %3
    out 1 %4
"""
SABOTAGE = {
    "unknown_before": ("   evaluator source(", "nir_load_subgroup_size(b);"),
    "unknown_after": ("   evaluator result(", "nir_load_subgroup_size(b);"),
    "disagreeing": (
        "   evaluator source(",
        "nir_store_ssbo(b, nir_imm_zero(b, 3, 32), nir_imm_int(b, 0), nir_imm_int(b, 0));",
    ),
}
"""Where to add an instruction that the evaluator lacks, or that the interpreter did not run."""


@pytest.fixture(scope="module")
def folding(new_mesa, compilers):
    """The files, and a program of them all."""

    def export(name, body, given):
        source, chain = shader(body), chain_of(new_mesa, "opt_dce")
        outcome = pretended_miscompile(new_mesa, source, chain, [given], Policy.BY_FLAGS)
        return cpp_test(new_mesa, source, outcome, name)

    placed = Input(workgroup=(5, 0, 0), sizes={"dispatch.y": 7})
    floats = Input({"ssbo0": {0: 0x7FC00000}, "ssbo1": {0: 1, 4: 1}})
    files = {"system": export("system", SYSTEM_VALUES, placed)}
    files["loose"] = export("loose", LOOSE_FLOATS, floats)
    files["lost"] = export("lost", LOOSE_FLOATS, floats).replace(
        "nir_opt_dce(b->shader);",
        "for (int i = 0; i < 2; i++) nir_instr_remove(nir_block_last_instr(nir_start_block(b->impl)));",
    )
    for name, (place, code) in SABOTAGE.items():
        files[name] = export(name, SYSTEM_VALUES, placed).replace(place, code + place)
    return files, compilers[new_mesa.name].build("folding", joined(list(files.values())))


def test_system_values_are_those_of_the_failing_input(folding):
    files, program = folding
    assert "result = {6, 7, 2};" in files["system"]
    assert_passes(program, "system")


def test_a_computed_nan_or_zero_need_only_be_one(folding):
    _, program = folding
    assert_passes(program, "loose")
    said = run_test(program, "lost").stdout
    assert "and not a NaN" in said
    assert "and not a zero of either sign" in said


@pytest.mark.parametrize("name", SABOTAGE)
def test_an_evaluator_that_falls_short_blames_itself_and_not_mesa(folding, name):
    result = run_test(folding[1], name)
    assert result.returncode == 0, result.stdout
    assert "[  SKIPPED ] 1 test" in result.stdout
    assert "the test itself is at fault" in result.stdout


@pytest.mark.parametrize(
    ("body", "header", "reason"),
    [
        ("32 %1 = @get_ssbo_size (#0)\nout 0 %1", "", "it has get_ssbo_size"),
        ("32 %1 = @ssbo_atomic (#0, #0, #3) (atomic_op=inc_wrap)", "", "it has an atomic inc_wrap"),
        (
            "32 %1 = @ssbo_atomic (#0, #0, #3) (atomic_op=iadd)",
            "workgroup_size: 2, 1, 1",
            "it has several invocations",
        ),
    ],
)
def test_what_the_evaluator_lacks_gets_the_faulty_result(new_mesa, body, header, reason):
    source = shader(body, header)
    outcome = pretended_miscompile(new_mesa, source, chain_of(new_mesa, "opt_dce"))
    text = cpp_test(new_mesa, source, outcome, "x")
    assert f"cannot fold the result, as {reason}." in text
    assert "build_faulty_result(&faulty)" in text


def test_a_finding_of_a_graphics_stage_fails_until_its_pass_is_left_out(new_mesa, compilers):
    files = {}
    for name in ("lower_io_indirect_loads-other-vertex", "opt_vectorize_io_vars-progress"):
        case = Case.read(SHIPPED_CORPUS / f"{name}.nir")
        files[name] = cpp_test(new_mesa, case.shader, run_case(case, new_mesa), name)
    source, chain = pipeline(*passed("VAR3", "VAR3")), chain_of(new_mesa, "opt_varyings")
    *_, step = Checker(new_mesa, Oracle(source, 0, 8)).check(chain)
    files["linked"] = cpp_test(
        new_mesa, source, replace(step, verdict=Verdict.MISCOMPILE), "linked"
    )
    files["spared"] = re.sub(
        r"(?s)first_that_compiles\(b->shader.*?;",
        "",
        files["linked"].replace("nir_linked_test", "nir_spared_test"),
    )
    program = compilers[new_mesa.name].build("graphics", joined(list(files.values())))
    results = {name: run_test(program, name) for name in files}
    assert [name for name, result in results.items() if result.returncode != 1] == ["spared"]
    assert "[  PASSED  ] 1 test" in results["spared"].stdout
