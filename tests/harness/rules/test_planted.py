"""Wrong inexact rules, which Mesa's own generator turns into a pass."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from nirfuzz.harness.support.home import home
from nirfuzz.harness.targets.mesa.home import target_folder
from support import nirfuzz

a, b, c = "abc"
WRONG = [
    (("~fadd@32", ("fmul", a, b), ("fmul", a, c)), ("fmul", b, ("fadd", a, c))),
    (("flrp@32", a, b, c), ("ffma", ("fsub", a, b), c, b), "options->lower_flrp32"),
    (("~fmul@32", a, 0.375), ("fmul", a, 0.376)),
    (("~fsqrt@32", ("fmul", a, a)), a),
    (("fsin@32", a), ("fcos", a)),
    (("~flt", ("fadd@32", a, b), a), ("flt", 0.0, b)),
]
RIGHT = [
    (("~fsub@32", ("fadd", a, b), b), a),
    (("fpow@32", a, b), ("fexp2", ("fmul", ("flog2", a), b))),
]
SCRIPT = f"""import nir_algebraic
print(nir_algebraic.AlgebraicPass("nir_opt_planted", {WRONG + RIGHT}).render())
"""


@pytest.mark.slow
def test_each_is_confirmed_as_a_miscompile(new_mesa, tmp_path, monkeypatch):
    built, downloads = target_folder(new_mesa.name), home() / "downloads"
    (script := tmp_path / "tree/src/compiler/nir/nir_opt_algebraic.py").parent.mkdir(parents=True)
    script.write_text(SCRIPT)
    generators = {"PYTHONPATH": str(Path(new_mesa.manifest.source) / "src/compiler/nir")}
    code = subprocess.check_output([sys.executable, "-B", script], env=generators)
    (tmp_path / "planted.c").write_bytes(code)

    # Mesa's libraries are built already.
    monkeypatch.setenv("NIRFUZZ_HOME", str(tmp_path))
    (tmp_path / "downloads").symlink_to(downloads)
    (folder := target_folder("mine")).mkdir(parents=True)
    for name in ("src", "build"):
        (folder / name).symlink_to((built / name).resolve())
    options = ("--debian", "newest", "--name", "mine", "--extra-pass", tmp_path / "planted.c")
    assert (build := nirfuzz("mesa", "build", *options)).code == 0, build.err
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"source": str(tmp_path / "tree")}))

    result = nirfuzz("rules", "--target", "mine", "--timeout", 60, "--jobs", 1, "--json").json
    found = [(rule["verdict"], rule["confirmed"], rule["basis"]) for rule in result["rules"]]
    assert found == [
        *[("miscompile", True, None)] * len(WRONG),
        ("proved", False, "reals"),
        ("ok", False, "samples"),
    ]
    assert (result["decided"], result["bases"]) == (len(WRONG) + 1, {"reals": 1, "samples": 1})
