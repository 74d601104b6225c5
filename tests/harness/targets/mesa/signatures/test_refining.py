"""The TOML files that refine passes."""

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.harness.model.pass_spec import PassRequest
from nirfuzz.harness.passes.catalogue import CATALOGUE
from nirfuzz.harness.targets.mesa.signatures.refining import read_refinements, refined
from nirfuzz.ir import NirfuzzError
from nirfuzz.ir.traits import Trait


def apply(tmp_path, text):
    (path := tmp_path / "nirfuzz.toml").write_text(text)
    return refined(CATALOGUE, read_refinements([path]), ["opt_gone"], ["lower_fsat"])


def test_it_narrows_what_is_drawn(tmp_path):
    specs = apply(
        tmp_path,
        """
        [passes.nir_opt_peephole_select]
        rejects = ["halts"]
        accepts = ["registers"]
        stages = ["fragment"]
        compiler_options = ["lower_fsat"]
        arguments = { limit = [3, 9], indirect_load_ok = false }
        [passes.opt_sink.arguments]
        options = ["alu", "nir_move_copies"]
        [passes.opt_move.arguments]
        options = "alu|copies"
        [passes.opt_gone]
        """,
    )

    def drawn(name, argument):
        calls = (PassRequest(specs[name]).call(SeededChoices(seed)) for seed in range(80))
        return {call.named_arguments[argument] for call in calls}

    spec = specs["opt_peephole_select"]
    assert Trait.HALTS in spec.rejects and Trait.REGISTERS not in spec.rejects
    assert spec.suits(["FRAGMENT"]) and not spec.suits(["COMPUTE"])
    assert spec.enabled_by == ("lower_fsat",)
    assert (drawn(spec.name, "limit"), drawn(spec.name, "indirect_load_ok")) == ({3, 9}, {False})
    assert drawn("opt_move", "options") == {frozenset(["alu", "copies"])}
    assert len(drawn("opt_sink", "options")) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[passes", "not TOML"),
        ("[opt_cse]", "opt_cse is out of place"),
        ("passes.opt_cse = 1", "passes.opt_cse must be a table"),
        ("[passes.opt_cs]", "passes.opt_cs is no pass.*opt_cse"),
        ("passes.opt_cse.profil = 'alu'", "passes.opt_cse.profil is not a key.*profile"),
        ("passes.opt_cse.profile = 'aloo'", "passes.opt_cse.profile cannot be 'aloo'"),
        ("passes.opt_cse.rejects = 'calls'", "rejects must be a list of strings"),
        ("passes.opt_cse.rejects = ['cals']", "rejects cannot be 'cals'.*calls"),
        ("passes.opt_cse.after = ['nothing']", "after is wrong: unknown pass"),
        ("passes.opt_cse.after = ['opt_dce']\npasses.opt_dce.after = ['opt_cse']", "for itself"),
        ("passes.opt_gcm.arguments.x = 1", "arguments.x is not an argument; it takes value_n"),
        ("passes.opt_gcm.arguments.value_number = 7", "value_number must be true or false"),
        ("passes.opt_gcm.arguments.value_number = []", "value_number is empty"),
        ("passes.opt_offsets.arguments.limit = {min = 2, max = 1}", "limit must have 0 <= min"),
        ("passes.opt_offsets.arguments.limit = {max = 1}", "limit must be a range"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, text, message):
    with pytest.raises(NirfuzzError, match=rf"nirfuzz\.toml: .*{message}"):
        apply(tmp_path, text)
