"""Rewrites the dumps of Mesa before 25.0 in today's syntax, line by line.

What is malformed passes through, so that the parser alone words the errors.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ..errors import UnsupportedError
from .old_instructions import InstructionTranslator, Shape
from .old_names import HEADER_KEYS
from .old_variables import OldVariables
from .rows import Row, original_column

_OLD = re.compile(
    r"\bblock\s++block_\d|\bssa_\d++\s++=|\(\d++\s++params\)|workgroup-size:|@scoped_barrier"
    r"|\bintrinsic\s++\w++\s*+\(|\bdecl_reg\s++vec|\breturning\s++void"
)
_DECLARATION = re.compile(r"\s*+decl_function\s++(\S++)\s++\((\d{1,4})\s++params\)")
_FIELD = re.compile(r"\s*+([a-z-]++):")
_RETURNING = re.compile(r"\s*+decl_function\s++(\S++)\s++(.*)\breturning\s++(\S++)\s*+$")
_SINCE_19 = re.compile(r"\bvec\d++\s++1\s|\bb32csel\b|\(\w++=|0x[0-9a-f]++ = |%\d")
"""1-bit booleans, or a form that came after them."""
_MOST_PARAMETERS = 256


def is_old(rows: Sequence[Row]) -> bool:
    # Comments of today's dumps may quote anything.
    code = "\n".join([row.text.partition("//")[0] for row in rows])
    return _OLD.search(code) is not None


def _unsupported(reason: str, row: Row, path: str) -> UnsupportedError:
    column = original_column(row.text, row.original, len(row.text) - len(row.text.lstrip()))
    return UnsupportedError(f"{path}:{row.number}:{column}: {reason}")


def _with_distinct_end_blocks(rows: Sequence[Row]) -> Iterator[Row]:
    """Until 2018 a function's end block was not numbered, and printed as a second `block_0`."""
    has_started = False
    for row in rows:
        words = row.text.split(maxsplit=2)
        is_block_0 = words == ["block", "block_0:"]
        yield row.rewritten("block block_00:") if is_block_0 and has_started else row
        has_started = (has_started or is_block_0) and words[0] != "impl"


def in_todays_syntax(rows: Sequence[Row], path: str) -> list[Row]:
    result: list[Row] = []
    parameters: dict[str, dict[int, Shape]] = {}
    declarations: list[tuple[int, re.Match[str]]] = []
    registers: list[Row] = []
    variables, is_in_a_function = OldVariables(), False
    is_snippet = not any(row.text.split(maxsplit=1)[0] == "impl" for row in rows)
    is_early = not any(_SINCE_19.search(row.text) for row in rows)
    translator = partial(
        InstructionTranslator, parameters=parameters, variables=variables, is_early=is_early
    )
    body = translator("main") if is_snippet else None
    for row in _with_distinct_end_blocks(rows):
        text, word = row.text, row.text.split(maxsplit=1)[0]
        if word == "impl":
            body = translator("".join(text.split()[1:2]))
            is_in_a_function = True
            result.append(row)
        elif word == "decl_var":
            result.append(row.rewritten(variables.declare(text, is_in_a_function)))
        elif returning := _RETURNING.match(text):
            if returning[2] or returning[3] != "void":
                reason = "no semantics for a function that passes variables; inline it first"
                raise _unsupported(reason, row, path)
            result.append(row.rewritten(f"decl_function {returning[1]} ()"))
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
                raise _unsupported(str(error), row, path) from error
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
