"""Rewrites the dumps of Mesa before 25.0 in today's syntax, line by line.

What is malformed passes through, so that the parser alone words the errors.
"""

import re
from collections.abc import Sequence

from ..errors import UnsupportedError
from .old_instructions import InstructionTranslator, Shape
from .old_names import HEADER_KEYS, SYSTEM_VALUES
from .rows import Row, original_column

_OLD = re.compile(
    r"\bblock\s++block_\d|\bssa_\d++\s++=|\(\d++\s++params\)|workgroup-size:|@scoped_barrier"
)
_DECLARATION = re.compile(r"\s*+decl_function\s++(\S++)\s++\((\d{1,4})\s++params\)")
_FIELD = re.compile(r"\s*+([a-z-]++):")
_SERIAL = re.compile(r"@(?=\d++(?:\s|$))")
_MOST_PARAMETERS = 256


def is_old(rows: Sequence[Row]) -> bool:
    # Comments of today's dumps may quote anything.
    code = "\n".join([row.text.partition("//")[0] for row in rows])
    return _OLD.search(code) is not None


def _variable(text: str) -> str:
    text = _SERIAL.sub("#", text).replace(" stream-cache-policy ", " non-temporal ")
    words = text.split()
    if "system" in words[:2] and words[-1] in SYSTEM_VALUES:
        return f"{text} (SYSTEM_VALUE_{SYSTEM_VALUES[words[-1]]})"
    return text


def in_todays_syntax(rows: Sequence[Row], path: str) -> list[Row]:
    result: list[Row] = []
    parameters: dict[str, dict[int, Shape]] = {}
    declarations: list[tuple[int, re.Match[str]]] = []
    registers: list[Row] = []
    body = None
    for row in rows:
        text, word = row.text, row.text.split(maxsplit=1)[0]
        if word == "impl":
            body = InstructionTranslator("".join(text.split()[1:2]), parameters)
            result.append(row)
        elif word == "decl_var":
            result.append(row.rewritten(_variable(text)))
        elif declared := _DECLARATION.match(text):
            declarations.append((len(result), declared))
            result.append(row)
        elif (field := _FIELD.match(text)) and field[1] in HEADER_KEYS:
            result.append(row.rewritten(text.replace(field[1], HEADER_KEYS[field[1]], 1)))
        elif field or body is None:
            result.append(row)
        else:
            try:
                made = [row.rewritten(line) for line in body.translate(text)]
            except UnsupportedError as error:
                column = original_column(text, row.original, len(text) - len(text.lstrip()))
                raise UnsupportedError(f"{path}:{row.number}:{column}: {error}") from error
            # A register used to be declared before the first block, and is now an instruction.
            if word == "decl_reg":
                registers += made
            else:
                result += [*made, *registers] if word == "block" else [*registers, *made]
                registers = []
    for position, declared in declarations:
        known = parameters.get(declared[1], {})
        # No dump gave the shapes. That of a parameter which is never passed or read cannot matter.
        count = min(int(declared[2]), _MOST_PARAMETERS)
        shapes = ", ".join(str(known.get(number, Shape(32, 1))) for number in range(count))
        text = f"decl_function {declared[1]} ({shapes}){declared.string[declared.end() :]}"
        result[position] = result[position].rewritten(text)
    return result
