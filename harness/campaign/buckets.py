"""Groups a store's examples into buckets: one for each cause, as nearly as can be told."""

from dataclasses import dataclass, field
from itertools import groupby

from ..reduction.shape import explains
from .ledger import Example, Ledger


@dataclass
class Bucket:
    example: Example
    """The one whose shape is part of all the others'."""
    related: list[Example] = field(default_factory=list)
    count: int = 0
    """Hits that were not reduced are shared out as those that were."""

    @property
    def reductions(self) -> int:
        return sum(example.reductions for example in (self.example, *self.related))

    @property
    def found_at(self) -> float:
        return min(example.found_at for example in (self.example, *self.related))


def buckets_of(ledger: Ledger) -> list[Bucket]:
    hits, found = ledger.hits(), []
    examples = sorted(ledger.examples(), key=lambda e: (e.sample.symptom, len(e.sample.shape)))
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
            bucket.count = hits[symptom] * bucket.reductions // reductions
        buckets[0].count = hits[symptom] - sum(bucket.count for bucket in buckets)
        found += buckets
    return found
