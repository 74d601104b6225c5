"""`bisect`, on tiny checkouts whose commits are built as Python targets."""

from contextlib import contextmanager

import pytest

from checkouts import NIR, commit, git, tiny_checkout
from faulty_modules import HARMLESS, ONE_BUG, module
from nirfuzz.harness.targets.registry import open_target
from nirfuzz.ir import NirfuzzError
from support import assert_refused, contents, nirfuzz, shader_text

PASS = f"{NIR}/tidy.c"
CODE = {"g": HARMLESS, "b": ONE_BUG, "c": "1 // 0"}


class History:
    """A letter a commit: good, bad, crashing, no pass, x for no build, and d for documentation."""

    def __init__(self, folder):
        self.folder, self.root = folder, tiny_checkout(folder / "mesa")
        self.commits, self.built = [], []
        body = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = umin %1, %2\nout 0 %3"
        (folder / "case.nir").write_text(shader_text(body))

    def add(self, letters):
        for letter in letters:
            path = "docs/index.rst" if letter == "d" else PASS
            commit(self.root, {path: f"{letter} {len(self.commits)}"}, f"No. {len(self.commits)}")
            self.commits.append(git(self.root, "rev-parse", "HEAD").strip())

    def build(self, revision):
        self.built.append(self.commits.index(revision))
        letter = git(self.root, "show", f"{revision}:{PASS}")[0]
        if letter == "x":
            raise NirfuzzError("compiling Mesa failed")
        passes = {"other": "False"} if letter == "n" else {"tidy": CODE[letter]}
        return open_target(str(module(self.folder / f"at_{revision}.py", **passes)))

    def bisect(self, good, bad, *options):
        ends = ["--good", self.commits[good], "--bad", self.commits[bad]]
        case = [self.folder / "case.nir", "--pass", "tidy"]
        return nirfuzz("bisect", *case, "--tree", self.root, *ends, *options)


@pytest.fixture
def history(tmp_path, monkeypatch):
    made = History(tmp_path)
    building = contextmanager(lambda *_: (yield made.build))
    monkeypatch.setattr("nirfuzz.harness.cli.bisecting.building", building)
    return made


@pytest.mark.slow
@pytest.mark.parametrize(
    ("letters", "candidates"),
    [
        ("gb", [1]),
        ("gdgdbdd", [4]),
        ("gxxxxgbxb", [6]),
        ("ggxdxbb", [2, 4, 5]),
        ("gccgbb", [4]),
        ("gcb", [1, 2]),
        ("nnnbb", [3]),
    ],
)
def test_it_names_the_first_bad_commit_or_all_that_may_be(history, letters, candidates):
    history.add(letters)
    result = history.bisect(0, -1, "--json")
    assert result.json["candidates"] == [history.commits[n] for n in candidates]
    assert (result.code, result.json["finds"]) == (3 if candidates[1:] else 0, "defect")
    assert all(letters[n] != "d" for n in history.built[2:])
    assert len(set(history.built)) == len(history.built)


def test_it_halves_the_range_and_leaves_the_checkout_alone(history):
    history.add("g" * 11 + "b" * 6)
    (history.root / PASS).write_text("an edit")
    before = contents(history.root)
    result = history.bisect(0, -1)
    assert result.out.splitlines()[-1].endswith("No. 11") and "first bad commit" in result.out
    assert (len(history.built), contents(history.root)) == (2 + 4, before)


def test_a_later_good_revision_finds_the_fix(history):
    history.add("bbbgg")
    found = history.bisect(-1, 0, "--json").json
    assert (found["finds"], found["commit"]) == ("fix", history.commits[3])


@pytest.mark.parametrize(("letters", "finds", "place"), [("gggb", "defect", 3), ("bbbb", "fix", 4)])
def test_revisions_of_two_branches(history, letters, finds, place):
    history.add(letters)
    git(history.root, "checkout", "--quiet", "-b", "stable", history.commits[1])
    history.add("gg")
    found = history.bisect(5, 3, "--json").json
    assert (found["finds"], found["commit"]) == (finds, history.commits[place])


def test_bad_input(history):
    history.add("ggbbx")
    assert_refused(history.bisect(0, 1), "does not fail at --bad", "No. 1")
    assert_refused(history.bisect(2, 3), "fails at --good", "miscompile")
    assert_refused(history.bisect(0, 4), "does not build")
    assert_refused(history.bisect(2, 2), "are both")
    history.commits.append("nonesuch")
    assert_refused(history.bisect(0, -1), "no revision 'nonesuch'")
