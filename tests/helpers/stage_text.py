"""Short ways to write graphics shaders with lowered inputs and outputs."""

from nirfuzz.ir import parse
from support import shader_text

VERTEX, FRAGMENT = "shader: MESA_SHADER_VERTEX", "shader: MESA_SHADER_FRAGMENT"
CONTROL = "shader: MESA_SHADER_TESS_CTRL\ntcs_vertices_out: 4"
EVALUATION = "shader: MESA_SHADER_TESS_EVAL\nprimitive_mode: 1"
GEOMETRY = (
    "shader: MESA_SHADER_GEOMETRY\nvertices_in: 2\nvertices_out: 4\ninvocations: 1\n"
    "input_primitive: LINES\noutput_primitive: LINE_STRIP"
)
BARRIER = (
    "@barrier (execution_scope=WORKGROUP, memory_scope=WORKGROUP, mem_semantics=ACQ|REL, "
    "mem_modes=shader_out)\n"
)


def _location(place):
    family = {"D": "FRAG_RESULT", "G": "VERT_ATTRIB"}.get(place[0], "VARYING_SLOT")
    return f"io location={family}_{place} slots=1"


def load(result, place, *sources, name="load_input", component=0):
    operands = ", ".join([*sources, "#0"])
    return f"{result} = @{name} ({operands}) (base=0, component={component}, dest_type=float32, {_location(place)})\n"


def smooth(result, place, where="pixel", operand=""):
    shares = f"%8{result[-1]}"
    return (
        f"32x2 {shares} = @load_barycentric_{where} ({operand}) (interp_mode=INTERP_MODE_SMOOTH)\n".replace(
            " () ", " "
        )
        + load(result, place, shares, name="load_interpolated_input")
    )


def store(value, place, *vertex, mask="x", component=0, more=""):
    name, operands = f"store_{'per_vertex_' * len(vertex)}output", ", ".join([value, *vertex, "#0"])
    return f"@{name} ({operands}) (base=0, wrmask={mask}, component={component}, src_type=float32, {_location(place)}{more})\n"


def pipeline_text(*stages):
    """Each is a header and a body."""
    texts = [shader_text(body, f"{header}\nio_lowered: true") for header, body in stages]
    return "".join([texts[0], *(text.partition("\n")[2] for text in texts[1:])])


def pipeline(*stages):
    return parse(pipeline_text(*stages))
