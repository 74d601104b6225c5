"""Adapts the stages of a piglit test to Vulkan's GLSL. Only declarations and names change."""

import re

from ..piglit_glsl import NotAdaptableError

SUFFIXES = {
    "vertex shader": "vert",
    "tessellation control shader": "tesc",
    "tessellation evaluation shader": "tese",
    "geometry shader": "geom",
    "fragment shader": "frag",
}
PASSTHROUGH = "in vec4 piglit_vertex; void main() { gl_Position = piglit_vertex; }"
PROJECTION = "piglit_projection"
CLAMPED = "piglit_colour"
"""The fixed-function varying, which OpenGL clamps."""

_KEPT_EXTENSIONS = ("GL_ARB_gpu_shader_int64", "GL_AMD_shader_trinary_minmax")
_NOT_ADAPTED = {
    r"\b[iu]?(sampler|image)\w+\s|atomic_uint|\bbuffer\b": "a texture, an image or a buffer",
    r"\buniform\b[^;(]*=": "a uniform with an initialiser",
    r"\buniform\s+\w+\s*{": "a uniform block",
    r"gl_Clip|gl_Cull|gl_Layer|gl_Viewport": "clipping, layers or viewports",
    r"gl_FragCoord(?!\.(x|y|xy)\b)|gl_FragDepth|origin_upper|pixel_center": "depth, or other origins",
    r"gl_Sample|interpolateAt|\b(centroid|sample)\b": "multisampling",
    r"\blocation\s*=": "explicit locations",
}
_POSITION = "in vec4 piglit_vertex;"
_MATRIX = f"uniform mat4 {PROJECTION};"
_BUILT_INS = {
    "vert": {
        r"ftransform\(\)": (f"({PROJECTION} * piglit_vertex)", _POSITION, _MATRIX),
        r"gl_Vertex\b": ("piglit_vertex", _POSITION),
        r"gl_(ModelView)?ProjectionMatrix\b": (PROJECTION, _MATRIX),
        r"gl_FrontColor\b": (CLAMPED, f"out vec4 {CLAMPED};"),
        r"gl_VertexID\b": ("gl_VertexIndex",),
        r"\battribute\b": ("in",),
        r"\bvarying\b": ("out",),
    },
    "frag": {
        r"gl_FragColor\b|gl_FragData\[0\]": ("piglit_result", "out vec4 piglit_result;"),
        r"gl_Color\b": (CLAMPED, f"in vec4 {CLAMPED};"),
        r"\bvarying\b": ("in",),
    },
}


def adapt(sources, suffix):
    source = re.sub(r"/\*.*?\*/|//[^\n]*", " ", "\n".join(sources), flags=re.DOTALL)
    for pattern, what in _NOT_ADAPTED.items():
        if re.search(pattern, source):
            raise NotAdaptableError(what)
    if "__VERSION__" in source or re.search(r"#\s*if", source):
        raise NotAdaptableError("a test of the preprocessor")
    header = dict.fromkeys(f"#extension {name} : enable" for name in _KEPT_EXTENSIONS)
    source = re.sub(r"#\s*(version|extension)\b.*", "", source)
    for pattern, (replacement, *declarations) in _BUILT_INS.get(suffix, {}).items():
        source, count = re.subn(pattern, replacement, source)
        header |= dict.fromkeys(declarations if count else ())
    return "\n".join(["#version 460", *header, source])
