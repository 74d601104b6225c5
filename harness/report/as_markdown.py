"""A bug report for a person to read, check and file."""

import re

from ..campaign.summary import Finding, Summary
from ..check.failing import check_command
from ..check.render import detail_lines
from ..support.printable import printable


def _ticks(text: str, least: int) -> str:
    """More backticks than `text` has in a row, so that it cannot close them."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _block(text: str, language: str = "") -> str:
    return f"{_ticks(text, 3)}{language}\n{text.rstrip()}\n{_ticks(text, 3)}"


def _code(text: str) -> str:
    text = " ".join(text.split())
    padding = " " * ("`" in text)
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}"


def bug_report(summary: Summary, finding: Finding, unit_test: str) -> str:
    """`unit_test` is a sentence that says where the C++ test is, or why there is none."""
    sample, settings = finding.sample, summary.settings
    name, verdict, _ = sample.symptom
    chain = ", ".join(sample.detail["chain"])
    command = check_command("case.nir", settings.target)
    parts = [
        f"# {_code('nir_' + name)}: {verdict}",
        f"Seen on {_code(summary.description)}, with the passes {_code(chain)}.",
        "## What goes wrong",
        _block("\n".join(detail_lines(sample.detail)), "diff"),
        "## To reproduce",
        unit_test,
        f"With nirfuzz, save this case, and run {_code(command)}.",
        _block(sample.text),
    ]
    return printable("\n\n".join(parts)) + "\n"
