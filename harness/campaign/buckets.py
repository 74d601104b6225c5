"""Groups a store's examples into buckets: one for each cause, as nearly as can be told."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, groupby

from ..check.failing import Symptom
from ..model.suspects import Suspects
from ..model.verdict import Verdict
from ..passes.composites import RUNS
from ..reduction.shape import OLD, Shape, explains, needs_unreachable_code, without_details
from .kinds import is_of_kind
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

    def __iter__(self) -> Iterator[Example]:
        return iter((self.example, *self.related))

    @property
    def reductions(self) -> int:
        return sum(example.reductions for example in self)

    @property
    def found_at(self) -> float:
        return min(example.found_at for example in self)

    def take_in(self, other: "Bucket") -> None:
        self.related += other
        self.count += other.count


def buckets_of(
    store: Store,
    stays_apart: Callable[[Sample], bool] = lambda _: False,
    cause_of: Callable[[Sample], str] = lambda _: "",
    suspects: Mapping[str, Suspects] | None = None,
) -> list[Bucket]:
    """`cause_of` names the cause of a sample where that is known. No other joins its bucket."""
    by_cause: dict[str, list[Bucket]] = defaultdict(list)
    for bucket in _by_shape(Ledger(store), cause_of):
        by_cause[cause_of(bucket.example.sample)].append(bucket)
    buckets = _without_echoes(_by_kind(by_cause.pop("", [])))
    buckets = _by_lines(buckets, suspects or {}, stays_apart)
    buckets += map(_joined, by_cause.values())
    if not (store.settings and store.settings.baseline):
        return buckets
    apart = [bucket for bucket in buckets if stays_apart(bucket.example.sample)]
    return apart + _one_for_a_pass([bucket for bucket in buckets if bucket not in apart])


def _has_the_shape(home: Bucket, sample: Sample) -> bool:
    own = home.example.sample.shape
    return explains(without_details(own), sample.shape) and (OLD in own) == (OLD in sample.shape)


def _by_shape(ledger: Ledger, cause_of: Callable[[Sample], str]) -> list[Bucket]:
    def order(example: Example) -> tuple[Symptom, int, bool, int]:
        sample = example.sample
        return (
            sample.symptom,
            len(without_details(sample.shape)),
            not example.reductions,
            sample.size,
        )

    hits, found = ledger.hits(), []
    for symptom, alike in groupby(sorted(ledger.examples(), key=order), lambda e: order(e)[0]):
        by_cause: dict[str, list[Bucket]] = defaultdict(list)
        for example in alike:
            kin = by_cause[cause_of(example.sample)]
            if home := next((b for b in kin if _has_the_shape(b, example.sample)), None):
                home.related.append(example)
            else:
                kin.append(Bucket(example))
        buckets = sorted(chain(*by_cause.values()), key=lambda bucket: -bucket.reductions)
        reductions = sum(bucket.reductions for bucket in buckets)
        for bucket in buckets[1:]:
            bucket.count = max(1, hits[symptom] * bucket.reductions // (reductions or 1))
        buckets[0].count = hits[symptom] - sum(bucket.count for bucket in buckets)
        found += buckets
    return found


def _precedence(bucket: Bucket) -> tuple[object, ...]:
    """The lowest leads the others of its cause. It does not shift as the counts grow."""
    example, sample = bucket.example, bucket.example.sample
    is_indirect = sample.symptom.pass_name in RUNS
    words = len(without_details(sample.shape))
    gravity = not sample.symptom.verdict.is_defect, sample.symptom.verdict is not Verdict.MISCOMPILE
    return not example.reductions, is_indirect, gravity, words, example.found_at


def _joined(buckets: list[Bucket]) -> Bucket:
    lead, *others = sorted(buckets, key=_precedence)
    for other in others:
        lead.take_in(other)
    return lead


def _by_kind(buckets: list[Bucket]) -> list[Bucket]:
    def is_like(home: Bucket, bucket: Bucket) -> bool:
        lead, sample = home.example.sample, bucket.example.sample
        if needs_unreachable_code(lead.shape) or needs_unreachable_code(sample.shape):
            shapes = [example.sample.shape for example in (*home, *bucket)]
            return all(map(needs_unreachable_code, shapes)) and len({OLD in s for s in shapes}) == 1
        return is_of_kind(sample.symptom, lead.symptom) and _has_the_shape(home, sample)

    return _gathered(buckets, is_like)


def _by_lines(
    buckets: list[Bucket], suspects: Mapping[str, Suspects], stays_apart: Callable[[Sample], bool]
) -> list[Bucket]:
    """Two cases have one cause if most of the lines that only one runs are the other's too."""

    def own_places(bucket: Bucket) -> set[str]:
        found = suspects.get(bucket.example.sample.key)
        return set(found.own_places) if found and not stays_apart(bucket.example.sample) else set()

    def is_like(home: Bucket, bucket: Bucket) -> bool:
        fewer, more = sorted(map(own_places, (home, bucket)), key=len)
        return 2 * len(fewer & more) > len(fewer)

    return _gathered(buckets, is_like) if suspects else buckets


def _gathered(buckets: list[Bucket], is_like: Callable[[Bucket, Bucket], bool]) -> list[Bucket]:
    homes: list[Bucket] = []
    for bucket in sorted(buckets, key=_precedence):
        if home := next((home for home in homes if is_like(home, bucket)), None):
            home.take_in(bucket)
        else:
            homes.append(bucket)
    return homes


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
            and is_echo(sample, cause.symptom.verdict, without_details(cause.shape))
        )
        if home := next(causes, None):
            home.take_in(bucket)
        else:
            kept.append(bucket)
    return kept
