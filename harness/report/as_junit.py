"""JUnit XML: a test for each finding, and one for each pass."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..campaign.summary import Summary
from ..model.verdict import EXIT_NO_RESULT
from .as_json import pass_counts
from .as_text import conclusion, count_lines, finding_lines

_NOT_XML = re.compile("[^\t\n\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit_xml(summary: Summary) -> str:
    settings, tally = summary.settings, summary.tally
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=f"nirfuzz {settings.target}")

    def add(group: str, name: str, result: str = "", message: str = "", text: str = "") -> None:
        case = SubElement(suite, "testcase", classname=group, name=name)
        if result:
            SubElement(case, result, message=message).text = text

    for finding in summary.findings:
        text = "\n".join(finding_lines(finding, settings.target))
        kind = "known" if finding.known else finding.sample.symptom.verdict
        result = "failure" if finding.is_new_defect else "skipped"
        name = finding.sample.symptom.pass_name
        add(name, finding.name, result, f"{kind}: {finding.headline}", text)
    with_findings = {finding.sample.symptom.pass_name for finding in summary.findings}
    for name, counts in pass_counts(tally).items():
        if name not in with_findings:
            add(name, "no finding", *(() if counts["changed"] else ("skipped", "nothing compared")))
    for name, reason in summary.omissions.dropped.items():
        add(name, "left out", "skipped", reason)
    for place in tally.errors:
        add("nirfuzz", place, "error", "cases were lost", summary.tracebacks.get(place, ""))
    if summary.exit_code == EXIT_NO_RESULT:
        add("nirfuzz", "the campaign has a result", "error", conclusion(summary))
    SubElement(suite, "system-out").text = "\n".join(count_lines(summary))
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    for element in (root, suite):
        element.attrib |= {key: str(len(list(suite.iter(tag)))) for key, tag in tags.items()}
        element.set("time", f"{tally.seconds['wall']:.3f}")
    indent(root)
    return _NOT_XML.sub("?", tostring(root, "unicode", xml_declaration=True)) + "\n"
