"""Right and wrong transformations of graphics stages, each a list of stages before and after."""

from stage_text import (
    BARRIER,
    CONTROL,
    EVALUATION,
    FRAGMENT,
    GEOMETRY,
    VERTEX,
    load,
    smooth,
    store,
)

X = smooth("32 %1", "VAR0") + "32 %2 = @load_sample_mask_in\n1 %3 = ult %2, #8\n"
UV = (
    "32x2 %1 = @load_point_coord\n32x4 %2 = unpack_unorm_4x8 #0x80c04020\n32 %3 = mov %2.z\n"
    "32x2 %4 = load_const (1, 2)\n"
)
SIZE = "32x2 %5 = (int32)txs #0 (lod), 0 (texture), 2D\n32x2 %6 = i2f32 %5\n"
STEPS = "32x2 %5 = @ddx (%1)\n32x2 %6 = @ddy (%1)\n"
OWN = "32 %1 = @load_invocation_id\n" + load("32 %2", "VAR0", "%1", name="load_per_vertex_input")
NEIGHBOUR = "32 %3 = ixor %1, #1\n" + load("32 %4", "VAR0", "%3", name="load_per_vertex_output")
ENDS = "".join(load(f"32 %{n + 1}", "VAR0", f"#{n}", name="load_per_vertex_input") for n in (0, 1))
EMIT, CUT = "@emit_vertex (stream_id=0)\n", "@end_primitive (stream_id=0)\n"
FIRST, SECOND = store("%1", "VAR0") + EMIT, store("%2", "VAR0") + EMIT
ATTRIBUTES = load("32 %1", "GENERIC0") + load("32 %2", "GENERIC1")
COLOUR = "32 %1 = @load_vertex_id\n32 %2 = iand %1, #7\n32 %3 = u2f32 %2\n"


def shown(code):
    return (FRAGMENT, code + store("%9", "DATA0"))


def derivative(name="ddx", first="", then=""):
    return shown(f"{X}{first}32 %9 = @{name} (%1)\n{then}")


def texel(op="txl", sources="%1 (coord), #0 (lod)", code="", texture=0, dim="2D"):
    line = f"32x4 %9 = (float32){op} {sources}, {texture} (texture), 0 (sampler), {dim}\n"
    return (FRAGMENT, UV + code + line + store("%9", "DATA0", mask="xyzw"))


def passed(stored="VAR0", read="VAR0", before="", after="32 %9 = mov %1\n"):
    made = "%4" if before else "%3"
    return (VERTEX, COLOUR + before + store(made, stored)), shown(smooth("32 %1", read) + after)


def captured(offset):
    xfb = f", xfb(component=0 buffer=0 offset={offset})"
    return (
        VERTEX,
        ATTRIBUTES
        + store("%1", "VAR0", more=xfb)
        + store("%2", "VAR1", more=xfb.replace(f"={offset})", f"={4 - offset})")),
    )


PATCH = (CONTROL, OWN + store("%2", "VAR0", "%1") + BARRIER + NEIGHBOUR + store("%4", "VAR1", "%1"))
RIGHT = {
    "a plain derivative is coarse": ([derivative()], [derivative("ddx_coarse")]),
    "a demoted neighbour still runs": ([derivative(then="@demote_if (%3)\n")], [derivative(first="@demote_if (%3)\n")]),
    "no offset is the centre": ([shown(smooth("32 %9", "VAR0"))], [shown("32x2 %5 = load_const (0, 0)\n" + smooth("32 %9", "VAR0", "at_offset", "%5"))]),
    "a layer is never interpolated": ([shown(load("32 %9", "LAYER"))], [shown(smooth("32 %9", "LAYER"))]),
    "a projection is a division": ([texel(sources="%1 (coord), #0 (lod), %3 (projector)")], [texel(sources="%5 (coord), #0 (lod)", code="32x2 %5 = fdiv %1, %3.xx\n")]),
    "an offset is in texels": ([texel(sources="%1 (coord), #0 (lod), %4 (offset)")], [texel(sources="%11 (coord), #0 (lod)", code=SIZE + "32x2 %7 = i2f32 %4\n32x2 %10 = fdiv %7, %6\n32x2 %11 = fadd %1, %10\n")]),
    "the level is that of the gradients": ([texel("tex", "%1 (coord)")], [texel("txd", "%1 (coord), %5 (ddx), %6 (ddy)", STEPS)]),
    "a bias of zero": ([texel("txb", "%1 (coord), #0 (bias)")], [texel("tex", "%1 (coord)")]),
    "a neighbour's output is its input": ([PATCH], [(CONTROL, PATCH[1].replace("load_per_vertex_output", "load_per_vertex_input"))]),
    "one invocation writes the patch": ([(CONTROL, OWN + store("#7", "PATCH0"))], [(CONTROL, OWN + "1 %5 = ieq %1, #0\nif %5 {\n" + store("#7", "PATCH0") + "}")]),
    "the last primitive ends by itself": ([(GEOMETRY, ENDS + FIRST + SECOND + CUT)], [(GEOMETRY, ENDS + FIRST + SECOND)]),
    "a varying moves on both sides": (passed(), passed("VAR3", "VAR3")),
    "a product crosses the interpolation": (passed(after="32 %9 = fmul %1, #0x40400000\n"), passed(before="32 %4 = fmul %3, #0x40400000\n")),
    "an output that nothing reads goes": ([(VERTEX, passed()[0][1] + store("%1", "VAR1")), passed()[1]], passed()),
}  # fmt: skip
WRONG = {
    "the other axis": ([derivative()], [derivative("ddy")]),
    "a fine derivative for a coarse one": ([derivative("ddx_coarse")], [derivative("ddx_fine")]),
    "a derivative below a terminate": ([shown(UV + "32 %5 = mov %1.x\n32 %9 = @ddx (%5)\n1 %6 = flt %5, %3\n@terminate_if (%6)\n")], [shown(UV + "32 %5 = mov %1.x\n1 %6 = flt %5, %3\n@terminate_if (%6)\n32 %9 = @ddx (%5)\n")]),
    "a helper test that ignores a demote": ([shown(UV + "32 %5 = mov %1.x\n1 %6 = flt %5, %3\n@demote_if (%6)\n1 %7 = @is_helper_invocation\n32 %8 = b2f32 %7\n32 %9 = @ddx_fine (%8)\n")], [shown(UV + "32 %5 = mov %1.x\n1 %6 = flt %5, %3\n@demote_if (%6)\n1 %7 = @load_helper_invocation\n32 %8 = b2f32 %7\n32 %9 = @ddx_fine (%8)\n")]),
    "another sample": ([shown(smooth("32 %9", "VAR0", "at_sample", "#1"))], [shown(smooth("32 %9", "VAR0", "at_sample", "#2"))]),
    "a lost projection": (RIGHT["a projection is a division"][0], [texel()]),
    "a lost offset": (RIGHT["an offset is in texels"][0], [texel()]),
    "a lost bias": ([texel("txb", "%1 (coord), %3 (bias)")], [texel("tex", "%1 (coord)")]),
    "one gradient twice": ([texel("tex", "%1 (coord)")], [texel("txd", "%1 (coord), %5 (ddx), %5 (ddy)", STEPS)]),
    "another level": ([texel()], [texel(sources="%1 (coord), %3 (lod)")]),
    "another texture": ([texel()], [texel(texture=1)]),
    "a rectangle that is not scaled": ([texel("txd", "%1 (coord), %1 (ddx), %1 (ddy)", dim="Rect")], [texel("txd", "%1 (coord), %1 (ddx), %1 (ddy)")]),
    "another channel is gathered": ([texel("tg4", "%1 (coord), 1 (gather_component)")], [texel("tg4", "%1 (coord), 2 (gather_component)")]),
    "a lost barrier": ([PATCH], [(CONTROL, PATCH[1].replace(BARRIER, ""))]),
    "its own vertex for a neighbour's": ([PATCH], [(CONTROL, PATCH[1].replace("ixor %1, #1", "ixor %1, #0"))]),
    "another vertex of the patch": ([(EVALUATION, ENDS + store("%1", "POS"))], [(EVALUATION, ENDS + store("%2", "POS"))]),
    "vertices swapped": ([(GEOMETRY, ENDS + FIRST + SECOND)], [(GEOMETRY, ENDS + SECOND + FIRST)]),
    "a lost cut": ([(GEOMETRY, ENDS + FIRST + SECOND + CUT + FIRST + SECOND)], [(GEOMETRY, ENDS + (FIRST + SECOND) * 2)]),
    "an output is kept over a vertex": ([(GEOMETRY, ENDS + FIRST + FIRST)], [(GEOMETRY, ENDS + FIRST + EMIT)]),
    "captures swapped": ([captured(0)], [captured(4)]),
    "a varying moves on one side": (passed(), passed("VAR3")),
    "a square crosses the interpolation": (passed(after="32 %9 = fmul %1, %1\n"), passed(before="32 %4 = fmul %3, %3\n")),
    "the position goes": ([(VERTEX, passed()[0][1] + store("%3", "POS")), passed()[1]], passed()),
}  # fmt: skip
