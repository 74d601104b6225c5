"""Files failures in a store: it counts them all, queues a few, and keeps one for each shape."""

import json
import sqlite3
from collections.abc import Collection
from dataclasses import dataclass

from ..failing import Symptom
from ..reduction.shape import Shape, explains
from ..verdict import Verdict
from .store import Store
from .tasks import Origin, Reduction, Sample

_MOST_QUEUED = 6
_MOST_EXAMPLES = 64
"""Both are for one symptom, and bound the store however often a bug fires."""
_SMALL_ENOUGH = 15
_MOST_REDUCTIONS_OF_A_CRASH = 3


@dataclass(frozen=True)
class Example:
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
        query = "SELECT name, shape, size, reductions FROM examples WHERE label = ? ORDER BY rowid"
        return self._run(query, (symptom.label,)).fetchall()

    def add_hit(self, sample: Sample, now: float) -> None:
        """The first of a symptom is kept at once, so that nothing rests on its reduction."""
        self.keep(sample, 0, now, sample.text)
        label = sample.symptom.label
        reduced = [row for row in self._kept(sample.symptom) if row["reductions"]]
        query = "SELECT key, urgent FROM queue WHERE label = ? ORDER BY urgent, key"
        queued = self._run(query, (label,)).fetchall()
        if not sample.shape and reduced:
            best = reduced[0]
            if best["size"] <= _SMALL_ENOUGH or best["reductions"] >= _MOST_REDUCTIONS_OF_A_CRASH:
                return
        if not sample.shape and queued:
            return
        # A hit that lacks part of every known shape cannot be any of those defects.
        is_new = not any(explains(_shape(row), sample.shape) for row in reduced)
        is_urgent = is_new and not any(row["urgent"] for row in queued)
        if len(queued) >= _MOST_QUEUED:
            self._run("DELETE FROM queue WHERE key = ?", (queued[0]["key"],))
        self._run(
            "INSERT INTO queue (label, urgent, shape, origin, text) VALUES (?, ?, ?, ?, ?)",
            (label, is_urgent, *_encoded(sample), sample.text),
        )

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
        shapes = [_shape(row) for row in self._kept(task.symptom)]
        query = "SELECT key, shape FROM queue WHERE label = ?"
        for row in self._run(query, (task.symptom.label,)).fetchall():
            is_new = not any(explains(shape, _shape(row)) for shape in shapes)
            self._run("UPDATE queue SET urgent = ? WHERE key = ?", (is_new, row["key"]))

    def keep(self, sample: Sample, reductions: int, now: float, original: str) -> None:
        """Makes it an example or the new case of one, or counts it for one that explains it."""
        kept = self._kept(sample.symptom)
        if kept and not kept[0]["reductions"]:
            home: sqlite3.Row | None = kept[0]
            is_better = bool(reductions) or sample.size < kept[0]["size"]
        elif kept and not reductions:
            return
        else:
            explaining = (row for row in kept if explains(_shape(row), sample.shape))
            home = max(explaining, key=lambda row: len(_shape(row)), default=None)
            is_better = home is None or (
                _shape(home) == sample.shape and sample.size < home["size"]
            )
        if home is None and len(kept) >= _MOST_EXAMPLES:
            return
        name = home["name"] if home else f"{sample.symptom.label}-{len(kept) + 1}"
        if home is None:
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


def _encoded(sample: Sample) -> tuple[str, str]:
    return json.dumps(sorted(sample.shape)), json.dumps(sample.origin)
