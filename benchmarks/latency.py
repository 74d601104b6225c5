"""Times what a person waits for: the check of a heavy kernel, and the diff of a large failure.

python benchmarks/latency.py --target mesa-26.1 --pass opt_cse,opt_dce
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

from campaigns import report_of, start

from nirfuzz.harness.check.render import shader_diff
from nirfuzz.ir import parse, print_shader

_KERNEL = """#version 450
layout(local_size_x = 1024) in;
layout(std430, binding = 0) readonly buffer Keys { uvec2 keys[800]; };
layout(std430, binding = 1) buffer Blocks { uvec4 blocks[1024]; };

void main() {
    uvec4 block = blocks[gl_LocalInvocationIndex];
    for (uint n = 0u; n < 800u; n++) {
        block.xy += (block.zw << 4) ^ (block.zw >> 5) ^ keys[n];
        block.zw += (block.xy << 4) ^ (block.xy >> 5) ^ keys[n].yx;
        block = block.yzwx * 2654435761u + n;
    }
    blocks[gl_LocalInvocationIndex] = block;
}
"""
_SIZES = (4_000, 40_000)
_OPCODES = ("iadd", "ixor", "imul")


def check_of_a_kernel(target: str, passes: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cipher.comp")).write_text(_KERNEL)
        started = time.monotonic()
        report = report_of(start("check", path, "--target", target, "--pass", passes))
        seconds = time.monotonic() - started
    print(f"check: {report['verdict']} on {report['inputs']} inputs in {seconds:.1f} s")


def _chain(opcodes: list[str]) -> str:
    """Lines that look alike are the worst for a diff."""
    lines = [f"32 %{n + 1} = {name} %{n}, %0" for n, name in enumerate(opcodes)]
    body = "\n".join(["block b0:", "32 %0 = load_const (1)", *lines])
    header = "shader: MESA_SHADER_COMPUTE\ndecl_function main () (entrypoint)"
    return print_shader(parse(f"{header}\nimpl main {{\n{body}\n}}\n"))


def diff_of(size: int) -> None:
    """A pass has removed a tenth of the instructions, and changed another tenth."""
    draws = random.Random(size)
    old = draws.choices(_OPCODES, k=size)
    new = ["isub" if draws.random() < 0.1 else name for name in old if draws.random() > 0.1]
    before, after, started = _chain(old), _chain(new), time.monotonic()
    lines = shader_diff(before, after)
    print(f"diff of {size:,}: {len(lines):,} lines in {time.monotonic() - started:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    parser.add_argument("--pass", dest="passes", required=True)
    given = parser.parse_args()
    check_of_a_kernel(given.target, given.passes)
    for size in _SIZES:
        diff_of(size)


if __name__ == "__main__":
    main()
