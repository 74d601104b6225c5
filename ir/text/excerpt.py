"""Finds the dump in a file that holds more: a mail, an issue, or a piece of a CI log."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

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
_GLUED_FENCE = re.compile(r"`{3,}+|~{3,}+|</?(?:pre|code)>")
_IN_A_SNIPPET = re.compile(
    r"[^/]*?(?:%|ssa_)\d++\S*+\s*+=\s|[\s+-]*+(?:(?:con|div)\s++)?(?:@\w++\s*+\(|intrinsic\s++\w++\s*+\("
    r"|if\s++(?:%|ssa_|r)\d.*\{|loop\s*+(?://.*)?\{|r\d++\S*+\s++=\s|(?:break|continue|return|halt)\s*+$"
    r"|call\s++\S++\s++(?:%|ssa_)\d|(?:vec\d++\s++)?(?:1|8|16|32|64)(?:x\d++)?\s*+%?$)"
)
"""A line that may be NIR, if damaged. To skip it as prose would change what a snippet says."""
_DIFF = re.compile(r"\s*+[+-]")
_GLSL_STRUCT_END = re.compile(r"\s*+\}[^;]*+;")
ELISION = re.compile(r"\s*+[\[<(]?\s*+(?:\.\.\.|\u2026|snip)\s*+[\]>)]?\s*+$")


def excerpt(lines: Sequence[str], path: str) -> list[Row]:
    """The rows from the dump's first line to its last, and any directives beside them.

    Nothing between those lines is left out but a reply in a mail, so that damage is never hidden.
    Text with no dump in it is returned whole, for the parser to say what it expected.
    """
    for number, line in enumerate(lines, 1):
        check_length(line, path, number)
    rows = _without_other_margin([part for row in rows_of(lines) for part in _unglued(row)])
    if not any(map(_is_impl, rows)) and any(map(_is_instruction, rows)):
        return _snippet(rows, path)
    rows = _fenced(rows)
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


def _unglued(row: Row) -> Iterator[Row]:
    """With each fence on a row of its own. What is blanked keeps the columns."""
    text = row.text
    fences = list(islice(_GLUED_FENCE.finditer(text), 4))
    if not fences or text.lstrip().startswith("// |"):
        yield row
        return
    start = 0
    for fence in (*fences, None):
        part = text[start : fence.start() if fence else None]
        # What follows a fence is most often the name of a language.
        if part.strip() and (not start or len(part.split()) > 1):
            yield row._replace(text=" " * start + part)
        if fence:
            yield row._replace(text="```")
            start = fence.end()


def _is_impl(row: Row) -> bool:
    return "impl" in row.text and _IMPL.search(row.text) is not None


def _is_instruction(row: Row) -> bool:
    if _CODE.match(row.text):
        return not row.text.lstrip().startswith(("}", "decl_var", "decl_function"))
    return _IN_A_SNIPPET.match(row.text) is not None


def _snippet(rows: list[Row], path: str) -> list[Row]:
    """Bare code, from its first line or declaration to its last."""
    blocks = [part for part in _between_fences(rows) if any(_CODE.match(row.text) for row in part)]
    code = [part for part in blocks if any(map(_is_instruction, part))] or [rows]
    if len(code) > 1:
        second = next(filter(_is_instruction, code[1]))
        reason = "a second snippet starts here; a file must hold one"
        raise ParseError(reason, path, second.number, _column(second))
    (part,) = code
    places = [n for n, row in enumerate(part) if _is_instruction(row) or row.text.strip() == "}"]
    first = next(n for n in places if _is_instruction(part[n]))
    start = min(first, first if (opening := _opening(part)) is None else opening)
    for row in part[start : places[-1] + 1]:
        if _DIFF.match(row.text) and _is_instruction(row):
            reason = "this is a diff; give the code before and after it as two files"
            raise ParseError(reason, path, row.number, _column(row))
    inside = _without_replies(part[start : places[-1] + 1], part[start].quotes, path)
    return [row for row in rows if _DIRECTIVE.match(row.text) and row not in inside] + inside


def _column(row: Row) -> int:
    return len(row.text) - len(row.text.lstrip()) + 1


def _between_fences(rows: list[Row]) -> list[list[Row]]:
    return [
        list(part)
        for is_fence, part in groupby(rows, lambda row: bool(_FENCE.match(row.text)))
        if not is_fence
    ]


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
    marks = ("impl ", "impl\t", "decl_", "MESA_SHADER_", "nirfuzz:")
    kept = [
        part
        for part in _between_fences(rows)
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
        column = _column(row)
        if row.quotes == depth or (_CODE.match(text) and _OPENING.match(text)):
            if ELISION.match(text):
                raise ParseError("part of the dump is left out here", path, row.number, column)
            rows.append(row)
        elif text and (follows_code or row.quotes > depth):
            reason = "the quoting changes inside the dump: did a mailer wrap a long line?"
            raise ParseError(reason, path, row.number, column)
        follows_code = bool(text) and row.quotes == depth
    return rows
