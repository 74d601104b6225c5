"""The declarations of passes fit the records, contracts and C helpers that they name."""

import pytest

from nirfuzz.generators.profiles import PROFILES
from nirfuzz.harness.check.contracts import contracts_of
from nirfuzz.harness.model.c_call import (
    AddressOf,
    Arg,
    Helper,
    InTurn,
    When,
    call,
    options,
    parts_of,
)
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.passes.declaring import CONTENT_HASH, HELPERS, declare
from nirfuzz.harness.passes.driver_loops import DRIVER_LOOP
from nirfuzz.harness.targets.mesa import glue
from nirfuzz.ir import NirfuzzError


def parts(spec, *kinds):
    return {p.name for form in spec.calls for p in parts_of(form) if isinstance(p, kinds)}


def test_each_parameter_reaches_the_call_and_nothing_else_does():
    for spec in CATALOGUE.values():
        assert parts(spec, Arg, AddressOf) == set(spec.parameters), spec.name
        assert spec.profile in PROFILES and contracts_of(spec)
        assert set(spec.cleans_up_after) <= set(CATALOGUE)


def test_each_helper_has_a_header_and_a_use():
    used = {name for spec in CATALOGUE.values() for name in parts(spec, Helper)}
    assert used | {CONTENT_HASH.name, "split_blocks_of_varyings", "claims"} == {
        path.stem for path in HELPERS.glob("*.h")
    }


def test_the_main_loop_has_only_passes_that_must_settle():
    assert [name for name in DRIVER_LOOP if not CATALOGUE[name].is_repeated] == []


def test_a_misspelt_contract_is_refused():
    with pytest.raises(NirfuzzError, match=r"unknown contract 'zeroeing'.*zeroing"):
        contracts_of(declare("mine", "default", contracts={"zeroeing": {}}))


def test_a_call_is_written_as_c():
    first = call("nir_a", options("opts", on=True, hook=When(Arg("n"), Helper("h"), None)))
    assert glue.body(InTurn(first, call("nir_b", AddressOf("n"))), ["n"]) == (
        "uint32_t n = args[0]; return PROGRESS_OF((nir_a(shader, &(opts){ .on = true, "
        ".hook = (n ? h : NULL) }) ? (nir_b(shader, &n), true) : nir_b(shader, &n)));"
    )


@pytest.mark.parametrize(
    ("contracts", "cause"), [({"settling": {}}, "other facts"), ({"zeroing": {}}, "at_the_end")]
)
def test_a_contract_that_would_go_unchecked_is_refused(contracts, cause):
    with pytest.raises(NirfuzzError, match=cause):
        contracts_of(declare("mine", "default", contracts=contracts))
