"""A review's report: as text, as JSON, and as Markdown for a merge request."""

from dataclasses import asdict
from itertools import groupby

from ..check.render import detail_lines
from ..review.result import Review
from ..review.touched import Touched
from ..rules.report import finding_json, judgement_json, judgement_lines
from ..support.printable import printable
from .as_json import summary_json
from .as_text import count_lines, finding_lines
from .markdown import block, code

_MOST_ROWS = 25
_MOST_UNRUN_LINES = 60
_DIFF_LINES_SHOWN = 40


def review_json(review: Review) -> dict[str, object]:
    campaign, *in_driver = map(summary_json, review.campaigns)
    findings: list[object] = []
    for part in (campaign, *in_driver):
        listed = part["findings"]
        assert isinstance(listed, list)
        findings += listed
    touched = [
        {
            **{key: value for key, value in vars(t).items() if key not in ("never_ran", "gap")},
            "unexercised": t.gap or None,
        }
        for t in review.touched
    ]
    return campaign | {
        "base": review.base,
        "in_driver": next(iter(in_driver), None),
        "doubts": review.doubts,
        "findings": [*map(finding_json, review.refuted), *findings],
        "touched": touched,
        "never_ran": list(map(asdict, review.never_ran)),
        "rules": list(map(judgement_json, review.judgements)),
    }


def conclusion(review: Review) -> str:
    if not review.defects and review.doubts:
        return f"no result: no defect, but {review.doubts[0]}"
    return f"defects: {review.defects}" + f", suspects: {review.suspects}" * bool(review.suspects)


def _rows(review: Review) -> tuple[list[Touched], list[str]]:
    """What is unexercised comes first. The second part says what was left out."""
    rows = sorted(review.touched, key=lambda touched: not touched.gap)
    more = len(rows) - _MOST_ROWS
    return rows[:_MOST_ROWS], [f"and {more:,} more, which the JSON lists"] * (more > 0)


def _unrun_lines(review: Review) -> list[str]:
    lines = []
    for path, group in groupby(review.never_ran[:_MOST_UNRUN_LINES], lambda line: line.path):
        lines += [path, *(f"{line.number:>7}  {line.text.strip()}" for line in group)]
    more = len(review.never_ran) - _MOST_UNRUN_LINES
    return lines + [f"and {more:,} more, which the JSON lists"] * (more > 0)


def _counts(review: Review) -> list[str]:
    campaign = review.campaign
    lines = (
        count_lines(campaign, says_why=False)
        if campaign.tally.totals["cases"]
        else campaign.omissions.lines()
    )
    return lines + (count_lines(review.in_driver, says_why=False) if review.in_driver else [])


def review_lines(review: Review) -> list[str]:
    lines = [line for judgement in review.refuted for line in (*judgement_lines(judgement), "")]
    for campaign in review.campaigns:
        for finding in campaign.findings:
            lines += finding_lines(finding, campaign.settings.target)
    lines += [*_counts(review), "", f"the change since {review.base} touches:"]
    rows, more = _rows(review)
    for t in rows:
        lines.append(f"  {t.kind:<6} {t.name}")
        ran = f"{t.lines_run:,} of {t.lines_changed:,} changed lines ran, in {t.checks:,} checks"
        lines.append(f"{'':<9}{ran}; " + (f"NOT EXERCISED: {t.gap}" if t.gap else t.note))
    lines += more
    if review.never_ran:
        lines += ["", "changed lines that never ran:", *_unrun_lines(review)]
    return [*lines, "", f"the report is in {review.campaign.folder}", conclusion(review)]


def _cell(text: str) -> str:
    return code(text).replace("|", "\\|") if text else ""


def review_markdown(review: Review) -> str:
    parts = ["## nirfuzz review", f"{code(conclusion(review))}, since {code(review.base)}."]
    for judgement in review.refuted:
        parts.append(f"### {judgement.verdict}: a rule of {code(judgement.rule.pass_name)}")
        shown = (line for line in judgement_lines(judgement) if not line.endswith(".nir"))
        parts.append(block("\n".join(shown)))
    for finding in review.findings:
        name, verdict, _ = finding.sample.symptom
        parts.append(f"### {verdict} in {code(name)}")
        parts.append(
            block("\n".join(detail_lines(finding.sample.detail, _DIFF_LINES_SHOWN)), "diff")
        )
        case = block(finding.sample.text)
        parts.append(f"<details><summary>The case file</summary>\n\n{case}\n\n</details>")
    rows, more = _rows(review)
    table = ["| Kind | Name | Changed lines that ran | Checks | Result |", "|---|---|---|---|---|"]
    for t in rows:
        result = f"**Not exercised:** {_cell(t.gap)}" if t.gap else _cell(t.note)
        ran = f"{t.lines_run:,} of {t.lines_changed:,}"
        table.append(f"| {t.kind} | {_cell(t.name)} | {ran} | {t.checks:,} | {result} |")
    parts += ["### What the change touches", "\n".join(table), *more]
    if review.never_ran:
        parts += ["### Changed lines that never ran", block("\n".join(_unrun_lines(review)))]
    if counts := _counts(review):
        parts += ["### Counts", block("\n".join(counts))]
    return printable("\n\n".join(parts)) + "\n"
