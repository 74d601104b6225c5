"""An outcome as text for a person, and as JSON."""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ...interp.concrete.inputs import UNDEF_ONES, UNDEF_ZEROS, Input
from ...interp.interface import DISTINCT
from ...ir.text.printer import print_shader
from ..model.case import word_lines
from ..model.outcome import Outcome
from .alignment import CONTEXT, MOST_LINES, aligned


def shader_diff(before: str, after: str) -> list[str]:
    """A unified diff. A value that both shaders have goes by its name in the first."""
    old, new, matcher, start, is_cut = aligned(before, after)
    lines = ["--- before", "+++ after"]
    for group in matcher.get_grouped_opcodes(CONTEXT):
        lines.append(f"@@ -{start + group[0][1] + 2} +{start + group[0][3] + 2} @@")
        for kind, old_from, old_to, new_from, new_to in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += ["+" + line for line in new[new_from:new_to] if kind != "equal"]
    if is_cut:
        lines.append(f"(only {MOST_LINES:,} lines from the first change are compared)")
    return lines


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
    if place := detail.get("called_at"):
        lines.append(f"called at {place}")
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
    modules = {each.stage.lower(): b64encode(each.spirv).decode() for each in outcome.sources}
    of_a_driver = {"called_at": outcome.place, "spirv": modules}
    return {
        "verdict": outcome.verdict,
        "pass": outcome.pass_name or None,
        "chain": list(map(str, outcome.chain)),
        "message": outcome.message,
        "input": witness and input_json(witness.input),
        "difference": difference and asdict(difference),
        "notes": outcome.notes,
    } | {key: value for key, value in of_a_driver.items() if value}
