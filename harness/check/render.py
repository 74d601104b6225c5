"""An outcome as text for a person, and as JSON."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from ...interp.concrete.inputs import UNDEF_ONES, UNDEF_ZEROS, Input
from ...interp.interface import DISTINCT
from ...ir.text.printer import print_shader
from ..model.case import word_lines
from ..model.outcome import Outcome

_CONTEXT = 3
_MOST_LINES_TO_ALIGN = 5000
_NUMBERING = re.compile(r"%\d+|\bb\d+\b|\s+")


class Alignment(NamedTuple):
    """The lines of two shaders, matched for a diff."""

    old: list[str]
    new: list[str]
    matcher: difflib.SequenceMatcher[tuple[str, ...]]
    skipped: int
    """How many lines come before these."""
    is_cut: bool


def aligned(before: str, after: str) -> Alignment:
    """Matches the lines of two shaders despite renumbering, which a pass does to almost all.

    A line counts as changed if its text has, or if it takes an operand from another instruction.
    """
    old, new = before.splitlines()[1:], after.splitlines()[1:]
    old_keys, new_keys = _keys(old), _keys(new)
    pairs = enumerate(zip(old_keys, new_keys, strict=False))
    first_change = next((n for n, pair in pairs if pair[0] != pair[1]), 0)
    start = max(0, first_change - _CONTEXT) if len(old) > _MOST_LINES_TO_ALIGN else 0
    window = slice(start, start + _MOST_LINES_TO_ALIGN)
    matcher = difflib.SequenceMatcher(None, old_keys[window], new_keys[window], autojunk=False)
    return Alignment(old[window], new[window], matcher, start, len(old) > window.stop)


def shader_diff(before: str, after: str) -> list[str]:
    """A unified diff. Unchanged lines are shown as they are before."""
    old, new, matcher, start, is_cut = aligned(before, after)
    lines = ["--- before", "+++ after"]
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        lines.append(f"@@ -{start + group[0][1] + 2} +{start + group[0][3] + 2} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += ["+" + line for line in new[new_from:new_to] if kind != "equal"]
    if is_cut:
        lines.append(f"(only {_MOST_LINES_TO_ALIGN:,} lines from the first change are compared)")
    return lines


def _keys(lines: list[str]) -> list[tuple[str, ...]]:
    """Each line without its numbers, followed by the lines that define its operands, likewise."""
    definitions: dict[str, str] = {}
    keys = []
    for line in lines:
        text = _NUMBERING.sub("", line)
        values = re.findall(r"%\d+", line)
        defined = values.pop(0) if re.match(r"\s*[\dx]+\s+%\d+ =", line) else ""
        keys.append((text, *(definitions.get(value, "") for value in values)))
        # Links of different chains look alike, so a deref stands for its whole chain.
        definitions[defined] = "".join(keys[-1][:2]) if "=deref_" in text else text
    return keys


def _size_line(name: str, size: int) -> str:
    if name.endswith(f".{DISTINCT}"):
        return f"the elements of {name.rpartition('.')[0]} are all one image"
    return f"{name} is {size:,}" if re.search(r"\.[a-z]+$", name) else f"{name} has {size:,} bytes"


def input_lines(given: Input) -> list[str]:
    lines = word_lines(given)
    lines.append("everything else is zero" if lines else "all zero")
    lines += [
        f"{name} starts {at} bytes past the usual place of {under}"
        if under in given.aliases
        else f"{name} starts at {under}+{at}"
        for name, (under, at) in given.aliases.items()
    ]
    lines += [_size_line(name, size) for name, size in given.sizes.items()]
    if any(given.workgroup):
        lines.append(f"the workgroup's ID is {given.workgroup}")
    if given.undef != UNDEF_ZEROS:
        bits = (
            "all ones" if given.undef == UNDEF_ONES else f"random bits, from the seed {given.undef}"
        )
        lines.append(f"undefined values in the result are {bits}")
    return lines


def outcome_detail(outcome: Outcome) -> dict[str, Any]:
    """All that a report needs, as plain data. A campaign's store keeps this."""
    has_shaders = bool(outcome.signature)
    return outcome_json(outcome) | {
        "before": print_shader(outcome.before) if has_shaders and outcome.before else "",
        "after": print_shader(outcome.after) if has_shaders and outcome.after else "",
        "input_lines": input_lines(outcome.witness.input) if outcome.witness else [],
    }


def outcome_lines(outcome: Outcome) -> list[str]:
    return detail_lines(outcome_detail(outcome))


def detail_lines(detail: Mapping[str, Any], most_diff_lines: int | None = None) -> list[str]:
    chain = detail["chain"]
    lines = [": ".join(filter(None, [detail["verdict"], *chain[-1:], detail["message"]]))]
    if chain[:-1]:
        lines.append(f"after: {', '.join(chain[:-1])}")
    if detail["before"] and detail["after"]:
        diff = shader_diff(detail["before"], detail["after"])
        lines += ["", *diff[:most_diff_lines]]
        if most_diff_lines and len(diff) > most_diff_lines:
            lines.append(f"({len(diff) - most_diff_lines} more lines)")
    if detail["input_lines"]:
        lines += ["", "input:", *(f"  {line}" for line in detail["input_lines"])]
    if difference := detail["difference"]:
        lines += [
            f"first difference at {difference['location']}:",
            f"  before: {difference['source']}",
            f"  after:  {difference['target']}",
        ]
    return lines + [f"note: {text}" for text in detail["notes"]]


def input_json(given: Input) -> dict[str, object]:
    return {
        "words": {
            name: {str(at): word for at, word in words.items()}
            for name, words in given.words.items()
        },
        "aliases": {name: f"{under}+{at}" for name, (under, at) in given.aliases.items()},
        "sizes": given.sizes,
        "undef": given.undef,
        "workgroup": given.workgroup,
    }


def outcome_json(outcome: Outcome) -> dict[str, object]:
    witness = outcome.witness
    difference = witness and witness.difference
    return {
        "verdict": outcome.verdict,
        "pass": outcome.pass_name or None,
        "chain": list(map(str, outcome.chain)),
        "message": outcome.message,
        "input": witness and input_json(witness.input),
        "difference": difference and asdict(difference),
        "notes": outcome.notes,
    }
