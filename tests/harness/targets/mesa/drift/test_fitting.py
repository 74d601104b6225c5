"""Drifts that cannot be followed. Only a header changes, so the release's libraries still fit."""

import re
from dataclasses import replace

import pytest

from nirfuzz.harness.support.home import home
from nirfuzz.harness.targets.mesa import build, compile_cache
from nirfuzz.harness.targets.mesa.compile_cache import Compiler
from nirfuzz.harness.targets.mesa.drift.expected_calls import EXPECTED_CALLS
from nirfuzz.harness.targets.mesa.drift.fitting import Fitting
from nirfuzz.harness.targets.mesa.drift.parts import PARTS
from nirfuzz.harness.targets.mesa.drift.prototypes import bind, prototypes_in
from nirfuzz.harness.targets.mesa.drift.spelling import respellings
from nirfuzz.harness.targets.mesa.home import BRIDGE_SOURCES, target_folder
from nirfuzz.harness.targets.mesa.libraries import Flavour, Toolchain, build_libraries
from nirfuzz.harness.targets.mesa.tree import MesaTree
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import NirfuzzError
from support import DUMPS, GOTOS, ROOT, nirfuzz, shader_text


def quiet(*progress):
    pass


def with_header(mesa, name, renamed, ending=""):
    """The release's toolchain, with another nir.h. Its path is fixed, so that results are cached."""
    tree = MesaTree(mesa.origin.source)
    tools = build_libraries(tree, target_folder(mesa.name) / "build", Flavour.PLAIN, quiet)
    text = (tree.nir_folder / "nir.h").read_text()
    for old, new in renamed.items():
        text = re.sub(rf"\b{old}\b", new, text)
    (folder := home() / "headers" / name).mkdir(parents=True, exist_ok=True)
    (folder / "nir.h").write_text(text + ending)
    command = list(tools.compile)
    command.insert(
        next(n for n, word in enumerate(command) if word.startswith("-I")), f"-I{folder}"
    )
    return tree, replace(tools, compile=command)


def test_what_does_not_fit_is_left_out_by_name(new_mesa, tmp_path, monkeypatch):
    renamed = {"tg4_offsets": "shifts", "nir_sort_unstructured_blocks": "nir_order"}
    ending = '#include "nir_builder.h"\n#define nir_op_bitz nir_op_gone\n#define environment gone\n'
    ending = '#include "spirv/nir_spirv.h"\n' + ending
    tree, tools = with_header(new_mesa, "maimed", renamed, ending)
    monkeypatch.setattr(build, "build_libraries", lambda *_: tools)
    build.build_from_path(tree.root, "maimed", [], quiet)
    with open_target("maimed") as target:
        assert target.omissions.parts == {
            "texture instructions": "this Mesa has no field 'tg4_offsets'",
            "unstructured control flow": "this Mesa has no 'nir_sort_unstructured_blocks'",
            "importing SPIR-V": "this Mesa has no field 'gone'",
        }
        lost = new_mesa.passes.keys() - target.passes.keys()
        assert lost == {"lower_bit_size"}
        assert all("nir_op_gone" in target.unavailable[name] for name in lost)

    def check(path, passes):
        return nirfuzz("check", path, "--pass", passes, "--target", "maimed", "--json").json

    (gotos := tmp_path / "gotos.nir").write_text(shader_text(GOTOS))
    refused = check(gotos, "lower_goto_ifs")
    assert refused["verdict"] == "skipped"
    assert "nir_sort_unstructured_blocks" in refused["message"]
    assert check(DUMPS / "right/peeled-if/before.nir", "opt_if")["verdict"] == "ok"
    # Another build imports it.
    assert check(ROOT / "tests/helpers/outside/shaders/collatz.comp", "opt_cse")["verdict"] == "ok"


def test_what_the_bridge_cannot_do_without_is_named(new_mesa, tmp_path):
    tree, tools = with_header(new_mesa, "broken", {"driver_location": "place"})
    fitting = Fitting(tree.root, Compiler(tools), tmp_path / "build.log", [])
    with pytest.raises(NirfuzzError, match=r"has no field 'driver_location', which export.c:\d+"):
        fitting.fit([])


def test_the_bridge_compiles_without_all_of_its_parts(new_mesa, tmp_path):
    code = "".join(path.read_text() for path in BRIDGE_SOURCES.iterdir())
    assert set(re.findall(r"(?m)^#ifndef WITHOUT_(\w+)", code)) == set(PARTS)
    tree, tools = with_header(new_mesa, "whole", {})
    fitting = Fitting(tree.root, Compiler(tools), tmp_path / "build.log", [])
    fitting.gaps = dict.fromkeys(PARTS, "")
    assert fitting.fit(["nir_op_mov", "nir_op_nonesuch"]) == ["nir_op_mov"]


@pytest.mark.parametrize(
    ("declaration", "bound"),
    [
        ("(nir_shader *s, unsigned count, unsigned bits)", "shader num_components bit_size"),
        ("(nir_shader *, int bit_size, int num_components)", "shader bit_size num_components"),
        (
            "(nir_function_impl *impl, int num_components, int b)",
            "THE_IMPL num_components bit_size",
        ),
        ("(unsigned num_components, unsigned bit_size)", "num_components bit_size"),
        (
            "(nir_shader *shader, bool (*f)(int, int), int num_components, int bit_size)",
            "shader A_ZERO num_components bit_size",
        ),
        ("(nir_shader *shader, unsigned num_components)", None),
        ("(nir_shader *shader, const struct shape *shape)", None),
        ("(nir_shader *shader, int a, int b, int c)", None),
    ],
)
def test_arguments_are_matched_only_where_that_is_no_guess(declaration, bound):
    name = "nir_undef_instr_create"
    code = f"int old_{name}(void);\nnir_undef_instr *\n{name}{declaration};"
    found = bind(EXPECTED_CALLS[name], prototypes_in(code, [name])[name])
    assert found == (bound and bound.split())


@pytest.mark.parametrize(
    ("name", "same", "others"),
    [
        ("ptr_stride", "pointer_stride", "stride explicit_stride"),
        ("num_params", "parameter_count", "params param"),
        ("SCOPE_NONE", "MESA_SCOPE_NONE", "scope_none SCOPE_NONE_AMD"),
        ("texture_non_uniform", "tex_is_nonuniform", "sampler_non_uniform texture_uniform"),
        ("nir_metadata_dominance", "metadata_dominance", "nir_metadata_dominance_lca"),
    ],
)
def test_only_a_respelling_counts_as_a_new_name(name, same, others):
    assert respellings(name, [name, same, *others.split()]) == [same]


def test_the_compiler_runs_again_only_for_new_content(tmp_path, monkeypatch):
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path / "a home"))
    runs, run = [], compile_cache.run
    monkeypatch.setattr(compile_cache, "run", lambda *given: runs.append(given) or run(*given))
    (folder := tmp_path / "my include").mkdir()
    tools = Toolchain(tmp_path, ["cc", f"-I{folder}"], [], [], Flavour.PLAIN)

    def compiled(header):
        (folder / "a.h").write_text(header)
        compiler, before = Compiler(tools), len(runs)
        result = compiler.run(compiler.file_of("a.c", '#include "a.h"\nint b = A;'), "-c")
        return result.is_clean, len(runs) > before

    headers = ["#define A 1", "", "#define A 2"]
    assert list(map(compiled, headers)) == [(True, True), (False, True), (True, True)]
    assert list(map(compiled, headers)) == [(True, False), (False, False), (True, False)]
