import gzip

import pytest

from nirfuzz.harness.logs.reading import LogFile
from nirfuzz.ir.limits import MAX_LINE_LENGTH


@pytest.fixture
def lines_of(tmp_path):
    def read(data):
        (path := tmp_path / "print.log").write_bytes(data)
        with LogFile(path) as file:
            return list(file.lines())

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_bom_names_the_encoding(lines_of, encoding, pack):
    lines = [f"{n} \u010a\U0001f600" for n in range(9000)]
    assert lines_of(pack(("\ufeff" + "\n".join(lines)).encode(encoding))) == lines


def test_a_stray_byte_costs_one_character(lines_of):
    assert lines_of(b"caf\xe9\n\nnir_opt_if\n") == ["caf\ufffd", "", "nir_opt_if"]


def test_a_long_line_is_cut_just_past_the_limit(lines_of):
    lines = lines_of(b"a\n" + b"x" * 3 * MAX_LINE_LENGTH + b"\nb\n")
    assert list(map(len, lines)) == [1, MAX_LINE_LENGTH + 1, 1]
