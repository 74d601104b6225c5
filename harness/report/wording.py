"""What a finding does and where it shows, each in one sentence."""

from collections.abc import Callable
from itertools import groupby
from typing import TypeAlias

from ..campaign.harm import Harm
from ..campaign.summary import Finding
from ..model.reach import Reach
from ..model.verdict import Verdict

Quote: TypeAlias = Callable[[str], str]
"""Marks the text that comes from a case or from Mesa."""

_DEEDS = {
    Verdict.CRASH: "crashes on a valid {}",
    Verdict.HANG: "does not return from a valid {}",
    Verdict.INVALID: "turns a valid {} into invalid NIR",
    Verdict.CONTRACT: "breaks a rule of NIR on a valid {}",
    Verdict.SUSPECT: "changes the result of a {} in a way that may be allowed",
}
_WRONG_RESULT = "changes what a {} does"


def effect_of(finding: Finding, quote: Quote = str) -> str:
    name, verdict, _ = finding.sample.symptom
    shader = f"{' and '.join(finding.stages)} {'pipeline' if finding.stages[1:] else 'shader'}"
    is_wrong = finding.harm in (Harm.WRONG_CODE, Harm.LAST_BIT)
    deed = f"{quote(name)} {(_WRONG_RESULT if is_wrong else _DEEDS[verdict]).format(shader)}"
    if is_wrong and (found := finding.sample.detail["difference"]):
        slightly = ", in a last bit or the sign of a zero" * (finding.harm is Harm.LAST_BIT)
        place, wrong, right = (quote(found[key]) for key in ("location", "target", "source"))
        return f"{deed}{slightly}: {place} is {wrong} where it should be {right}."
    return f"{deed}: {quote(finding.headline.rstrip('.'))}."


def age_of(finding: Finding, quote: Quote = str) -> str:
    return f"Its case passes on {quote(finding.passes_on)}." * bool(finding.passes_on)


def reach_of(finding: Finding, quote: Quote = str) -> str:
    if not (reached := finding.reached):
        return "Its reach has not been sought."
    if finding.reach is Reach.DRIVER:
        return f"It recurs from valid SPIR-V inside {', '.join(map(quote, reached.drivers))}."
    if finding.reach is Reach.NIR and not reached.settles:
        return f"The search for its reach was cut short: {quote(reached.obstacle)}."
    if finding.reach is Reach.NIR:
        return f"Only hand-built NIR is known to show it: {quote(reached.obstacle)}."
    chain = f"through {quote(reached.passes)}"
    if options := ", ".join(f"{name}={value}" for name, value in reached.options.items()):
        chain += f", with the options {quote(options)}"
    return f"It recurs from valid SPIR-V {chain}. No driver is known to show it."


def suspect_lines(finding: Finding) -> list[str]:
    """A heading, and then each line of Mesa's under the name of its function."""
    if not (suspects := finding.suspects):
        return []
    if not suspects.lines:
        return [f"No suspect lines: {suspects.basis}."]
    lines = [f"Suspect lines: {suspects.basis}."]
    for (file, function), run in groupby(suspects.lines, lambda line: (line.file, line.function)):
        lines += [f"{file}, {function}", *(f"{line.line:>7}  {line.text}" for line in run)]
    return lines
