"""Inputs and outputs go by their slots, and not by their names."""

import pytest

from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import UnsupportedError, parse, print_shader
from support import nirfuzz, shader_text

WIDTHS = {"float": 1, "vec2": 2, "uint": 1, "uvec2": 2, "float16_t": 1}


def declared(name, place, type_="float", how="SMOOTH"):
    *sampling, mode = how.split()
    side = "shader_out" if place.startswith(("DATA", "COLOR", "DEPTH")) else "shader_in"
    family = "FRAG_RESULT" if side == "shader_out" else "VARYING_SLOT"
    line = f"decl_var {' '.join([*sampling, side])} INTERP_MODE_{mode} none {type_} {name}"
    return name, side, type_, f"{line} ({family}_{place}, 0, 0)"


def passing(*moves):
    """Each move copies a whole input to an output."""
    body = []
    for n, (origin, goal) in enumerate(moves, 1):
        width, bits = WIDTHS[origin[2]], 16 if "16" in origin[2] else 32
        body += [
            f"32 %{n}0 = deref_var &{origin[0]} ({origin[1]} {origin[2]})",
            f"{bits}x{width} %{n}1 = @load_deref (%{n}0)",
            f"32 %{n}2 = deref_var &{goal[0]} ({goal[1]} {goal[2]})",
            f"@store_deref (%{n}2, %{n}1) (wrmask={'xy'[:width]})",
        ]
    lines = dict.fromkeys(var[3] for move in moves for var in move)
    return shader_text("\n".join(body), "\n".join(["shader: MESA_SHADER_FRAGMENT", *lines]))


def one(origin="VAR0.x", goal="DATA0.x", type_="float", how="SMOOTH", names="ab"):
    return passing((declared(names[0], origin, type_, how), declared(names[1], goal, type_)))


def two(*places, names="abcd"):
    ends = [declared(name, place) for name, place in zip(names, places, strict=True)]
    return passing(ends[:2], ends[2:])


def lowered(where="pixel", mode="SMOOTH", origin="VAR0", goal="DATA0", component=0):
    indices = f"(base=0, component=0, dest_type=float32, io location=VARYING_SLOT_{origin} slots=1)"
    load = f"32 %2 = @load_input (#0) {indices}"
    if mode != "FLAT":
        load = f"""32x2 %1 = @load_barycentric_{where} (interp_mode=INTERP_MODE_{mode})
            32 %2 = @load_interpolated_input (%1, #0) {indices}"""
    store = f"@store_output (%2, #0) (base=0, wrmask=x, component={component}, src_type=float32, io location=FRAG_RESULT_{goal.replace(' ', ' slots=1 ')}{'' if ' ' in goal else ' slots=1'})"
    return shader_text(f"{load}\n{store}", "shader: MESA_SHADER_FRAGMENT")


PAIR = one("VAR0.xy", "DATA0.xy", "vec2")
APART = two("VAR0.x", "DATA0.x", "VAR1.x", "DATA1.x")
SCALARS = two("VAR0.x", "DATA0.x", "VAR0.y", "DATA0.y")
RIGHT = {
    "lowered": (one(), lowered()),
    "raised": (lowered(), one()),
    "a default mode is spelt out": (lowered(mode="NONE"), lowered()),
    "renamed": (one(), one(names="pq")),
    "names swapped": (APART, two("VAR0.x", "DATA0.x", "VAR1.x", "DATA1.x", names="cdab")),
    "split": (PAIR, SCALARS),
    "merged": (SCALARS, PAIR),
    "retyped": (one(how="FLAT"), one(type_="uint", how="FLAT")),
    "smooth is the default": (one(how="NONE"), one()),
    "an integer is flat": (one(type_="uint", how="NONE"), one(type_="uint", how="FLAT")),
    "flat has no centroid": (one(how="centroid FLAT"), one(how="FLAT")),
    "a location is assigned": (one().replace("VARYING_SLOT_VAR0", "UNKNOWN"), one()),
    "two in one slot": (two("VAR0.x", "DATA0.x", "VAR1.x", "DATA0.x"), two("VAR1.x", "DATA0.x", "VAR0.x", "DATA0.x", names="cdab")),
}  # fmt: skip
WRONG = {
    "another target": (one(), one(goal="DATA1.x")),
    "another component": (one(), one(goal="DATA0.y")),
    "shifted by one": (PAIR, one("VAR0.xy", "DATA0.yz", "vec2")),
    "another input": (one(), one("VAR1.x")),
    "inputs swapped": (APART, two("VAR1.x", "DATA0.x", "VAR0.x", "DATA1.x")),
    "outputs swapped": (APART, two("VAR0.x", "DATA1.x", "VAR1.x", "DATA0.x")),
    "split and crossed": (PAIR, two("VAR0.y", "DATA0.x", "VAR0.x", "DATA0.y")),
    "16 bits moved": (one(type_="float16_t"), one(goal="DATA1.x", type_="float16_t")),
    **{how: (one(), one(how=how)) for how in ("FLAT", "NOPERSPECTIVE", "centroid SMOOTH", "sample SMOOTH")},
    "centroid lost": (one(how="centroid SMOOTH"), one()),
    "lowered, another target": (lowered(), lowered(goal="DATA1")),
    "lowered, another component": (lowered(), lowered(component=1)),
    "lowered, another index": (lowered(), lowered(goal="DATA0 dualsrc")),
    "lowered, another input": (lowered(), lowered(origin="VAR1")),
    "lowered, another family": (lowered(), lowered(origin="COL0")),
    "lowered, flat lost": (lowered(mode="FLAT"), lowered()),
    **{f"lowered, {mode}": (lowered(), lowered(mode=mode)) for mode in ("FLAT", "NOPERSPECTIVE")},
    **{f"lowered, {where}": (lowered(), lowered(where)) for where in ("centroid", "sample")},
}  # fmt: skip
UNCLEAR = {
    "narrowed": (one(), one(type_="float16_t")),
    "one more output": (one(), two("VAR0.x", "DATA0.x", "VAR0.x", "DEPTH.x", names="abad")),
    "a colour is spread": (one(goal="COLOR.x"), one()),
    "a lowered colour is spread": (lowered(goal="COLOR"), lowered()),
}


def judged(before, after):
    oracle = Oracle(parse(before), 0, 32)
    return oracle, oracle.judge(parse(after), Policy.BIT_EXACT)


@pytest.mark.parametrize("name", RIGHT)
def test_the_same_slots_are_ok_and_proved(name, prover):
    oracle, outcome = judged(*RIGHT[name])
    assert outcome.verdict == "ok"
    assert prover.prove(oracle, parse(RIGHT[name][1]), Policy.BIT_EXACT).verdict == "proved"


@pytest.mark.slow
@pytest.mark.parametrize("name", WRONG)
def test_another_slot_or_interpolation_is_a_miscompile(name):
    assert judged(*WRONG[name])[1].verdict == "miscompile"


@pytest.mark.slow
@pytest.mark.parametrize("name", list(WRONG)[:8])
def test_z3_refutes_another_slot(name, prover):
    """Of flat inputs, as it seldom gets through the floats of an interpolation."""
    before, after = (text.replace("SMOOTH", "FLAT") for text in WRONG[name])
    oracle = Oracle(parse(before), 0, 32)
    assert prover.prove(oracle, parse(after), Policy.BIT_EXACT).verdict == "miscompile"


@pytest.mark.parametrize("name", UNCLEAR)
def test_what_rests_on_the_pipeline_is_unsupported(name):
    with pytest.raises(UnsupportedError):
        judged(*UNCLEAR[name])


def test_the_outcome_names_the_new_slot():
    (note,) = judged(*WRONG["another input"])[1].notes
    assert "VARYING_SLOT_VAR1" in note


def test_a_saved_shader_keeps_where_it_samples():
    assert "decl_var centroid shader_in" in print_shader(parse(one(how="centroid SMOOTH")))


@pytest.mark.parametrize("name", ["nir_compact_varyings", "nir_opt_varyings", "nir_opt_dce"])
@pytest.mark.parametrize(
    "change", ["another target", "inputs swapped", "FLAT", "lowered, centroid"]
)
def test_a_log_blames_no_pass_for_what_linking_may_do(name, change, tmp_path):
    before, after = (text.partition("\n")[2] for text in WRONG[change])
    (log := tmp_path / "log").write_text(f"nir_opt_cse\n{before}{name}\n{after}")
    (step,) = nirfuzz("log", log, "--json").json["steps"]
    assert step["verdict"] in ("suspect", "unsupported")
