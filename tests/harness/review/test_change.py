"""What counts as a checkout's change, and how its lines map to passes."""

import os

import pytest

from checkouts import NIR, commit, git, tiny_checkout, write
from nirfuzz.harness.model.pass_spec import PassSpec
from nirfuzz.harness.review.call_graph import CallGraph
from nirfuzz.harness.review.change import Change, ChangedFile
from nirfuzz.harness.review.changed_code import ChangedCode
from nirfuzz.harness.review.touched import touched_elsewhere
from nirfuzz.harness.targets.mesa.checkout import Checkout
from nirfuzz.harness.targets.mesa.workshop import Workshop
from support import assert_refused, contents, nirfuzz

FILES = {
    f"{NIR}/nir_help.h": """extern "C" {
#define LIMIT 4
struct state {
   unsigned depth;
};
static inline int twice(int x)
{
   return x * 2;
}
}
""",
    f"{NIR}/nir_shared.c": """int shared(int x)
{
   /* A brace } in a comment. */
   return twice(x) + 1;
}
""",
    f"{NIR}/nir_opt_one.c": """static const int table[] = {
   1, 2,
};
static bool visit(int x)
{
#if A
   if (x) {
#else
   if (!x) {
#endif
      puts("}");
      x += table[x];
   }
   return shared(x);
}
bool
nir_opt_one(nir_shader *shader)
{
   return each(shader, visit);
}
""",
    f"{NIR}/nir_opt_two.c": """static bool visit(struct state *s)
{
   return s->depth < LIMIT;
}
bool nir_opt_two(nir_shader *shader)
{
   first();
   second();
   return each(shader, visit);
}
""",
    "docs/nir.rst": "Words.\n",
}
PASSES = {name: PassSpec(name) for name in ("opt_one", "opt_two")}


@pytest.fixture
def tree(tmp_path):
    return tiny_checkout(tmp_path / "mesa", FILES)


def edit(tree, old, new):
    (name,) = (name for name, text in FILES.items() if old in text)
    write(tree, {name: FILES[name].replace(old, new)})


def mapped(tree):
    files = Change(Checkout(tree), None).files
    return ChangedCode(files, CallGraph(tree, tree / "no build", files))


@pytest.mark.parametrize(
    ("old", "new", "reached", "own"),
    [
        ("x += table", "x -= table", {"opt_one"}, {"opt_one"}),
        ("return s->depth <", "return s->depth >", {"opt_two"}, {"opt_two"}),
        ("twice(x) + 1", "twice(x)", {"opt_one"}, set()),
        ("x * 2", "x * 3", {"opt_one"}, set()),
        ("LIMIT 4", "LIMIT 5", {"opt_two"}, set()),
        ("1, 2,", "1, 3,", {"opt_one"}, {"opt_one"}),
        ("unsigned depth", "uint8_t depth", {"opt_two"}, set()),
        ("   second();\n", "   assert(shader);\n   second();\n", {"opt_two"}, {"opt_two"}),
        ("   first();\n", "", {"opt_two"}, {"opt_two"}),
    ],
)
def test_a_line_leads_to_the_passes_that_reach_it(tree, old, new, reached, own):
    edit(tree, old, new)
    code = mapped(tree)
    assert len(code.lines) == 1
    assert set(code.distances(PASSES)) == reached
    assert {name for name, spec in PASSES.items() if code.own_lines(spec)} == own


def test_a_new_file_that_git_does_not_know_counts(tree):
    write(tree, {f"{NIR}/nir_opt_new.c": "bool nir_opt_new(nir_shader *s)\n{\n   return 1;\n}\n"})
    assert [entry.name for entry, _ in mapped(tree).passes_in_changed_files()] == ["nir_opt_new"]


def test_the_base_is_where_the_branch_left_its_upstream(tree):
    git(tree, "checkout", "--quiet", "--track", "-b", "mine", "main")
    commit(tree, {f"{NIR}/nir_mine.c": "int mine;\n"})
    git(tree, "checkout", "--quiet", "main")
    commit(tree, {f"{NIR}/nir_theirs.c": "int theirs;\n"})
    git(tree, "checkout", "--quiet", "mine")
    change = Change(Checkout(tree), None)
    assert [file.path for file in change.files] == [f"{NIR}/nir_mine.c"]
    assert change.base_title.endswith("The start")


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        ({}, "has no change since"),
        ({"docs/nir.rst": "Other words.\n"}, "touches no code of NIR's"),
        (
            {f"{NIR}/nir.h": "/* New. */ int\n  decl_reg;\n".replace("\n  ", "   ")},
            "touches no code",
        ),
        ({f"{NIR}/tests/new_tests.cpp": "nir_shader *s;\n"}, "touches no code of NIR's"),
        ({"src/egl/main.c": "int main;\n"}, "touches no code of NIR's"),
        ({"src/amd/mine.c": "nir_shader *s;\n"}, "does not build, such as src/amd/mine.c"),
    ],
)
def test_a_change_without_nir_is_refused(tree, files, phrase):
    write(tree, files)
    assert_refused(nirfuzz("review", tree), phrase)


def test_what_is_no_checkout_or_revision_is_refused(tree, tmp_path):
    assert_refused(nirfuzz("review", tree, "--base", "nope"), "has no revision 'nope'")
    assert_refused(nirfuzz("review", tree, "--base=--all"), "has no revision '--all'")
    assert_refused(nirfuzz("review", tmp_path / "absent"), "no such folder")
    assert_refused(nirfuzz("review", tmp_path), "is not a Mesa tree")
    (tree / ".git").rename(tmp_path / "elsewhere")
    assert_refused(nirfuzz("review", tree), "is not a git checkout")


def test_reading_a_checkout_writes_nothing(tree):
    edit(tree, "x * 2", "x * 3")
    git(tree, "stash", "--quiet")
    edit(tree, "x * 2", "x * 4")
    # Most git commands would now refresh the index.
    os.utime(tree / "VERSION", (1, 1))
    before = contents(tree)
    assert [file.path for file in Change(Checkout(tree), None).files] == [f"{NIR}/nir_help.h"]
    assert contents(tree) == before


def test_the_workshop_writes_only_what_differs(tree, tmp_path):
    edit(tree, "x * 2", "x * 3")
    write(tree, {f"{NIR}/nir_new.c": "int new;\n"})
    (tree / "docs/nir.rst").unlink()
    change, workshop = Change(Checkout(tree), None), Workshop(tmp_path, lambda *_: None)

    def held():
        return {
            str(p.relative_to(workshop.source)): t for p, t in contents(workshop.source).items()
        }

    workshop.bring_to(change.base)
    base = held()
    os.utime(kept := workshop.source / f"{NIR}/nir_shared.c", (1, 1))
    workshop.bring_to(change.head)
    assert held() == {name: (tree / name).read_bytes() for name in change.head.stamps}
    workshop.bring_to(change.base)
    assert held() == base
    assert kept.stat().st_mtime == 1


def test_a_folder_that_became_a_link_is_not_written_through(tree, tmp_path):
    edit(tree, "x * 2", "x * 3")
    (tree / "docs").rename(outside := tmp_path / "outside")
    (outside / "nir.rst").write_text("Other words.\n")
    (tree / "docs").symlink_to(outside)
    change, workshop = Change(Checkout(tree), None), Workshop(tmp_path / "shop", lambda *_: None)
    workshop.source.parent.mkdir()
    before = (outside / "nir.rst").stat().st_mtime_ns, contents(outside)
    for revision in (change.base, change.head, change.base):
        workshop.bring_to(revision)
    assert ((outside / "nir.rst").stat().st_mtime_ns, contents(outside)) == before


def test_a_shallow_clone_that_lacks_the_fork_is_refused(tree, tmp_path):
    git(tree, "checkout", "--quiet", "-b", "mine")
    commit(tree, {f"{NIR}/nir_mine.c": "int mine;\n"})
    git(tmp_path, "clone", "--quiet", "--depth=1", "--no-single-branch", tree.as_uri(), "shallow")
    assert_refused(nirfuzz("review", tmp_path / "shallow", "--base", "origin/main"), "shallow")


def test_a_users_own_folders_are_not_replaced(tree, tmp_path):
    edit(tree, "x * 2", "x * 3")
    write(tmp_path, {"out/report/mine.txt": "Mine.\n"})
    assert_refused(nirfuzz("review", tree, "--out", tmp_path / "out"), "is no review's")


@pytest.mark.parametrize(
    ("head", "is_missed"), [("bool fix(nir_shader *s)", True), ("int size(nir_def *d)", False)]
)
def test_a_drivers_pass_is_known_by_its_code(head, is_missed):
    file = ChangedFile("src/amd/fix.c", *(f"{head}\n{{\n return {n};\n}}\n" for n in (0, 1)))
    assert [bool(touched.gap) for touched in touched_elsewhere([file])] == [is_missed]
