"""A bug report for a person to read, check and file."""

from collections.abc import Mapping

from ..campaign.summary import Finding, Summary
from ..check.failing import check_command
from ..check.render import detail_lines
from ..model.verdict import Verdict
from ..support.printable import printable
from .markdown import block, code
from .wording import effect_of, reach_of, suspect_lines


def _releases(finding: Finding, verdicts: Mapping[str, Verdict]) -> list[str]:
    own = finding.sample.symptom.verdict
    groups = {
        "It fails on": [name for name, verdict in verdicts.items() if verdict is own],
        "It passes on": [name for name, verdict in verdicts.items() if verdict is Verdict.OK],
    }
    sentences = [f"{words} {', '.join(names)}." for words, names in groups.items() if names]
    return [" ".join(sentences)] * bool(sentences)


def bug_report(
    summary: Summary, finding: Finding, unit_test: str, releases: Mapping[str, Verdict]
) -> str:
    """`unit_test` is a sentence that says where the C++ test is, or why there is none."""
    sample, settings = finding.sample, summary.settings
    name, verdict, _ = sample.symptom
    chain = ", ".join(sample.detail["chain"])
    command = check_command("case.nir", settings.target)
    sources = finding.reached.glsl if finding.reached else {}
    parts = [
        f"# {code('nir_' + name)}: {verdict}",
        effect_of(finding, code),
        f"Seen on {code(summary.description)}, with the passes {code(chain)}.",
        *_releases(finding, releases),
        "## Where it shows",
        reach_of(finding, code),
        *["SPIRV-Cross gives this GLSL for the attached modules."] * bool(sources),
        *(block(text, "glsl") for text in sources.values()),
        "## What goes wrong",
        block("\n".join(detail_lines(sample.detail)), "diff"),
        *([block("\n".join(suspects))] if (suspects := suspect_lines(finding)) else []),
        "## To reproduce",
        unit_test,
        f"With nirfuzz, save this case, and run {code(command)}.",
        block(sample.text),
    ]
    if left_out := summary.omissions.lines():
        parts += ["## What the campaign left out", block("\n".join(left_out))]
    return printable("\n\n".join(parts)) + "\n"
