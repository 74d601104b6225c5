"""The C of a rule's `when(...)`, against the C compiler."""

import random
import subprocess

import pytest

from nirfuzz.generators.rules.guards import Matched, read_guard
from nirfuzz.generators.rules.samples import is_true
from nirfuzz.interp.terms import const

GUARDS = (
    "u < x->bit_size - 40",
    "s < x->bit_size - 40",
    "s < u",
    "s < 0x80000000 && s > -2147483648",
    "(int)u < 0u || (int8_t)u < 0",
    "(uint8_t)u - 128 > 0",
    "s % 3 == -1 || s / -7 > 2",
    "u % 8 == 0 && (int64_t)(u * 8 - s) >= 0",
    "s >> 60 == -1 && ~u >> 60 != 3",
    "(uint32_t)u >= UINT32_MAX << (s & 31)",
    "u != 0 && ffsll(u) > ffs(s)",
    "(s & 1 ? -1 : 1u) > 5",
    "!(u & (u - 1)) ^ (s > INT16_MIN)",
    "s >= INT32_MIN && s <= INT32_MAX",
    "llabs(s) < 010 + u_def->bit_size",
    "f > 0.1f || f <= -1",
    "fabs(f) >= 0.5 && !isinf(f) && f != s",
    "f",
)
FLOATS = {
    0: "0.0",
    0x3DCCCCCD: "0.1f",
    0xBF800000: "-1.0",
    0x7F800000: "INFINITY",
    0x7FC00000: "NAN",
}


def variables(u=0, s=0, f=0):
    return {
        "u": Matched(64, "uint", const(u, 64)),
        "s": Matched(32, "int", const(s, 32)),
        "f": Matched(32, "float", const(f, 32)),
        "x": Matched(16, "", const(0, 16)),
    }


def test_a_guard_means_what_it_does_in_c(tmp_path):
    draw = random.Random(1)
    edges = (0, 1, -1, 8, -8, -29, 64, 200, 2**31 - 1, -(2**31))
    points = [(draw.choice(edges), draw.choice(edges), draw.choice([*FLOATS])) for _ in range(20)]
    (tmp_path / "guards.c").write_text(
        "".join(
            f"#include <{name}.h>\n" for name in ("math", "stdint", "stdio", "stdlib", "string")
        )
        + "struct { uint8_t bit_size; } x[] = {{16}}, u_def[] = {{64}};\n"
        + "void at(uint64_t u, int64_t s, double f) {"
        + "".join(f'printf("%d", !!({guard}));' for guard in GUARDS)
        + "}\nint main(void) {"
        + "".join(f"at({u}ll, {s}ll, {FLOATS[f]});" for u, s, f in points)
        + "}"
    )
    subprocess.run(["cc", "-w", "guards.c", "-o", "guards"], cwd=tmp_path, check=True)
    expected = iter(subprocess.check_output([tmp_path / "guards"], text=True))
    for point in points:
        for guard in GUARDS:
            holds, is_whole = read_guard(guard, variables(*point), 0)
            assert (is_true(holds), is_whole) == (next(expected) == "1", True), (guard, point)


@pytest.mark.parametrize(
    ("guard", "holds"),
    [
        ("u == 1 && is_lucky(x)", False),
        ("u == 0 && x->divergent", True),
        ("u == 1 || is_lucky(x)", True),
        ("!is_lucky(x)", True),
        ("x == 0", True),
        ("u ==", True),
        ("0); int y = (0", True),
    ],
)
def test_a_part_that_cannot_be_read_is_never_assumed(guard, holds):
    term, is_whole = read_guard(guard, variables(), 0)
    assert (is_true(term), is_whole) == (holds, False)
