"""All that a report says of a campaign, read from its store."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...ir.errors import NirfuzzError
from ..model.driver import DRIVER_MARK
from ..model.omissions import Omissions
from ..model.reach import Reach, Reached
from ..model.suspects import Suspects
from ..model.target import Target
from ..model.verdict import EXIT_DEFECT, EXIT_INTERNAL_ERROR, EXIT_NO_RESULT, Verdict
from ..reduction.shape import OLD, without_details
from .buckets import Bucket, buckets_of
from .harm import Harm, harm_of
from .known import KnownDefect
from .ledger import Ledger
from .settings import Settings
from .store import Store
from .tally import Tally
from .tasks import Sample

_STAGE_LINE = re.compile(r"^shader: MESA_SHADER_([A-Z_]+)$", re.MULTILINE)


@dataclass(frozen=True)
class Finding:
    """One bucket of failures, as a report shows it."""

    bucket: Bucket
    path: Path
    related: list[Path]
    known: KnownDefect | None
    reached: Reached | None = None
    """`None` until its reach has been sought."""
    least_reach: Reach = Reach.NIR
    """That which fails the campaign."""
    suspects: Suspects | None = None
    passes_on: str = ""
    """The release beside which the campaign ran, if that lacks this failure."""

    @property
    def name(self) -> str:
        return self.bucket.example.name

    @property
    def sample(self) -> Sample:
        return self.bucket.example.sample

    @property
    def headline(self) -> str:
        return str(self.sample.detail["message"]).partition("\n")[0]

    @property
    def words(self) -> list[str]:
        return sorted(without_details(self.sample.shape))

    @property
    def is_new_defect(self) -> bool:
        is_far_enough = self.reach.rank <= self.least_reach.rank
        return self.known is None and self.sample.symptom.verdict.is_defect and is_far_enough

    @property
    def reach(self) -> Reach:
        return Reach(self.reached.reach) if self.reached else Reach.NIR

    @property
    def drivers(self) -> list[str]:
        return self.reached.drivers if self.reached else []

    @property
    def may_reach_farther(self) -> bool:
        """Whether it is spared only because a search is missing, or was cut short."""
        is_spared = self.reach.rank > self.least_reach.rank
        return is_spared and not (self.reached and self.least_reach in self.reached.settles)

    @property
    def awaits_a_search(self) -> bool:
        is_unsettled = not (self.reached and self.reached.settles) or self.may_reach_farther
        return bool(self.bucket.reductions) and is_unsettled

    @property
    def harm(self) -> Harm:
        return harm_of(self.sample)

    @property
    def stages(self) -> list[str]:
        return [name.lower() for name in _STAGE_LINE.findall(self.sample.text)]

    @property
    def urgency(self) -> tuple[object, ...]:
        """The lowest comes first in a report."""
        is_unclear = not self.sample.symptom.verdict.is_defect
        ranks = self.reach.rank, self.harm.rank, -self.bucket.count
        return self.known is not None, is_unclear, not self.passes_on, *ranks, self.name


@dataclass(frozen=True)
class Summary:
    """A campaign's settings, counts and findings, from which every report is written."""

    folder: Path
    settings: Settings
    description: str
    """Of the target."""
    tally: Tally
    findings: list[Finding]
    """The most urgent first."""
    known: Sequence[KnownDefect]
    tracebacks: dict[str, str]
    is_finished: bool
    doubts: list[str]
    """Why "no new defect" would be too much to say."""
    omissions: Omissions = field(default_factory=Omissions)

    @property
    def exit_code(self) -> int:
        if any(finding.is_new_defect for finding in self.findings):
            return EXIT_DEFECT
        if self.tally.errors:
            return EXIT_INTERNAL_ERROR
        return 0 if self.has_result and not self.doubts else EXIT_NO_RESULT

    @property
    def has_result(self) -> bool:
        """A campaign in which no pass did anything has checked nothing."""
        if self.settings.baseline is not None:
            return bool(self.tally.baseline["ran"])
        is_excused = any(
            finding.known or finding.least_reach is not Reach.NIR for finding in self.findings
        )
        return is_excused or bool(self.tally.changed.total() and self.tally.verdicts[Verdict.OK])

    def state_of(self, defect: KnownDefect) -> str:
        if defect.is_gone:
            return "gone"
        is_seen = any(defect.matches(e.sample) for f in self.findings for e in f.bucket)
        return "seen" if is_seen else "not seen"


def remember_known(store: Store, known: Sequence[KnownDefect]) -> None:
    store.set_fact("known", list(map(asdict, known)))


def remember_target(store: Store, target: Target, passes: Collection[str]) -> None:
    """What later reports need: the passes that it leaves out, and this build for the C++ tests."""
    store.set_fact("omissions", asdict(target.omissions.for_campaign(passes)))
    target.keep_build()


def as_last_tried(known: Sequence[KnownDefect], store: Store) -> list[KnownDefect]:
    """`known`, with those marked as gone whose case passed when the campaign ran it."""
    gone = {fields["case"] for fields in store.fact("known") or () if fields["is_gone"]}
    return [replace(defect, is_gone=defect.case in gone) for defect in known]


def _doubts(store: Store, tally: Tally) -> Iterator[str]:
    if not store.fact("finished"):
        yield "the campaign has not come to its end; the command that began it resumes it"
    covered: dict[int, Fraction] = defaultdict(Fraction)
    for seed, _, shards in store.fact("parts") or ():
        covered[seed] += Fraction(1, shards)
    yield from (f"the shards cover only {c} of seed {seed}" for seed, c in covered.items() if c < 1)
    if unsorted := Ledger(store).unsorted():
        yield f"{unsorted:,} wrong results were not reduced, and may be other defects"
    if unstable := tally.baseline["unstable"]:
        yield f"{unstable:,} failures that the baseline lacks did not recur each time"
    unsupported, checks = tally.baseline["unsupported"], tally.baseline["checks"]
    if 2 * unsupported > checks:
        yield f"{unsupported:,} of the {checks:,} differing checks were unsupported"


def why_no_result(settings: Settings, tally: Tally) -> str:
    if not tally.checks.total() and not tally.totals["cases"]:
        return "no case was run"
    if settings.baseline is not None:
        return f"no shader that came out differently from {settings.baseline} was compared"
    if not tally.changed.total() and tally.verdicts[Verdict.OK]:
        return "no pass changed a shader"
    counts = ", ".join(f"{n:,} {verdict}" for verdict, n in (+tally.verdicts).most_common())
    return f"no check compared a changed shader ({counts or 'none ran'})"


def _reached(sample: Sample, sought: Mapping[str, Any], target: str) -> Reached | None:
    found = Reached(**sought[sample.key]) if sample.key in sought else None
    if (modules := sample.detail.get("spirv")) and not (found and found.drivers):
        own = [target.rpartition(DRIVER_MARK)[2]]
        return Reached(Reach.DRIVER, own, modules, settles=found.settles if found else [])
    return found


def _doubts_of_reach(findings: Sequence[Finding]) -> list[str]:
    new = (f for f in findings if not f.known and f.sample.symptom.verdict.is_defect)
    unsure = sum(finding.may_reach_farther for finding in new)
    return [f"the reach of {unsure:,} new defects is not settled"] * bool(unsure)


def summarise(
    store: Store, known: Sequence[KnownDefect] | None = None, least_reach: Reach | None = None
) -> Summary:
    """Without `known` or `least_reach`, it goes by what the campaign last ran with."""
    if (settings := store.settings) is None:
        raise NirfuzzError(f"the campaign in {store.folder} never started")
    defects = [KnownDefect(**fields) for fields in store.fact("known") or ()]
    if known is not None:
        defects = [*known, *(defect for defect in defects if defect.is_shipped)]

    # A cause is known by the closest of its symptoms. The user's own entries come first.
    closest = sorted(defects, key=lambda d: (d.is_shipped, -len(d.shape or ())))
    matched: dict[str, KnownDefect | None] = {}

    def is_regression(sample: Sample) -> bool:
        return bool(settings.release) and OLD not in sample.shape

    def match(sample: Sample) -> KnownDefect | None:
        if sample.key not in matched:
            usable = (d for d in closest if not (d.is_shipped and is_regression(sample)))
            matched[sample.key] = next((d for d in usable if d.matches(sample)), None)
        return matched[sample.key]

    def cause_of(sample: Sample) -> str:
        defect = match(sample)
        return defect.cause if defect else ""

    least = least_reach or Reach(store.fact("least_reach") or Reach.NIR)
    sought = store.fact("reached") or {}
    suspects = {key: Suspects.read(kept) for key, kept in (store.fact("suspects") or {}).items()}
    findings = [
        Finding(
            bucket,
            store.case_path(bucket.example.name),
            [store.case_path(example.name) for example in bucket.related],
            match(bucket.example.sample),
            _reached(bucket.example.sample, sought, settings.target),
            least,
            suspects.get(bucket.example.sample.key),
            settings.release * is_regression(bucket.example.sample),
        )
        # The failures of one patch may differ in their reach.
        for bucket in buckets_of(
            store, lambda s: least is not Reach.NIR or bool(match(s)), cause_of, suspects
        )
    ]
    findings.sort(key=lambda finding: finding.urgency)
    summary = Summary(
        store.folder,
        settings,
        store.fact("description"),
        tally := store.tally(),
        findings,
        defects,
        store.fact("tracebacks") or {},
        bool(store.fact("finished")),
        [*_doubts(store, tally), *_doubts_of_reach(findings)],
        Omissions(**store.fact("omissions") or {}),
    )
    if summary.has_result or summary.exit_code != EXIT_NO_RESULT:
        return summary
    return replace(summary, doubts=[*summary.doubts, why_no_result(settings, tally)])
