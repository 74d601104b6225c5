"""An outcome as text for a person, and as JSON."""

import difflib
import re
from dataclasses import asdict

from ..interp.inputs import UNDEF_ONES, UNDEF_ZEROS, Input
from ..ir.nodes import Shader
from ..ir.text.printer import print_shader
from .case import word_lines
from .outcome import Outcome

_CONTEXT = 3
_MOST_LINES_TO_ALIGN = 5000
_NUMBERING = re.compile(r"%\d+|\bb\d+\b|\s+")


def shader_diff(before: Shader, after: Shader) -> list[str]:
    """A unified diff that ignores renumbering, which a pass does to almost every line.

    Unchanged lines are shown as they are before. A line counts as changed if its text has, or if
    it takes an operand from another instruction.
    """
    old, new = (print_shader(shader).splitlines()[1:] for shader in (before, after))
    old_keys, new_keys = _keys(old), _keys(new)
    start = next((n for n, pair in enumerate(zip(old_keys, new_keys)) if pair[0] != pair[1]), 0)  # noqa: B905
    start = max(0, start - _CONTEXT)
    window = slice(start, start + _MOST_LINES_TO_ALIGN)
    matcher = difflib.SequenceMatcher(None, old_keys[window], new_keys[window], autojunk=False)
    old, new = old[window], new[window]
    lines = ["--- before", "+++ after"]
    for group in matcher.get_grouped_opcodes(_CONTEXT):
        lines.append(f"@@ -{start + group[0][1] + 2} +{start + group[0][3] + 2} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += ["+" + line for line in new[new_from:new_to] if kind != "equal"]
    if len(old_keys) > window.stop:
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
        definitions[defined] = text
    return keys


def input_lines(given: Input) -> list[str]:
    lines = word_lines(given)
    lines.append("everything else is zero" if lines else "all zero")
    lines += [f"{name} starts at {under}+{at}" for name, (under, at) in given.aliases.items()]
    lines += [f"{name} has {size:,} bytes" for name, size in given.sizes.items()]
    if any(given.workgroup):
        lines.append(f"the workgroup's ID is {given.workgroup}")
    if given.undef != UNDEF_ZEROS:
        bits = (
            "all ones" if given.undef == UNDEF_ONES else f"random bits, from the seed {given.undef}"
        )
        lines.append(f"undefined values in the result are {bits}")
    return lines


def outcome_lines(outcome: Outcome, most_diff_lines: int | None = None) -> list[str]:
    headline = [
        str(outcome.verdict),
        str(outcome.chain[-1]) if outcome.chain else "",
        outcome.message,
    ]
    lines = [": ".join(filter(None, headline))]
    if outcome.chain[:-1]:
        lines.append(f"after: {', '.join(map(str, outcome.chain[:-1]))}")
    if outcome.signature and outcome.before and outcome.after:
        diff = shader_diff(outcome.before, outcome.after)
        lines += ["", *diff[:most_diff_lines]]
        if most_diff_lines and len(diff) > most_diff_lines:
            lines.append(f"({len(diff) - most_diff_lines} more lines)")
    if outcome.witness:
        lines += ["", "input:", *(f"  {line}" for line in input_lines(outcome.witness.input))]
        if difference := outcome.witness.difference:
            lines += [
                f"first difference at {difference.location}:",
                f"  before: {difference.source}",
                f"  after:  {difference.target}",
            ]
    return lines + [f"note: {text}" for text in outcome.notes]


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
