"""One HTML page that needs no script and no other file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..campaign.summary import Finding, Summary
from ..check.alignment import aligned
from ..check.failing import check_command
from ..support.printable import printable
from .as_json import pass_counts
from .as_text import conclusion, count_lines
from .wording import age_of, effect_of, reach_of, suspect_lines

_PLOT_WIDTH, _PLOT_HEIGHT = 600, 110


class _Row(NamedTuple):
    is_changed: bool
    before: str
    after: str


def _side_by_side(before: str, after: str) -> Iterator[_Row]:
    alignment = aligned(before, after)
    for kind, old_from, old_to, new_from, new_to in alignment.matcher.get_opcodes():
        sides = alignment.old[old_from:old_to], alignment.new[new_from:new_to]
        yield from (_Row(kind != "equal", *pair) for pair in zip_longest(*sides, fillvalue=""))


def _plot_points(summary: Summary) -> str:
    """A staircase that rises by one at each finding."""
    seconds = summary.tally.seconds["wall"] or 1
    times = sorted(finding.bucket.found_at for finding in summary.findings)
    corners = [(0.0, 0)]
    for number, time in enumerate(times):
        corners += [(time, number), (time, number + 1)]
    corners.append((seconds, len(times)))
    return " ".join(
        f"{_PLOT_WIDTH * time / seconds:.1f},{_PLOT_HEIGHT * (1 - n / (len(times) or 1)):.1f}"
        for time, n in corners
    )


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"thousands": "{:,}".format, "duration": _duration}
    return environment.get_template("page.html")


def _facets(finding: Finding) -> dict[str, Sequence[str]]:
    """What the page can filter by."""
    return {
        "reach": [finding.reach],
        "driver": finding.drivers,
        "stage": finding.stages,
        "pass": [finding.sample.symptom.pass_name],
    }


class _Filters:
    """Gives each value a class of its own, so that no text of a store's becomes CSS."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.counts = Counter(
            (facet, value)
            for finding in findings
            for facet, values in _facets(finding).items()
            for value in set(values)
        )
        self.classes = {pair: f"v{number}" for number, pair in enumerate(sorted(self.counts))}

    def of(self, finding: Finding) -> str:
        facets = _facets(finding).items()
        return " ".join(self.classes[facet, value] for facet, values in facets for value in values)


def html_page(summary: Summary, files: Mapping[str, list[str]]) -> str:
    """`files` has the names of the files beside the page, by finding."""
    page = _template().render(
        summary=summary,
        findings=summary.findings,
        filters=_Filters(summary.findings),
        age_of=age_of,
        effect_of=effect_of,
        reach_of=reach_of,
        suspect_lines=suspect_lines,
        files=files,
        conclusion=conclusion(summary),
        counts=count_lines(summary),
        passes=pass_counts(summary.tally),
        plot={"points": _plot_points(summary), "width": _PLOT_WIDTH, "height": _PLOT_HEIGHT},
        side_by_side=_side_by_side,
        check_command=check_command,
    )
    return printable(page)
