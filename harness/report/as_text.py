"""The report that ends a campaign."""

from ..campaign.store import EXPOSED_CASE
from ..campaign.summary import Finding, Summary
from ..campaign.tally import Tally
from ..check.failing import check_command
from ..check.render import detail_lines
from ..model.driver import DRIVER_MARK, WHOLE_DRIVER
from ..model.reach import Reach
from .as_json import proof_counts
from .driver_files import folder_of
from .wording import suspect_lines

_DIFF_LINES_SHOWN = 40


def finding_lines(finding: Finding, target_name: str) -> list[str]:
    lines = detail_lines(finding.sample.detail, _DIFF_LINES_SHOWN) + suspect_lines(finding)
    return [*lines, f"to see it again: {check_command(finding.path, target_name)}", ""]


def change_rates(tally: Tally) -> list[str]:
    rates = (
        f"  {100 * tally.changed_shaders[name] / count:5.1f}% of {count:>6,}  {name}"
        for name, count in sorted((+tally.shaders).items())
    )
    return ["of the shaders made for each pass, it changed:", *rates]


def count_lines(summary: Summary, says_why: bool = True) -> list[str]:
    """What was checked, and all that was not. `says_why` adds why there may be no result."""
    settings, tally = summary.settings, summary.tally
    lines = [
        f"{settings.target}, seed {settings.seed}: {tally.totals['cases']:,} shaders in "
        f"{tally.seconds['wall']:.0f} s; of {tally.checks.total():,} checks, "
        f"{tally.changed.total():,} had a change to compare"
    ]
    if passed_over := tally.totals["passed_over"]:
        lines.append(
            f"{passed_over:,} more shaders met nothing rare in their pass, and were not checked"
        )
    if tally.native or tally.declined:
        lines.append(
            f"the native VM passed {tally.native['passed']:,} steps; the interpreter checked "
            f"{tally.native['audited']:,} of those again, and made "
            f"{tally.native['failed'] + tally.declined.total():,} others"
        )
    if tally.proofs:
        counts = ", ".join(f"{n:,} {verdict}" for verdict, n in proof_counts(tally).items())
        lines.append(f"{tally.proofs.total():,} went to the prover: {counts}")
    if tally.dropped:
        lines.append(
            f"dropped {tally.dropped.total():,} of {tally.totals['runs']:,} runs as undefined"
        )
    lines += [
        f"{count:,} check{'s' * (count != 1)}: {reason}"
        for reason, count in tally.undecided.most_common()
    ]
    lines += [f"{count:,} cases lost to an error: {at}" for at, count in tally.errors.items()]
    idle = sorted(name for name in +tally.checks if not tally.changed[name])
    if settings.baseline is not None:
        lines += _baseline_lines(summary) if says_why or tally.differing else []
    elif idle and DRIVER_MARK in settings.target and WHOLE_DRIVER in settings.passes:
        lines.append(f"no step of these was decided: {', '.join(idle)}")
    elif idle:
        lines.append(f"never changed a shader, and so went unchecked: {', '.join(idle)}")
    for defect in (defect for defect in summary.known if defect.is_gone):
        what = " ".join(filter(None, (defect.pass_name, defect.verdict, defect.note)))
        lines.append(f"a known defect is gone, as its case passes: {what}")
    return lines + summary.omissions.lines() + summary.doubts * says_why


def _baseline_lines(summary: Summary) -> list[str]:
    counts, name = summary.tally.baseline, summary.settings.baseline
    if not counts["differing"]:
        return [f"the patch was never exercised: no shader came out differently from {name}"]
    places = ", ".join(f"{n:,} in {at}" for at, n in (+summary.tally.differing).most_common())
    return [
        f"{counts['differing']:,} shaders came out differently from {name} ({places}): "
        f"{counts['ran']:,} ran, {counts['proved']:,} were proved, and {counts['bounded']:,} "
        "more within the loop bound",
        *[f"left out {counts['shared']:,} failures that {name} has too"] * bool(counts["shared"]),
        *[
            f"left out {counts['exposed']:,} failures in which the patch only leads to a defect "
            f"of {name}, such as {summary.folder / EXPOSED_CASE}"
        ]
        * bool(counts["exposed"]),
    ]


def conclusion(summary: Summary) -> str:
    findings = summary.findings
    if not findings and not summary.has_result:
        return "no result: nothing was compared"
    known = sum(finding.known is not None for finding in findings)
    new = sum(finding.is_new_defect for finding in findings)
    if not new and summary.doubts:
        return f"no result: no new defect, but {summary.doubts[0]}"
    unclear = sum(not (f.known or f.sample.symptom.verdict.is_defect) for f in findings)
    rest = len(findings) - known - new - unclear
    others = {"of less reach": rest, "suspects": unclear, "known": known}
    return ", ".join([f"defects: {new}", *(f"{kind}: {n}" for kind, n in others.items() if n)])


def summary_lines(summary: Summary, brief: bool) -> list[str]:
    lines = []
    for finding in [] if brief else summary.findings:
        lines += [] if finding.known else finding_lines(finding, summary.settings.target)
    lines += count_lines(summary)
    for finding in sorted(summary.findings, key=lambda finding: finding.known is None):
        name, verdict, _ = finding.sample.symptom
        marks = ["known"] * bool(finding.known) + ["not reduced"] * (not finding.bucket.reductions)
        marks += [f"{len(finding.related)} related"] * bool(finding.related)
        marks += [f"not on {finding.passes_on}"] * bool(finding.passes_on)
        if finding.reach is not Reach.NIR:
            marks.append(f"reach: {', '.join(finding.drivers) or finding.reach}")
        lines.append(f"  {verdict:<10} {name:<30} {finding.bucket.count:>6}x  {finding.path}")
        lines.append(f"{'':<13}{finding.headline}" + "".join(f" ({mark})" for mark in marks))
        if folder := folder_of(finding, summary.folder):
            lines.append(f"{'':<13}its SPIR-V and the step's NIR: {folder}")
    return [*lines, conclusion(summary)]
