"""Finds the dump in a file that holds more: a mail, an issue, or a piece of a CI log."""

import re
from collections.abc import Sequence
from itertools import groupby

from ..errors import ParseError
from .margins import margin_like, rows_of, without
from .rows import Row, check_length

_CODE = re.compile(
    r"\s*+(?:(?:con|div)\s++)?"
    r"(?:\}|(?:vec\d+\s++)?[\dx]+\s++(?:(?:con|div)\s++)?(?:%|ssa_)\d|@\w+\s*+(?:\(|$)"
    r"|intrinsic\s++\w+\s*+\(|block\s++b\w+:|decl_(?:var|function|reg)\s|impl\s++\S++\s*+\{)"
)
"""The start of a line that is surely NIR."""

_OPENING = re.compile(
    r"\s*+(?:shader:\s*+MESA_SHADER_|decl_(?:var|function)\s|impl\s++\S++\s*+\{\s*+$"
    r"|(?:struct|interface)\s[^{;]*+\{\s*+$|(?:workgroup|local)[_-]size:\s*+\d|options:\s*+\w+=)"
)
_STAGE = re.compile(r"\s*+(?=shader:\s*+MESA_SHADER_)")
_FIELD = re.compile(r"\s*+(?:(?:[a-z][\w-]*+|ray queries):\s*+\S|//|$)")
_DIRECTIVE = re.compile(r"\s*+//\s*+nirfuzz:")
_IMPL = re.compile(r"(?<!\w)impl\s++\S++\s*+\{\s*+$")
_FENCE = re.compile(r"\s*+(?:```|~~~)")
_GLSL_STRUCT_END = re.compile(r"\s*+\}[^;]*+;")
ELISION = re.compile(r"\s*+[\[<(]?\s*+(?:\.\.\.|\u2026|snip)\s*+[\]>)]?\s*+$")


def excerpt(lines: Sequence[str], path: str) -> list[Row]:
    """The rows from the dump's first line to its last, and any directives beside them.

    Nothing between those lines is left out but a reply in a mail, so that damage is never hidden.
    Text with no dump in it is returned whole, for the parser to say what it expected.
    """
    for number, line in enumerate(lines, 1):
        check_length(line, path, number)
    rows = _fenced(_without_other_margin(list(rows_of(lines))))
    if (start := _opening(rows)) is None:
        return rows
    depth = rows[start].quotes
    ends = (n for n in reversed(range(len(rows))) if _CODE.match(rows[n].text))
    end = 1 + next(
        (n for n in ends if rows[n].quotes == depth or _IMPL.search(rows[n].text)), start
    )
    if rows[end - 1].text.strip() != "}":
        end = len(rows)
    _refuse_a_second_shader(rows[start:end], path)
    if not _STAGE.match(rows[start].text):
        while start and rows[start - 1].quotes == depth and _FIELD.match(rows[start - 1].text):
            start -= 1
    directives = [row for row in (*rows[:start], *rows[end:]) if _DIRECTIVE.match(row.text)]
    return directives + _without_replies(rows[start:end], depth, path)


def _refuse_a_second_shader(rows: Sequence[Row], path: str) -> None:
    """The parser would stumble first on whatever stands between the two."""
    has_code = False
    for row in rows:
        if has_code and (stage := _STAGE.match(row.text)):
            reason = "a second shader starts here; a file must hold one, and `log` reads many"
            raise ParseError(reason, path, row.number, stage.end() + 1)
        has_code = has_code or bool(_IMPL.search(row.text))


def _without_other_margin(rows: list[Row]) -> list[Row]:
    samples = [
        row.text[: found.start()]
        for row in rows
        if "impl" in row.text and (found := _IMPL.search(row.text))
    ]
    if not samples or not all(sample.strip() for sample in samples) or "//" in samples[0]:
        return rows
    margin = margin_like(samples[0])
    return [without(margin, row) for row in rows]


def _fenced(rows: list[Row]) -> list[Row]:
    """Markdown's blocks that hold NIR, if there are any. Others may hold GLSL, or C."""
    parts = [
        list(part)
        for is_fence, part in groupby(rows, lambda row: bool(_FENCE.match(row.text)))
        if not is_fence
    ]
    marks = ("impl ", "impl\t", "decl_", "MESA_SHADER_", "nirfuzz:")
    kept = [
        part
        for part in parts
        if any(
            any(mark in row.text for mark in marks)
            and (_OPENING.match(row.text) or _DIRECTIVE.match(row.text))
            for row in part
        )
    ]
    return [row for part in kept for row in part] or rows


def _opening(rows: Sequence[Row]) -> int | None:
    struct = None
    for position, row in enumerate(rows):
        if struct is not None and row.text.strip() == "}":
            return struct
        if _GLSL_STRUCT_END.match(row.text):
            struct = None
        elif _OPENING.match(row.text):
            if not row.text.lstrip().startswith(("struct", "interface")):
                return position if struct is None else struct
            struct = position
    return struct


def _without_replies(quoted: Sequence[Row], depth: int, path: str) -> list[Row]:
    rows: list[Row] = []
    follows_code = False
    for row in quoted:
        text = row.text.strip()
        column = len(row.text) - len(row.text.lstrip()) + 1
        if row.quotes == depth or (_CODE.match(text) and _OPENING.match(text)):
            if ELISION.match(text):
                raise ParseError("part of the dump is left out here", path, row.number, column)
            rows.append(row)
        elif text and (follows_code or row.quotes > depth):
            reason = "the quoting changes inside the dump: did a mailer wrap a long line?"
            raise ParseError(reason, path, row.number, column)
        follows_code = bool(text) and row.quotes == depth
    return rows
