"""A known pass stays callable, and means the same, when its function's parameters change."""

import pytest

from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.targets.mesa import glue
from nirfuzz.harness.targets.mesa.signatures.c_types import CType, Kind, Signature
from nirfuzz.harness.targets.mesa.signatures.fitting import fitted
from nirfuzz.harness.targets.mesa.signatures.sources import Source

BOOL, UNSIGNED = CType(Kind.BOOL, "bool"), CType(Kind.INTEGER, "unsigned", size=32)
INSTR = CType(Kind.POINTER, "nir_instr *", target=CType(Kind.OPAQUE, "nir_instr"))
FILTER = CType(
    Kind.POINTER, "filter_cb", target=CType(Kind.FUNCTION, "", target=BOOL, members={"a0": INSTR})
)


def pointer_to(**fields):
    return CType(Kind.POINTER, "opts *", target=CType(Kind.STRUCT, "opts", members=fields))


def fit(name, code="", **parameters):
    function = f"nir_{name}"
    functions = {function: Signature(function, BOOL, parameters)}
    return next(fitted(CATALOGUE[name], functions, {function: Source("pass.c", code)}))


@pytest.mark.parametrize(
    ("name", "parameters", "arguments"),
    [
        ("opt_gcm", {"hoist": BOOL, "value_number": BOOL}, "hoist, value_number"),
        ("opt_gcm", {"renamed": BOOL, "hoist": BOOL}, "value_number, hoist"),
        (
            "opt_gcm",
            {"options": pointer_to(hoist=BOOL, value_number=BOOL)},
            "&(opts){ .value_number = value_number, .hoist = hoist }",
        ),
        (
            "convert_to_lcssa",
            {"skip_bool_invariants": BOOL, "skip_invariants": BOOL},
            "skip_bool_invariants, skip_invariants",
        ),
        ("convert_from_ssa", {"consider_divergence": BOOL, "phi_webs_only": BOOL}, "false, true"),
        ("convert_to_lcssa", {"skip_bool_invariants": BOOL}, "skip_bool_invariants"),
        ("opt_uub", {"max_depth": UNSIGNED, "opt_imul": BOOL}, "max_depth, opt_imul"),
    ],
)
def test_each_value_finds_its_place(name, parameters, arguments):
    spec, _ = fit(name, **parameters)
    assert f"nir_{name}(shader, {arguments})" in glue.body_of(spec)
    assert not spec.is_as_declared
    assert str(spec.with_defaults()) == str(CATALOGUE[name].with_defaults())


def test_a_lost_argument_is_named():
    assert fit("opt_gcm")[1] == ["this Mesa has no use for 'value_number'"]


@pytest.mark.parametrize(
    ("code", "default"),
    [
        ("if (state->filter && !state->filter(instr))", 0),
        ("assert(filter != NULL); if (!filter(instr))", 1),
    ],
)
def test_a_new_filter_lets_everything_through_by_default(code, default):
    assert fit("opt_licm", code, filter=FILTER)[0].parameters["filter"].default == default


def test_a_call_from_another_build_keeps_what_fits():
    spec, _ = fit("opt_gcm", value_number=BOOL, hoist=BOOL)
    call = spec.with_arguments({"value_number": False, "hoist": frozenset("a"), "other": 3})
    assert call.named_arguments == {"value_number": False, "hoist": False}
