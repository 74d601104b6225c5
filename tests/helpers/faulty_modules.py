"""Python targets with known faults, written to files as a user's would be."""

_PRELUDE = """
import os, signal, time
from nirfuzz.ir import ALU_OPS, Alu

def _rewrite(shader, changes):
    found = [i for i in shader.instructions() if isinstance(i, Alu) and i.op.name in changes]
    for instr in found:
        instr.op = ALU_OPS[changes[instr.op.name]]
    return bool(found)

def _commute(shader, name):
    found = [i for i in shader.instructions() if isinstance(i, Alu) and i.op.name == name]
    for instr in found:
        instr.srcs.reverse()
        instr.swizzles.reverse()
    return bool(found)
"""

ONE_BUG = '_rewrite(shader, {"umin": "umax"})'
TWO_BUGS = '_rewrite(shader, {"umin": "umax", "imax": "imin"})'
HARMLESS = '_commute(shader, "iadd")'
SMALL = ("--size", 25, "--profile", "integers", "--prove-share", 0)
QUICK = (*SMALL, "--seed", 1, "--jobs", 1)


def module(path, **passes):
    """Each pass is given as the expression that it returns."""
    functions = (f"\ndef {name}(shader):\n    return {code}\n" for name, code in passes.items())
    path.write_text(_PRELUDE + "".join(functions))
    return path


def three_faults(path):
    """Two passes that miscompile, and one that raises on about half of all shaders."""
    raises = "bool(1 // (len(list(shader.instructions())) % 2) - 1)"
    return module(path, first=ONE_BUG, second='_rewrite(shader, {"isub": "iadd"})', third=raises)
