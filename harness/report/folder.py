"""Writes every form of the report into one folder."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from ...ir.errors import NirfuzzError
from ...ir.text.scanner import Source
from ..campaign.summary import Finding, Summary
from ..check.replay import run_case
from ..model.case import Case, series
from ..model.target import Target
from ..model.verdict import Verdict
from ..support.files import make_folder, write_whole
from ..targets.registry import open_target, target_names
from .as_html import html_page
from .as_json import summary_json
from .as_junit import junit_xml
from .as_markdown import bug_report
from .cpp import cpp_test
from .cpp.unit_test import EXTRA_FILES_NOTE
from .driver_files import folder_of, write_driver_files


def _unit_test(finding: Finding, target: Target) -> str:
    if target.origin is None:
        raise NirfuzzError("the target is not Mesa")
    if target.driver:
        raise NirfuzzError("a driver's finding has its SPIR-V in place of a unit test")
    case = Case.parse(Source(finding.sample.text))
    outcome = run_case(case, target)
    if outcome.verdict is not finding.sample.symptom.verdict:
        raise NirfuzzError(f"the case now gives {outcome.verdict}")
    return cpp_test(target, case.shader, outcome, finding.name)


def _verdicts_of_releases(findings: Sequence[Finding]) -> dict[str, dict[str, Verdict]]:
    """By finding, what its case gives on each release of Mesa that is built here."""
    verdicts: dict[str, dict[str, Verdict]] = {finding.name: {} for finding in findings}
    for name in sorted(filter(series, target_names()), key=series) if findings else ():
        with suppress(NirfuzzError), open_target(name) as release:
            for finding in findings:
                with suppress(NirfuzzError):
                    case = Case.parse(Source(finding.sample.text))
                    verdicts[finding.name][name] = run_case(case, release).verdict
    return verdicts


def write_reports(summary: Summary, get_target: Callable[[], Target], folder: Path) -> list[str]:
    """`get_target` gives the campaign's, or raises why not. Returns what could not be written."""
    make_folder(folder)
    is_of_mesa = summary.description.startswith("Mesa")
    releases = _verdicts_of_releases(summary.findings if is_of_mesa else [])
    files: dict[str, list[str]] = {}
    missing = []
    for finding in summary.findings:
        stem = finding.path.stem
        names = files[finding.name] = [f"{stem}.md"]
        write_driver_files(finding, folder)
        try:
            source = _unit_test(finding, get_target())
        except NirfuzzError as error:
            missing.append(str(error))
            sentence = "There is no unit test for it."
            if folder_of(finding, folder):
                sentence = "Create a pipeline of the attached SPIR-V."
        else:
            write_whole(folder / f"{stem}.cpp", source)
            names.append(f"{stem}.cpp")
            sentence = "The attached unit test needs only Mesa's tree."
            if EXTRA_FILES_NOTE in source:
                sentence = "The attached unit test needs Mesa's tree, and the pass's own file."
        write_whole(
            folder / names[0],
            bug_report(summary, finding, sentence, releases.get(finding.name, {})),
        )
    write_whole(folder / "index.html", html_page(summary, files))
    write_whole(folder / "junit.xml", junit_xml(summary))
    write_whole(folder / "report.json", json.dumps(summary_json(summary), indent=2) + "\n")
    return missing
