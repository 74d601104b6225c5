"""Finding and reading files of rules, however their scripts are written."""

from pathlib import Path

import pytest

from nirfuzz.generators.rules.changes import changed_rules, rules_using
from nirfuzz.harness.targets.mesa import rule_loader
from nirfuzz.harness.targets.mesa.rule_loader import load_rule_file, load_rules, rule_files

RULES = "rules = [(('iadd', 'a', 0), 'a')]\n"
MAKE = "nir_algebraic.AlgebraicPass('my_pass', rules).render()"


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path / "home"))
    (nir := tmp_path / "tree/src/compiler/nir").mkdir(parents=True)
    (nir / "nir_algebraic.py").write_text("sizes = [8, 16]\nclass AlgebraicPass(object): pass\n")
    (nir / "nir_opcodes.py").write_text("name = 'iadd'\n")
    (tmp_path / "tree/src/gpu").mkdir()
    return tmp_path / "tree"


def written(tree, text):
    (path := tree / "src/gpu/rules.py").write_text("import nir_algebraic\n" + text)
    return path


@pytest.mark.parametrize(
    "ending",
    [
        f"import sys\nsys.path.insert(0, sys.argv[1])\nopen(sys.argv[2], 'w').write({MAKE})",
        f"import sys\ndef main():\n  print({MAKE})\nif __name__ == '__main__': sys.exit(main())",
        f"import pathlib, nir_opcodes\npathlib.Path(__file__).with_suffix('.c').write_text({MAKE})",
        "nir_algebraic.AlgebraicPass(transforms=iter(rules), pass_name='my_pass').render_tests()",
        "import argparse, os\np = argparse.ArgumentParser()\n"
        "p.add_argument('-p', '--import-path', required=True)\n"
        "p.add_argument('--gen', type=int, choices=[9, 12], required=True)\n"
        "p.add_mutually_exclusive_group(required=True).add_argument('--c', action='store_true')\n"
        "p.add_argument('outputs', type=argparse.FileType('w'), nargs=2)\nargs = p.parse_args()\n"
        f"assert 'nir_opcodes.py' in os.listdir(args.import_path)\nargs.outputs[1].write({MAKE})",
    ],
    ids=["argv", "main", "beside", "keywords", "argparse"],
)
def test_a_script_loads_by_any_convention_and_leaves_nothing(tree, ending):
    path = written(tree, RULES + ending)
    before = set(tree.rglob("*"))
    file = load_rule_file(path)
    assert [(r.pass_name, r.place) for r in file.rules] == [("my_pass", "src/gpu/rules.py:2")]
    assert any("9 for its argument 'gen'" in note for note in file.notes) == ("gen" in ending)
    assert set(tree.rglob("*")) == before
    assert rule_files(tree) == [Path("src/gpu/rules.py")]


def test_what_follows_the_two_sides_goes_by_its_kind(tree):
    path = written(
        tree,
        "from nir_algebraic import TestStatus\nwhen = nir_algebraic.TransformCondExpr\n"
        "def twice(op): return [tuple([(op, 'a', 'a'), 'a'])] * 2\n"
        "rules = [(('ior', 'a', '#b(uint)'), 'a', when('b  == 0'), TestStatus.XFAIL, 'options->x'),\n"
        "         (('ior', 'a', 0), 'a', nir_algebraic.OnlyOnTuesdays()),\n"
        "         *twice('iand')]\n"
        f"rules += [((f'ior@{{n}}', 'a', 0), 'a') for n in nir_algebraic.sizes]\n{MAKE}",
    )
    assert [(r.line, r.condition, r.guard, r.is_known) for r in load_rules(path)] == [
        (5, "options->x", "b == 0", True),
        (6, "true", "OnlyOnTuesdays()", False),
        *[(7, "true", "", False)] * 2,
        *[(8, "true", "", False)] * 2,
    ]


def test_a_script_runs_again_only_if_something_that_it_reads_has_changed(tree, monkeypatch):
    path = written(tree, f"from nir_opcodes import name\nrules = [((name, 'a', 0), 'a')]\n{MAKE}")
    first = load_rule_file(path)
    opcodes = tree / "src/compiler/nir/nir_opcodes.py"
    assert first.inputs == [opcodes]
    with monkeypatch.context() as patch:
        patch.delattr(rule_loader, "_execute")
        assert not changed_rules(first.rules, load_rules(path))
    opcodes.write_text("name = 'imul'\n")
    assert [rule.search[0] for rule in load_rules(path)] == ["imul"]


def test_rules_are_compared_by_value(tree):
    def loaded(*rules):
        return load_rules(written(tree, f"rules = {list(rules)}\n{MAKE}"))

    zero, shift = (("fadd", "a", 0.0), "a"), (("imul", "a", "#b(uint,is_odd)"), ("u2u", "a"))
    old = loaded(zero, shift)
    new = loaded(shift, (("fadd", "a", -0.0), "a"), zero, (*zero, "options->x"))
    assert changed_rules(old, new) == [new[1], new[3]]
    assert rules_using(new, opcodes={"u2u16"}) == rules_using(new, predicates={"is_odd"}) == new[:1]
    assert not rules_using(new, {"a", "add"}, {"odd"})


@pytest.mark.slow
def test_each_of_a_real_trees_files_loads(new_mesa):
    source = new_mesa.origin.source
    rules = [rule for path in rule_files(source) for rule in load_rules(source / path)]
    assert len({rule.file for rule in rules}) > 20
    assert all(rule.line for rule in rules)
