"""A bug report for a person to read, check and file."""

from ..campaign.summary import Finding, Summary
from ..check.failing import check_command
from ..check.render import detail_lines
from ..support.printable import printable
from .markdown import block, code


def bug_report(summary: Summary, finding: Finding, unit_test: str) -> str:
    """`unit_test` is a sentence that says where the C++ test is, or why there is none."""
    sample, settings = finding.sample, summary.settings
    name, verdict, _ = sample.symptom
    chain = ", ".join(sample.detail["chain"])
    command = check_command("case.nir", settings.target)
    parts = [
        f"# {code('nir_' + name)}: {verdict}",
        f"Seen on {code(summary.description)}, with the passes {code(chain)}.",
        "## What goes wrong",
        block("\n".join(detail_lines(sample.detail)), "diff"),
        "## To reproduce",
        unit_test,
        f"With nirfuzz, save this case, and run {code(command)}.",
        block(sample.text),
    ]
    if left_out := summary.omissions.lines():
        parts += ["## What the campaign left out", block("\n".join(left_out))]
    return printable("\n\n".join(parts)) + "\n"
