"""The word stream between nirfuzz and the bridge. `bridge/bridge.h` has the same constants.

Everything is a 32-bit word in the machine's byte order. Opcodes, modes and other enumerations
carry the numbers of the tree at the other end. Bytes are a length and then zero-padded words,
with at least one zero byte. A 64-bit value takes two words, the low one first.

    request  count, milliseconds for a step, option count, (option, value)*,
             chain count, chain words, chain*, shader
    chain    thorough, step count, (pass | stages << 16 | links << 31, argument count, argument*)*
    reply    count, (progress, shader words or 0 if unchanged, shader, [facts])*, for each step
    facts    claim words, shader words, (kind, subject, other, component, first, second)*, shader
             A request without chains is answered with the shader as Mesa holds it.
             After a death, it is for the chains that came to their end.
    shader   type words, type*, stage*
    stage    header, variables, function count, function*, body*, whether another stage follows
    body     variables, structured, block count, value count, list
    list     (BLOCK instruction* | IF condition list list | LOOP has_continue list [list])* END

The head of each item is `tag | width << 4 | bits << 9 | opcode << 16`. Types, variables, blocks
and values are numbered in order of appearance. `stage_io.py` has what only graphics stages send.
"""

from array import array
from typing import Final

ALU, CONST, INTRINSIC, DEREF, UNDEF, PHI, CALL, JUMP, TEX, BLOCK, IF, LOOP, END, UNKNOWN = range(14)
TYPE_NUMERIC, TYPE_ARRAY, TYPE_STRUCT, TYPE_IMAGE, TYPE_OPAQUE = range(5)
STAGE_IMPORT, STAGE_PASS, STAGE_VALIDATE, STAGE_METADATA, STAGE_EXPORT = range(5)
STAGE_CLONE, STAGE_SERIALISE, STAGE_PASS_WITH_METADATA, STAGE_KEPT_METADATA = range(5, 9)

PROGRESS: Final = (False, True, None)
RELEASED_MEMORY: Final = 4
"""Added to a step's progress if the shader owns fewer bytes than before."""
WITH_FACTS: Final = 8
"""Added to it if an analysis has claimed any."""
WORD: Final = 0xFFFFFFFF
NO_OFFSET: Final = WORD
BEFORE_ANY_STEP: Final = WORD


def pack(words: list[int]) -> bytes:
    return array("I", words).tobytes()


def unpack(data: bytes) -> list[int]:
    return array("I", data).tolist()


def text(data: bytes) -> list[int]:
    return [len(data), *unpack(data + bytes(4 - len(data) % 4))]
