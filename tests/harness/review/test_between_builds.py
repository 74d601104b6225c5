"""`fuzz --baseline` aims at what the two builds' trees differ in."""

from dataclasses import replace
from types import SimpleNamespace

from nirfuzz.harness.campaign.differences import Differences
from nirfuzz.harness.campaign.settings import Settings
from nirfuzz.harness.campaign.trials import Trials
from nirfuzz.harness.review.between_builds import differences_between
from nirfuzz.ir import Alu

FAR = "static bool\nfar(nir_op op)\n{\n   return op == nir_op_fsin;\n}\n"
GUARDED = """static bool
can_move(nir_instr *instr)
{
   if (op_of(instr) == nir_op_urol && options->has_bfi)
      return count_of(instr) < 24;
   return true;
}
"""


def build(folder, code, rules=()):
    (nir := folder / "src/compiler/nir").mkdir(parents=True)
    (nir / "nir_opt_mine.c").write_text(FAR + code)
    origin = SimpleNamespace(source=folder)
    return SimpleNamespace(origin=origin, driver=None, rule_keys=rules, opcodes={}, intrinsics={})


def test_a_guard_that_is_gone_gives_its_words(tmp_path):
    unguarded = "static bool\ncan_move(nir_instr *instr)\n{\n   return true;\n}\n"
    target = build(tmp_path / "new", unguarded, ["old", "new"])
    found = differences_between(target, build(tmp_path / "old", GUARDED, ["old", "dropped"]))
    assert found == Differences(("new",), (), ("urol",), (24,), ("has_bfi",))
    assert Differences.read(found.text()) == found


def test_a_comment_is_no_difference_and_a_discard_asks_for_graphics(tmp_path):
    baseline = build(tmp_path / "old", GUARDED)
    remarked = "/* Of nir_op_fcos. */\n" + GUARDED.replace("true;", "true; // Mostly.")
    assert not differences_between(build(tmp_path / "same", remarked), baseline).text()
    demoting = GUARDED.replace("true", "kind_of(instr) != nir_intrinsic_demote")
    assert differences_between(build(tmp_path / "new", demoting), baseline).is_about_stages


def test_about_half_of_the_shaders_are_made_of_those_words(new_mesa):
    def shaders_with_it(settings):
        trials = Trials(new_mesa, settings)
        shaders = (trials.numbered(number).shader for number in range(30))
        return sum(any(alu.op.name == "urol" for alu in each.every(Alu)) for each in shaders)

    plain = Settings(new_mesa.name, "opt_sink", size=40)
    aimed = replace(plain, differences=Differences(opcodes=("urol",)).text())
    assert shaders_with_it(plain) < 4 < 8 < shaders_with_it(aimed) < 24
