"""Valid shaders that differ from a generated one in one detail, which may or may not matter."""

import random
from contextlib import suppress

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import PROFILES
from nirfuzz.generators.program import generate
from nirfuzz.ir import (
    ALU_OPS,
    Alu,
    Const,
    Deref,
    Intrinsic,
    ValidationError,
    blocks,
    clone,
    validate,
)
from nirfuzz.ir.flags import Access, AluFlag


def _edit(rng, shader):
    block = rng.choice([b for f in shader.functions for b in blocks(f.body) for _ in b.instrs])
    position = rng.randrange(len(block.instrs))
    instr, kind = block.instrs[position], rng.randrange(4)
    if isinstance(instr, Const):
        step = rng.choice([1, 1, 4, -1, 1 << instr.bits - 1])
        instr.values = tuple((value + step) % (1 << instr.bits) for value in instr.values)
    elif kind == 0 and instr.srcs:
        n = rng.randrange(len(instr.srcs))
        old = instr.srcs[n]
        alike = [i for i in shader.instructions() if (i.bits, i.width) == (old.bits, old.width)]
        instr.srcs[n] = rng.choice(
            [i for i in alike if isinstance(i, Deref) == isinstance(old, Deref)]
        )
    elif isinstance(instr, Alu) and kind == 1:
        instr.flags ^= rng.choice([AluFlag.NO_SIGNED_WRAP, AluFlag.NO_UNSIGNED_WRAP])
    elif isinstance(instr, Alu):
        shape = (instr.op.inputs, instr.op.output)
        instr.op = rng.choice([op for op in ALU_OPS.values() if (op.inputs, op.output) == shape])
    elif isinstance(instr, Intrinsic) and kind == 1 and "access" in instr.indices:
        instr.indices["access"] ^= rng.choice([Access.CAN_REORDER, Access.NON_READABLE])
    elif isinstance(instr, Intrinsic) and kind == 2 and "align_mul" in instr.indices:
        instr.indices["align_mul"] *= 4
    elif isinstance(instr, Intrinsic) and not instr.bits:
        block.instrs.pop(position)
        if rng.random() < 0.5:
            block.instrs.insert(rng.randrange(len(block.instrs) + 1), instr)
    else:
        raise ValidationError("nothing to change")


def mutant(shader, seed):
    rng = random.Random(seed)
    while True:
        with suppress(ValidationError):
            _edit(rng, changed := clone(shader))
            validate(changed)
            return changed


def mutant_pair(seed, size=40):
    """In a third of them the mutant is the source, and so may be undefined."""
    shader = generate(SeededChoices(seed), list(PROFILES)[seed % len(PROFILES)], size)
    pair = shader, mutant(shader, seed)
    return pair if seed % 3 else pair[::-1]
