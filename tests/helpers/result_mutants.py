"""Results of right transformations, each with one detail changed."""

import random
from contextlib import suppress
from typing import NamedTuple

from mutants import mutant
from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.program import generate
from nirfuzz.generators.statements.expressions import is_freely_usable
from nirfuzz.interp.alu.ieee import float_bits
from nirfuzz.ir import ALU_OPS, Alu, Shader, ValidationError, clone, passes, validate
from nirfuzz.ir.flags import AluFlag
from support import shader

OPCODES = [op for op in ALU_OPS.values() if is_freely_usable(op) and op.name != "mov"]
_FLAGS = ("", "", " // exact", " // preserve:sz,inf,nan", " // exact, preserve:sz,inf,nan")
_PROFILES = ("default", "floats", "control", "buffers", "variables", "atomics", "copies", "phis")


class Mutant(NamedTuple):
    family: str
    source: Shader
    result: Shader


def _cleaned(source):
    result = clone(source)
    for step in (passes.opt_copy_prop, passes.opt_cse, passes.opt_dce):
        step(result)
    return result


def _shape(bits, width):
    return f"{bits}x{width}" if width > 1 else str(bits)


def _operand(rng, number, operand, size):
    """Lines that end by defining %{number}0. A float has often been rounded already."""
    bits, width, name = operand.bits or size, operand.width or 1, f"%{number}"
    loaded = _shape(max(bits, 8), width)
    lines = [f"{loaded} {name}1 = @load_ssbo (#0, #{128 * (number - 1)}) (align_mul=8)"]
    if bits == 1:
        half = f"{loaded} {name}2 = load_const ({', '.join(['0x80'] * width)})"
        return [*lines, half, f"{_shape(1, width)} {name}0 = ult {name}1, {name}2"]
    if operand.kind == "f" and rng.random() < 0.5:
        factor = f"{bits} {name}2 = load_const ({float_bits(0.7, bits):#x})"
        spread = "." + ("x" if width <= 4 else "a") * width if width > 1 else ""
        return [*lines, factor, f"{loaded} {name}0 = fmul {name}1, {name}2{spread}"]
    return [*lines, f"{loaded} {name}0 = mov {name}1"]


def _computing(rng, op):
    """It computes `op` twice, and stores the copy."""
    size = rng.choice([n for n in (32, 32, *op.sizes) if n in op.sizes] or [32])
    lines = [line for n, part in enumerate(op.inputs, 1) for line in _operand(rng, n, part, size)]
    bits, width = op.output.bits or size, op.output.width or 1
    call = f"{op.name} {', '.join(f'%{n}0' for n in range(1, len(op.inputs) + 1))}"
    call += rng.choice(_FLAGS) if op.float_flags & AluFlag.FLOAT == AluFlag.FLOAT else ""
    lines += [f"{_shape(bits, width)} %{n} = {call}" for n in (801, 802)]
    lines.append(f"{_shape(max(bits, 8), width)} %803 = {'b2i8' if bits == 1 else 'mov'} %802")
    mask = "xyzw"[:width] if width <= 4 else "abcdefghijklmnop"[:width]
    lines.append(f"@store_ssbo (%803, #1, #0) (wrmask={mask}, access=restrict, align_mul=8)")
    return shader("\n".join(lines))


def _edit(rng, result, op):
    (block,) = result.functions[0].body
    alu = [i for i in block.instrs if isinstance(i, Alu) and i.op is op][-1]
    kind = rng.choice(["opcode", "opcode", "operand", "swap", "wrap", "wrap"])
    if kind == "opcode":
        alu.op = rng.choice([o for o in OPCODES if (o.inputs, o.output) == (op.inputs, op.output)])
        alu.flags &= alu.op.float_flags
    elif kind in ("operand", "swap"):
        a, b = (rng.randrange(len(alu.srcs)) for _ in range(2))
        alu.srcs[a], alu.srcs[b] = alu.srcs[b], alu.srcs[a if kind == "swap" else b]
    else:
        names = ["fneg", "fabs", "fsat", "ftrunc", "fquantize2f16"] if op.output.kind == "f" else []
        outer = ALU_OPS[rng.choice(names or ["inot", "ineg", "iabs", "isign"])]
        wrapped = Alu(alu.bits, alu.width, [alu], outer, [tuple(range(alu.width))], 0)
        for user in block.instrs:
            user.srcs = [wrapped if src is alu else src for src in user.srcs]
        block.instrs.insert(block.instrs.index(alu) + 1, wrapped)


def of_an_opcode(rng, number):
    op = OPCODES[number % len(OPCODES)]
    source = _computing(rng, op)
    while True:
        with suppress(ValidationError):
            _edit(rng, result := _cleaned(source), op)
            validate(result)
            return Mutant(f"{op.inputs[0].kind} to {op.output.kind}", source, result)


def of_a_program(rng, number):
    profile = _PROFILES[number % len(_PROFILES)]
    source = generate(SeededChoices(rng.getrandbits(32)), profile, 16)
    return Mutant("program", source, mutant(_cleaned(source), rng.getrandbits(32)))


_LOAD = "32 %3 = @load_ssbo (%2, %1) (access=FLAG, align_mul=4)\nout 0 %3"
_STORE = "@store_ssbo (%9, #2, %1) (wrmask=x, access=FLAG, align_mul=4)"
_OTHER_STORE = "\n@store_ssbo (%9, #3, %1) (wrmask=x, align_mul=4)"
_BARRIER = (
    f"{_STORE.replace('FLAG', 'coherent')}\n"
    "@barrier (execution_scope=NONE, memory_scope={}, mem_semantics={}, mem_modes={})"
    + _OTHER_STORE.replace("wrmask=x,", "wrmask=x, access=coherent|atomic,")
)
_FLOAT = "32 %4 = in 2\n32 %3 = {} %9, %4 // exact, preserve:FLAG\nout 0 %3"
QUALIFIERS = {
    "volatile": [(_LOAD, "volatile", "none"), (_STORE, "volatile", "none")],
    "coherent": [(_LOAD, "coherent", "none"), (_STORE, "coherent", "none")],
    "atomic": [(_STORE, "coherent|atomic", "coherent")],
    "restrict": [(_STORE + _OTHER_STORE, "none", "restrict")],
    "readonly": [(_LOAD + _OTHER_STORE, "none", flag) for flag in ("readonly", "reorderable")],
    "non-uniform": [(_LOAD.replace("%2", "%8"), "non-uniform", "none")],
    "speculatable": [
        ("64 %4 = u2u64 %1\n1 %7 = ult %9, #0x80000000\nif %7 {\nblock b1:\n"
         "32 %3 = @load_global (%4) (access=FLAG, align_mul=4)\nout 0 %3\n"
         "} else {\nblock b2:\n}\nblock b3:",
         "none", "speculatable")
    ],
    "alignment": [(_LOAD.replace("FLAG, align_mul=4", "none, align_mul=FLAG"), "4", "16")],
    "range": [
        ("32 %3 = @load_ubo (#0, %1) (align_mul=4, range_base=0, range=FLAG)\nout 0 %3", "64", "8")
    ],
    "no wrap": [
        (f"32 %3 = {op}FLAG %9, %1\nout 0 %3", "", flag)
        for op in ("iadd", "imul", "isub") for flag in (".nuw", ".nsw")
    ],
    "float flags": [
        (_FLOAT.format(op), "sz,inf,nan", kept)
        for op in ("fadd", "fmul") for kept in ("inf,nan", "sz,nan", "sz,inf")
    ],
    "barrier": [
        (_BARRIER.format("FLAG", "REL", "ssbo"), "DEVICE", "WORKGROUP"),
        (_BARRIER.format("DEVICE", "FLAG", "ssbo"), "ACQ|REL", "ACQ"),
        (_BARRIER.format("DEVICE", "REL", "FLAG"), "ssbo|global", "image"),
    ],
}  # fmt: skip
"""A body, with the qualifier that the source has and one that a pass may not put in its place."""


def of_a_qualifier(rng, number):
    family = list(QUALIFIERS)[number % len(QUALIFIERS)]
    body, right, wrong = rng.choice(QUALIFIERS[family])
    header = "num_ssbos: 4\nnum_ubos: 1"
    start = (
        f"32 %5 = in {rng.randrange(2)}\n32 %6 = iand %5, #{rng.choice((12, 28, 60))}\n"
        f"32 %1 = mov %6\n32 %2 = mov #2\n32 %9 = in {rng.randrange(3, 8)}\n"
    )
    if family == "non-uniform":
        start += "32 %7 = iand %9, #1\n32 %10 = @load_local_invocation_index\n"
        start += "32 %11 = iand %10, #1\n32 %8 = iadd %11, #2\n"
        body = body.replace("out 0 %3", "32 %12 = ishl %10, #2\n" + _STORE_AT_OWN_PLACE)
        header += "\nworkgroup_size: 4, 1, 1"
    source, result = (shader(start + body.replace("FLAG", flag), header) for flag in (right, wrong))
    return Mutant(family, source, _cleaned(result))


_STORE_AT_OWN_PLACE = "@store_ssbo (%3, #1, %12) (wrmask=x, access=restrict, align_mul=4)"


def draw(kind, number):
    return kind(random.Random(f"{kind.__name__} {number}"), number)
