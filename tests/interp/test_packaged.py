"""Finding the programs of packages."""

import pytest

from nirfuzz.interp.packaged import packaged_program
from nirfuzz.ir import NirfuzzError


@pytest.mark.parametrize("place", ["lib/site/bin", "bin"])
def test_a_program_is_found_with_or_without_pips_target_option(tmp_path, monkeypatch, place):
    (info := tmp_path / "lib/site/a_tool-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: a-tool\n")
    (info / "RECORD").write_text("../../bin/tool,,\n")
    monkeypatch.syspath_prepend(info.parent)
    with pytest.raises(NirfuzzError, match="lacks its tool program"):
        packaged_program("a-tool", "tool")
    (tmp_path / place).mkdir()
    (program := tmp_path / place / "tool").touch()
    assert packaged_program("a-tool", "tool") == program
