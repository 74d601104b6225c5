"""All that a review found, from which its reports are written."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..campaign.summary import Finding, Summary, why_no_result
from ..model.verdict import EXIT_DEFECT, EXIT_INTERNAL_ERROR, EXIT_NO_RESULT
from ..rules.runner import Judgement
from .touched import Touched


@dataclass(frozen=True)
class UnrunLine:
    """A changed line that holds code, and never ran."""

    path: str
    number: int
    text: str


@dataclass(frozen=True)
class Review:
    """The campaign, the proofs of rules, and how much of the change they exercised."""

    base: str
    """Its short hash and subject."""
    campaign: Summary
    judgements: list[Judgement]
    touched: list[Touched]
    never_ran: list[UnrunLine]
    in_driver: Summary | None = None

    @property
    def campaigns(self) -> list[Summary]:
        return [self.campaign, self.in_driver] if self.in_driver else [self.campaign]

    @property
    def findings(self) -> list[Finding]:
        return [finding for campaign in self.campaigns for finding in campaign.findings]

    @property
    def refuted(self) -> list[Judgement]:
        return [j for j in self.judgements if j.refutation and not j.rule.is_known]

    @property
    def defects(self) -> int:
        in_rules = sum(judgement.verdict.is_defect for judgement in self.refuted)
        return in_rules + sum(finding.is_new_defect for finding in self.findings)

    @property
    def suspects(self) -> int:
        return len(self.refuted) + len(self.findings) - self.defects

    @cached_property
    def doubts(self) -> list[str]:
        """Why "no defect" would be too much to say."""
        return list(self._doubts())

    def _doubts(self) -> Iterator[str]:
        yield from (f"{t.kind} {t.name} was not exercised: {t.gap}" for t in self.touched if t.gap)
        for campaign in self.campaigns:
            if not campaign.is_finished:
                yield "the review was interrupted"
                continue
            # A right change may alter no result. What is touched says whether that is enough.
            same = why_no_result(campaign.settings, campaign.tally)
            yield from (doubt for doubt in campaign.doubts if doubt != same)
        has_run = any(touched.lines_run for touched in self.touched)
        if not has_run and not any(campaign.has_result for campaign in self.campaigns):
            yield "nothing that the change touches was exercised"

    @property
    def exit_code(self) -> int:
        if self.defects:
            return EXIT_DEFECT
        if any(campaign.tally.errors for campaign in self.campaigns):
            return EXIT_INTERNAL_ERROR
        return EXIT_NO_RESULT if self.doubts else 0
