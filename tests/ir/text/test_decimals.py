"""Initialisers that a dump prints as rounded decimals."""

import pytest

from nirfuzz.ir.text.decimals import Decimal
from pasting import judged, verdict_of
from support import shader_text

THIRD, TWO_THIRDS = 0x3EAAAAAB, 0x3F2AAAAB
LOAD = "32 %1 = deref_var &v (shader_temp float)\n32 %2 = @load_deref (%1)\n"
TRIPLED = "32 %3 = fmul %2, #0x40400000\nout 0 %3"


def with_decimal(text, rest="out 0 %2"):
    return shader_text(LOAD + rest, f"decl_var  INTERP_MODE_NONE none float v = {{ {text} }}")


def storing(word):
    return shader_text(f"out 0 #{word:#x}")


@pytest.mark.parametrize("is_reversed", [False, True], ids=["in the source", "in the result"])
@pytest.mark.parametrize(
    ("text", "rest", "word", "verdict"),
    [
        ("0.333333", "out 0 %2", THIRD, "ok"),
        ("0.333333", "out 0 %2", THIRD + 8, "miscompile"),
        ("0.333333", "out 0 %2", THIRD | 1 << 31, "miscompile"),
        ("0.000000", "out 0 %2", 0x322BCC77, "ok"),
        ("0.000000", "out 0 %2", 0x358637BD, "miscompile"),
        ("0.333333", "32 %3 = fadd %2, %2\nout 0 %3", TWO_THIRDS, "ok"),
        ("0.333333", TRIPLED, 0x3F800000, "ok"),
        ("0.333333", TRIPLED, 0x3F800400, "miscompile"),
        ("100.000008", "out 0 %2", 0x42C80001, "ok"),
        ("100.000008", "out 0 %2", 0x42C80000, "miscompile"),
        ("-inf", "out 0 %2", 0xFF800000, "ok"),
        ("nan", "out 0 %2", 0x7FC00123, "ok"),
    ],
)
def test_a_decimal_stands_for_all_that_print_so(text, rest, word, verdict, is_reversed, tmp_path):
    pair = [with_decimal(text, rest), storing(word)][:: -1 if is_reversed else 1]
    assert verdict_of(tmp_path, *pair) == verdict


@pytest.mark.parametrize("mark", ["", "  // exact, preserve:sz,inf,nan"])
@pytest.mark.parametrize("options", [(), ("--pass", "lower_variable_initializers")])
@pytest.mark.parametrize(("word", "verdict"), [(THIRD, "ok"), (THIRD + 0x400, "miscompile")])
def test_a_decimal_is_followed_through_arithmetic(mark, options, word, verdict, tmp_path):
    scaled = "32 %3 = in 0\n32 %4 = fmul %3, {}" + mark + "\nout 0 %4"
    pair = with_decimal("0.333333", scaled.format("%2")), shader_text(scaled.format(f"#{word}"))
    assert verdict_of(tmp_path, *pair, *options) == verdict
    assert verdict_of(tmp_path, *pair[::-1], *options) == verdict


def test_two_decimals_are_compared(tmp_path):
    assert verdict_of(tmp_path, with_decimal("0.100000"), with_decimal("0.100000")) == "ok"
    assert verdict_of(tmp_path, with_decimal("0.100000"), with_decimal("0.100002")) == "miscompile"


def test_a_difference_that_the_rounding_leaves_open_is_not_accepted(tmp_path):
    floor = with_decimal("1.000000", "32 %3 = f2u32 %2\nout 0 %3\nout 1 #1")
    after = shader_text("out 0 #7\nout 1 #1")
    assert verdict_of(tmp_path, floor, after) in ("suspect", "miscompile")


def test_a_proof_needs_the_exact_bits(tmp_path):
    result = judged(tmp_path, with_decimal("0.333333"), storing(THIRD), command="prove")
    assert result.out.startswith("unknown") and "0.333333 in 'v' as 0x3eaaaaab" in result.out
    exact = with_decimal("64.000000"), storing(0x42800000)
    assert verdict_of(tmp_path, *exact, command="prove") == "proved"


@pytest.mark.parametrize(
    ("text", "bits", "is_exact"),
    [("0.333252", 16, True), ("0.500000", 32, False), ("16.000000", 64, False), ("inf", 32, True)],
)
def test_some_decimals_leave_no_doubt(text, bits, is_exact):
    assert Decimal(text, bits).is_exact == is_exact
