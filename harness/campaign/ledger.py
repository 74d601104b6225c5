"""Files failures in a store: it counts them all, queues a few, and keeps one for each shape."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

from ..check.failing import Symptom
from ..model.verdict import Verdict
from ..reduction.shape import Shape, explains, goes_by_its_signature
from .store import Store
from .tasks import Origin, Reduction, Sample

_MOST_QUEUED = 6
_MOST_EXAMPLES = 64
"""Both are for one symptom, and bound the store however often a bug fires."""
_SMALL_ENOUGH = 15
_MOST_TRIES = 3
"""A failure without a shape is reduced until one of these two is reached."""


@dataclass(frozen=True)
class Example:
    """A failing case that the store keeps."""

    name: str
    sample: Sample
    reductions: int
    """How many hits were reduced to its shape. With none, it is a hit as it was found."""
    found_at: float
    """In seconds of the campaign."""
    original: str
    """The case before it was reduced."""


def _symptom(row: sqlite3.Row) -> Symptom:
    return Symptom(row["pass"], Verdict(row["verdict"]), row["signature"])


def _shape(row: sqlite3.Row) -> Shape:
    return frozenset(json.loads(row["shape"]))


class Ledger:
    """Counts every failure, and decides which are kept and which is reduced next."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._run = store.database.execute
        self.added: list[str] = []
        """The names of new examples, for the caller to announce and clear."""

    def hits(self) -> dict[Symptom, int]:
        return {_symptom(row): row["hits"] for row in self._run("SELECT * FROM symptoms")}

    def examples(self) -> list[Example]:
        def example(row: sqlite3.Row) -> Example:
            origin, detail = Origin(*json.loads(row["origin"])), json.loads(row["detail"])
            sample = Sample(_symptom(row), origin, row["text"], row["size"], _shape(row), detail)
            return Example(row["name"], sample, row["reductions"], row["found_at"], row["original"])

        rows = self._run("SELECT * FROM examples JOIN symptoms USING (label) ORDER BY name")
        return list(map(example, rows))

    def count(self, symptom: Symptom, hits: int = 0, seconds: float = 0) -> None:
        """`seconds` went to reducing it."""
        self._run(
            "INSERT INTO symptoms VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (label) DO UPDATE "
            "SET hits = hits + excluded.hits, seconds = seconds + excluded.seconds",
            (symptom.label, *symptom, hits, seconds),
        )

    def _kept(self, symptom: Symptom) -> list[sqlite3.Row]:
        query = "SELECT * FROM examples WHERE label = ? ORDER BY rowid"
        return self._run(query, (symptom.label,)).fetchall()

    def add_hit(self, sample: Sample, now: float) -> None:
        """One that may be a new defect is kept at once, so that nothing rests on its reduction."""
        label = sample.symptom.label
        is_kept = self.keep(sample, 0, now, sample.text)
        query = "SELECT key FROM queue WHERE label = ? ORDER BY urgent, key"
        queued = self._run(query, (label,)).fetchall()
        if not is_kept and goes_by_its_signature(sample.shape):
            kept = self._kept(sample.symptom)
            first = next((row for row in kept if explains(_shape(row), sample.shape)), kept[0])
            is_done = first["size"] <= _SMALL_ENOUGH or first["reductions"] >= _MOST_TRIES
            is_explained = self._is_explained(sample.symptom, sample.shape)
            if queued or (is_explained and is_done):
                return
        is_urgent = is_kept or not self._is_explained(sample.symptom, sample.shape)
        if len(queued) >= _MOST_QUEUED:
            # The oldest that is not urgent goes. Failing that, this one does.
            query = "DELETE FROM queue WHERE key = ? AND (NOT urgent OR ?)"
            if not self._run(query, (queued[0]["key"], is_kept)).rowcount:
                return
        self._run(
            "INSERT INTO queue (label, urgent, shape, origin, text) VALUES (?, ?, ?, ?, ?)",
            (label, is_urgent, *_encoded(sample), sample.text),
        )

    def _is_explained(self, symptom: Symptom, shape: Shape) -> bool:
        """A hit that lacks part of every reduced shape cannot be any of those defects."""
        return any(
            row["reductions"] and explains(_shape(row), shape) for row in self._kept(symptom)
        )

    def unsorted(self) -> int:
        """How many wrong results wait to be reduced, and fit no bucket."""
        rows = self._run("SELECT shape FROM queue WHERE urgent")
        return sum(not goes_by_its_signature(_shape(row)) for row in rows)

    def next_reduction(self, only_urgent: bool, running: Collection[Reduction]) -> Reduction | None:
        """That of the symptom that has had the least time, among those not being reduced."""
        busy = {reduction.symptom for reduction in running}
        rows = self._run(
            "SELECT key, pass, verdict, signature FROM queue JOIN symptoms USING (label) "
            "WHERE urgent >= ? ORDER BY urgent DESC, seconds, key DESC",
            (only_urgent,),
        ).fetchall()
        for row in (row for row in rows if _symptom(row) not in busy):
            query = "SELECT origin, text FROM queue WHERE key = ?"
            origin, text = self._run(query, (row["key"],)).fetchone()
            return Reduction(row["key"], _symptom(row), Origin(*json.loads(origin)), text)
        return None

    def finish(self, task: Reduction, reduced: Sample | None, seconds: float, now: float) -> None:
        self._run("DELETE FROM queue WHERE key = ?", (task.key,))
        self.count(task.symptom, seconds=seconds)
        if reduced is None:
            return
        self.keep(reduced, 1, now, task.text)
        query = "SELECT key, shape FROM queue WHERE label = ? AND urgent"
        for row in self._run(query, (task.symptom.label,)).fetchall():
            if self._is_explained(task.symptom, _shape(row)):
                self._run("UPDATE queue SET urgent = 0 WHERE key = ?", (row["key"],))

    def withdraw(self, task: Reduction) -> None:
        """Takes back a hit that has turned out to be no finding."""
        self._run("DELETE FROM queue WHERE key = ?", (task.key,))
        self.count(task.symptom, -1)
        for row in self._kept(task.symptom):
            if not row["reductions"] and row["original"] == task.text:
                self._run("DELETE FROM examples WHERE name = ?", (row["name"],))
                self._store.case_path(row["name"]).unlink(missing_ok=True)
                self.added = [name for name in self.added if name != row["name"]]

    def keep(self, sample: Sample, reductions: int, now: float, original: str) -> bool:
        """Counts it for the example that explains it, or else makes it a new one and says so.

        A symptom has at most one example that is not reduced, until a shape explains that.
        """
        kept, shape = self._kept(sample.symptom), sample.shape
        raw = next((row for row in kept if not row["reductions"]), None)
        explaining = (row for row in kept if row["reductions"] and explains(_shape(row), shape))
        home = max(explaining, key=lambda row: len(_shape(row)), default=None)
        if not reductions and (home or raw):
            return False
        if raw and (explains(shape, _shape(raw)) or raw["original"] == original):
            home, is_better = raw, True
        else:
            is_better = not home or (_shape(home) == shape and sample.size < home["size"])
        if not home and len(kept) >= _MOST_EXAMPLES:
            return False
        names = (f"{sample.symptom.label}-{number}" for number in count(1))
        taken = {row["name"] for row in kept}
        name = home["name"] if home else next(free for free in names if free not in taken)
        if not home:
            self._run(
                "INSERT INTO examples VALUES (?, ?, '', 0, 0, ?, '', '', '', '')",
                (name, sample.symptom.label, now),
            )
            self.added.append(name)
        query = "UPDATE examples SET reductions = reductions + ? WHERE name = ?"
        self._run(query, (reductions, name))
        if is_better:
            self._store.write_case(name, sample.text)
            detail = json.dumps(sample.detail)
            self._run(
                "UPDATE examples SET shape = ?, origin = ?, size = ?, detail = ?, text = ?, "
                "original = ? WHERE name = ?",
                (*_encoded(sample), sample.size, detail, sample.text, original, name),
            )
        return not home

    def take_in(self, other: "Ledger") -> None:
        for symptom, hits in other.hits().items():
            self.count(symptom, hits)
        for example in sorted(
            other.examples(), key=lambda e: (not e.reductions, len(e.sample.shape))
        ):
            self.keep(example.sample, example.reductions, example.found_at, example.original)
        for row in other._run("SELECT * FROM queue JOIN symptoms USING (label) WHERE urgent"):
            if not self._is_explained(_symptom(row), _shape(row)):
                self._run(
                    "INSERT INTO queue (label, urgent, shape, origin, text) VALUES (?, 1, ?, ?, ?)",
                    (row["label"], row["shape"], row["origin"], row["text"]),
                )


def _encoded(sample: Sample) -> tuple[str, str]:
    return json.dumps(sorted(sample.shape)), json.dumps(sample.origin)
