"""Testing as GraphicsFuzz does it: each check compiles a GLSL shader on llvmpipe, and runs it.

It needs the `benchmarks` extra, and Debian's libegl-dev, libgl-dev and libgl1-mesa-dri. To the
baseline's advantage, making the shaders is not timed, and each runs on one input.
"""

import os
import random
import time

import moderngl

_SETTINGS = {
    "EGL_PLATFORM": "surfaceless",
    "GALLIUM_DRIVER": "llvmpipe",
    "LIBGL_ALWAYS_SOFTWARE": "true",
    "MESA_SHADER_CACHE_DISABLE": "true",
}
_STATEMENTS = 14
"""That gives about 100 instructions of NIR in SSA form, as a campaign's shaders have."""
_WORDS = 16
_FORMS = (
    "{a} = ({b} + {c}) ^ {k}u;",
    "{a} = min({b} * {c}, {a} >> {n});",
    "{a} = {b} < {c} ? {a} - {k}u : {b} | {c};",
    "{a} += floatBitsToUint(float({b}) * 0.5 + float({c}));",
    "{a} ^= data[{b} & 15u];",
    "data[{n}] = {a} + {b};",
    "local[{a} & 3u] = {b}; {c} += local[{c} & 3u];",
    "{a} += atomicAdd(data[{n}], {b});",
    "if ({a} > {b}) {{ {c} -= {a}; }} else {{ data[{n}] = {c} * {k}u; }}",
    "for (uint i = 0u; i < ({a} & 3u); i++) {{ {b} = {b} * {k}u + {c}; }}",
)


def glsl(seed: int) -> str:
    draw, names = random.Random(seed), ["x", "y", "z", "w"]

    def statement() -> str:
        a, b, c = draw.sample(names, 3)
        return draw.choice(_FORMS).format(
            a=a, b=b, c=c, k=draw.randint(2, 999), n=draw.randint(1, 15)
        )

    return "\n".join(
        [
            "#version 450",
            "layout(local_size_x = 1) in;",
            f"layout(std430, binding = 0) buffer Data {{ uint data[{_WORDS}]; }};",
            "void main() {",
            "uint x = data[0], y = data[1], z = data[2], w = data[3];",
            "uint local[4] = uint[](x, y, z, w);",
            *(statement() for _ in range(_STATEMENTS)),
            "data[0] = x ^ y ^ z ^ w;",
            "}",
        ]
    )


def checks_per_second(count: int) -> float:
    """Of CPU time, in all of the driver's threads."""
    os.environ.update(_SETTINGS)
    context = moderngl.create_context(450, standalone=True, backend="egl")
    assert "llvmpipe" in context.info["GL_RENDERER"]
    data = random.Random(0).randbytes(4 * _WORDS)
    (buffer := context.buffer(data)).bind_to_storage_buffer(0)

    def check(source: str) -> bytes:
        buffer.write(data)
        (shader := context.compute_shader(source)).run()
        shader.release()
        return bytes(buffer.read())

    first, *sources = map(glsl, range(count + 1))
    check(first)
    started = time.process_time()
    results = set(map(check, sources))
    seconds = time.process_time() - started
    context.release()
    assert len(results) > count / 2, "the shaders did not run"
    return count / seconds
