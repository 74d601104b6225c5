"""Pairs at the edges of what `ok` and `proved` say, through the commands."""

import pytest

from support import nirfuzz, shader_text

RARELY = "32 %1 = in 0; 32 %2 = imul %1, #0x9e3779b1; 1 %3 = ieq %2, #0x12345677"
GUARDED = "if %3 {{; block b1:; {}; }} else {{; block b2:; }}; block b3:"
GLOBAL = "64 %4 = u2u64 #64; 32 %5 = @load_global (%4) (access={}, align_mul=4)"
STORE = "@store_ssbo (%1, #2, #0) (wrmask=x, access={}, align_mul=4)"
POLL = "32 %1 = @load_ssbo (#2, #0) (access=coherent|atomic, align_mul=4); 1 %2 = ine %1, #0"
UNTIL = "if %2 { ; block b2:; break; } else {; block b3:; }; block b4:; }; block b5:; out 0 %1"
EXCHANGE = (
    "32 %1 = @load_local_invocation_index; 32 %2 = ishl %1, #2; 32 %3 = ixor %2, #4; "
    "@store_shared (%1, %2) (wrmask=x, align_mul=4); "
    "@barrier (execution_scope={0}, memory_scope={0}, mem_semantics=ACQ|REL, mem_modes=shared); "
    "32 %4 = @load_shared (%3) (align_mul=4); @store_ssbo (%4, #1, %2) (wrmask=x, align_mul=4)"
)
PRODUCT = "32 %1 = in 0; 32 %2 = in 1; 32 %3 = fmul %1, %2; out 0 %3"
HALVED = "16 %4 = f2f16 %1; 16 %5 = f2f16 %2; 16 %6 = fmul %4, %5; 32 %3 = f2f32 %6"


@pytest.fixture
def verdict(tmp_path):
    def of(command, before, after, header=""):
        for name, body in {"before": before, "after": after}.items():
            (tmp_path / name).write_text(shader_text(body.replace("; ", "\n"), header))
        result = nirfuzz(command, tmp_path / "before", tmp_path / "after", "--json")
        assert result.out, result.err
        return result.json["verdict"]

    return of


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            f"{RARELY}; {GUARDED.format(GLOBAL.format('none') + '; out 0 %5')}",
            f"{RARELY}; {GLOBAL.format('speculatable')}; {GUARDED.format('out 0 %5')}",
        ),
        *(
            [f"{RARELY}; out 0 %1; {GUARDED.format(STORE.format(x))}" for x in (flag, "none")]
            for flag in ("volatile", "coherent")
        ),
        (f"loop {{; block b1:; {POLL}; {UNTIL}", f"{POLL}; loop {{; block b1:; {UNTIL}"),
        ("32 %1 = undefined; 32 %2 = fsat %1; out 0 %2; out 1 #1", "out 0 #0x40000000; out 1 #1"),
        [f"32 %1 = in 0; 32 %2 = fadd %1, %1 // {x}; out 0 %2" for x in ("exact", "no-contract")],
    ],
    ids=["hoisted", "volatile", "coherent", "spin", "clamp", "regrouping"],
)
def test_what_may_be_wrong_is_not_proved(verdict, before, after):
    assert verdict("prove", before, before) in ("proved", "bounded")
    assert verdict("prove", before, after) in ("unknown", "contract")


def test_a_test_for_infinity_needs_its_flag(verdict):
    test = "32 %1 = in 0; 1 %2 = feq %1, #0x7f800000{}; 32 %3 = b2i32 %2; out 0 %3"
    assert verdict("check", test.format(" // preserve:inf"), test.format("")) == "contract"


def test_a_byte_may_not_be_written_back(verdict):
    back = "32 %1 = @load_ssbo (#2, #0) (align_mul=4); out 0 %1"
    assert verdict("check", back, f"{back}; {STORE.format('none')}") == "contract"


def test_half_floats_are_no_excuse_for_their_own_error(verdict):
    assert verdict("check", PRODUCT, PRODUCT.replace("32 %3 = fmul %1, %2", HALVED)) == "miscompile"


@pytest.mark.parametrize(
    ("promise", "expected"),
    [("min_subgroup_size: 4", "ok"), ("min_subgroup_size: 2", "miscompile"), ("", "miscompile")],
)
def test_a_workgroup_that_is_one_subgroup_may_use_its_scope(verdict, promise, expected):
    header = f"workgroup_size: 4, 1, 1\nshared_size: 16\n{promise}"
    assert verdict("check", *map(EXCHANGE.format, ("WORKGROUP", "SUBGROUP")), header) == expected


@pytest.mark.parametrize(("op", "expected"), [("txl", "ok"), ("txf", "miscompile")])
def test_a_sampler_does_not_tell_the_zeros_apart(verdict, op, expected):
    texel = f"32x4 %1 = (float32){op} #{{}} (coord), #0 (lod), 0 (texture), 1D; 32 %2 = mov %1.x; out 0 %2"
    assert verdict("check", texel.format("0x80000000"), texel.format("0")) == expected
