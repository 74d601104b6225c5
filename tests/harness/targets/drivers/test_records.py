"""What is said of drivers before any is built."""

import pytest

from nirfuzz.harness.targets.drivers.records import pass_in
from nirfuzz.harness.targets.drivers.roster import read_drivers
from support import assert_refused, nirfuzz

MINE = """[mine]
api = "vulkan"
meson = { vulkan-drivers = "nouveau" }
library = "vulkan_nouveau"
"""


def test_a_user_adds_a_driver_with_one_record(tmp_path):
    (path := tmp_path / "mine.toml").write_text(MINE)
    drivers = read_drivers(f"RADV, {path}")
    assert [(d.name, d.library) for d in drivers] == [
        ("radv", "vulkan_radeon"),
        ("mine", "vulkan_nouveau"),
    ]


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (MINE.replace("library", "libary"), "unknown key 'libary'"),
        (MINE.replace('"vulkan"', '"metal"'), "'api' must be"),
        (MINE + "lacks = 3", "a list of strings"),
        (MINE + 'needs = ["no-such-module"]', "apt-get install"),
        (MINE.replace("[mine]", '["../up"]'), "small letters"),
    ],
)
def test_a_record_that_cannot_be_built_gets_one_message(tmp_path, text, phrase):
    (path := tmp_path / "mine.toml").write_text(text)
    assert_refused(nirfuzz("mesa", "build", "--debian", "26.1", "--drivers", path), phrase)


def test_a_driver_needs_its_name_and_a_mesa():
    assert_refused(nirfuzz("mesa", "build", "--debian", "26.1", "--drivers", "radvv"), "'radv'")
    assert_refused(nirfuzz("fuzz", "--driver", "radv"), "builtin has no drivers")


@pytest.mark.parametrize(
    ("when", "name"),
    [("nir_opt_dce", "opt_dce"), ("ac_nir_cull", "ac_nir_cull"), ("key->lower", "lower")],
)
def test_a_step_is_named_by_what_the_driver_calls(when, name):
    assert pass_in(f"after {when} in ../src/src/a/b.c:12") == (name, "src/a/b.c:12")
