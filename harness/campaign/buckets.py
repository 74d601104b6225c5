"""Groups a store's examples into buckets: one for each cause, as nearly as can be told."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

from ..model.verdict import Verdict
from ..reduction.shape import Shape, explains
from .ledger import Example, Ledger
from .store import Store
from .tasks import Sample


@dataclass(eq=False)
class Bucket:
    """The examples that are taken to have one cause."""

    example: Example
    related: list[Example] = field(default_factory=list)
    count: int = 0
    """Hits that were not reduced are shared out as those that were."""

    @property
    def reductions(self) -> int:
        return sum(example.reductions for example in (self.example, *self.related))

    @property
    def found_at(self) -> float:
        return min(example.found_at for example in (self.example, *self.related))

    def take_in(self, other: "Bucket") -> None:
        self.related += [other.example, *other.related]
        self.count += other.count


def buckets_of(
    store: Store, stays_apart: Callable[[Sample], bool] = lambda _: False
) -> list[Bucket]:
    buckets, settings = _without_echoes(_by_shape(Ledger(store))), store.settings
    if not (settings and settings.baseline):
        return buckets
    apart = [bucket for bucket in buckets if stays_apart(bucket.example.sample)]
    return apart + _one_for_a_pass([bucket for bucket in buckets if bucket not in apart])


def _by_shape(ledger: Ledger) -> list[Bucket]:
    hits, found = ledger.hits(), []
    examples = sorted(
        ledger.examples(), key=lambda e: (e.sample.symptom, len(e.sample.shape), e.sample.size)
    )
    for symptom, alike in groupby(examples, lambda example: example.sample.symptom):
        buckets: list[Bucket] = []
        for example in alike:
            homes = (b for b in buckets if explains(b.example.sample.shape, example.sample.shape))
            if home := next(homes, None):
                home.related.append(example)
            else:
                buckets.append(Bucket(example))
        buckets.sort(key=lambda bucket: -bucket.reductions)
        reductions = sum(bucket.reductions for bucket in buckets)
        for bucket in buckets[1:]:
            bucket.count = max(1, hits[symptom] * bucket.reductions // (reductions or 1))
        buckets[0].count = hits[symptom] - sum(bucket.count for bucket in buckets)
        found += buckets
    return found


def _one_for_a_pass(buckets: list[Bucket]) -> list[Bucket]:
    """Against a baseline, the cause is known: it is the patch."""

    def rank(bucket: Bucket) -> tuple[str, bool, bool, int]:
        name, verdict, _ = bucket.example.sample.symptom
        return name, not verdict.is_defect, not bucket.reductions, -bucket.count

    leads: dict[str, Bucket] = {}
    for bucket in sorted(buckets, key=rank):
        if (lead := leads.setdefault(rank(bucket)[0], bucket)) is not bucket:
            lead.take_in(bucket)
    return list(leads.values())


def is_echo(sample: Sample, verdict: str | None, shape: Shape) -> bool:
    """Whether `sample` is a miscompile of that shape, seen through a float or a loop's exit."""
    is_indirect = sample.symptom.verdict in (Verdict.SUSPECT, Verdict.HANG)
    is_explained = bool(shape) and explains(shape, sample.shape)
    return verdict == Verdict.MISCOMPILE and is_indirect and is_explained


def _without_echoes(buckets: list[Bucket]) -> list[Bucket]:
    kept = []
    for bucket in buckets:
        sample = bucket.example.sample
        causes = (
            other
            for other in buckets
            if (cause := other.example.sample).symptom.pass_name == sample.symptom.pass_name
            and is_echo(sample, cause.symptom.verdict, cause.shape)
        )
        if home := next(causes, None):
            home.take_in(bucket)
        else:
            kept.append(bucket)
    return kept
