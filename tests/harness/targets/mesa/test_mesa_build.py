"""Building from a user's tree, with passes of their own that misbehave on purpose."""

import shutil
import tarfile
from pathlib import Path

import pytest

from checkouts import NIR
from nirfuzz.harness.support.home import home
from support import DUMPS, assert_refused, nirfuzz

SAMPLE = DUMPS / "right/peeled-if/before.nir"
FAULTS = Path(__file__).parent / "faulty_passes.c"
CSE = "bool nir_opt_cse("

NEW_PASS = """
static bool
replace_add(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->op != nir_op_iadd)
      return false;
   alu->op = nir_op_iadd /* edit here */;
   return true;
}

bool
nir_opt_mine(nir_shader *shader)
{
   return nir_shader_alu_pass(shader, replace_add, nir_metadata_none, NULL);
}
"""


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def files_in(tree):
    return {path: path.stat().st_mtime_ns for path in tree.rglob("*") if path.is_file()}


def users_tree(release, tree):
    """It is kept with the builds, and only a file that an earlier run left otherwise is written."""
    if not (tree / ".whole").exists():
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(release, tree, symlinks=True)
        (tree / ".whole").touch()
    licm = "nir_opt_licm(nir_shader *shader)", "nir_opt_licm(nir_shader *shader, int new)"
    mine = "bool nir_opt_mine(nir_shader *shader);\nbool nir_opt_missing(nir_shader *shader);\n"
    edits = {
        "nir.h": lambda text: text.replace(*licm).replace(CSE, mine + CSE),
        "nir_opt_licm.c": lambda text: text.replace(*licm),
        "nir_opt_cse.c": lambda text: text + '#include "nir_builder.h"\n' + NEW_PASS,
    }
    for name, edited in edits.items():
        path, text = tree / NIR / name, edited((release / NIR / name).read_text())
        if path.read_text() != text:
            path.write_text(text)
    return tree


@pytest.mark.long
def test_a_users_tree(old_mesa, tmp_path, monkeypatch):
    tree = users_tree(Path(old_mesa.manifest.source), home() / "my mesa")
    source = tree / NIR / "nir_opt_cse.c"
    monkeypatch.setenv("NIRFUZZ_HOME", str(own_home := home() / "a-users-home"))
    untouched = files_in(tree)

    def build():
        return nirfuzz("mesa", "build", tree, "--name", "mine", "--extra-pass", FAULTS)

    def check(passes):
        return nirfuzz("check", SAMPLE, "--pass", passes, "--target", "mine", "--json").json

    assert build().code == 0
    assert files_in(tree) == untouched
    unavailable = nirfuzz("passes", "--target", "mine", "--json").json["unavailable"]
    assert "do not define it" in unavailable["opt_missing"]
    assert check("opt_licm(new=2)")["verdict"] == "ok"
    assert check("opt_mine")["verdict"] == "ok"

    for name, verdict, message in (
        ("aborts", "crash", "Assertion `shader == NULL' failed"),
        ("segfaults", "crash", "killed by SIGSEGV\nin segfaults"),
        ("exits", "crash", "exited with status 0: giving up"),
        ("spins", "hang", "did not return"),
        ("breaks_a_size", "invalid", "validation failed"),
        ("hides_progress", "contract", "reported no progress"),
        ("forgets_metadata", "contract", "metadata"),
        ("chatters", "ok", ""),
    ):
        result = check(f"opt_cse,{name}")
        assert (result["verdict"], result["pass"]) == (verdict, name)
        assert message in result["message"]

    campaign = nirfuzz(
        "fuzz",
        "--target",
        "mine",
        "--pass",
        "aborts,opt_cse",
        "--cases",
        20,
        "--out",
        tmp_path / "out",
        "--json",
    ).json
    assert [(found["pass"], found["count"] > 10) for found in campaign["findings"]] == [
        ("aborts", True)
    ]
    assert campaign["passes"]["opt_cse"]["changed"] > 5

    objects = own_home / "targets/mine/build"
    before = {path: time for path, time in files_in(objects).items() if path.suffix == ".o"}
    edit(source, "nir_op_iadd /* edit here */", "nir_op_ixor /* edit here */")
    assert build().code == 0
    assert [path.name for path in before if path.stat().st_mtime_ns != before[path]] == [
        "nir_opt_cse.c.o"
    ]
    # The sample's loop counter no longer reaches its limit.
    assert check("opt_mine")["verdict"] == "hang"

    edit(source, "/* edit here */", "oops")
    broken = build()
    assert broken.code == 2
    assert "nir_opt_cse.c" in broken.err.splitlines()[-1]
    assert check("opt_cse")["verdict"] == "ok"


@pytest.mark.parametrize("is_tarball", [True, False])
def test_an_archive_that_is_not_mesa(tmp_path, monkeypatch, is_tarball):
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path / "home"))
    path = tmp_path / "mesa.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        archive.add(DUMPS, "mesa")
    if not is_tarball:
        path.write_bytes(path.read_bytes()[:300])
    result = nirfuzz("mesa", "build", path, "--name", "x")
    assert result.code == 2
    assert ("is not a Mesa tree" if is_tarball else "is not a whole tarball") in result.err
    assert_refused(nirfuzz("passes", "--target", "x"), "unknown target 'x'")


def test_an_archive_stays_in_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path / "home"))
    with tarfile.open(path := tmp_path / "mesa.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("mesa/../../stray"))
    result = nirfuzz("mesa", "build", path, "--name", "x")
    assert (result.code, "lies outside" in result.err) == (2, True)
    assert not list(tmp_path.rglob("stray"))
