"""Decides whose reach is to be sought next, and keeps what was found."""

from dataclasses import asdict

from ..model.reach import Reached
from .store import Store
from .summary import summarise
from .tasks import Search


class Searches:
    """Each reduced finding gets one, and new defects get theirs first."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._issued: set[str] = set()
        self._waiting: list[tuple[Search, bool]] | None = None

    def findings_changed(self) -> None:
        self._waiting = None

    def next(self, only_new: bool) -> Search | None:
        if self._waiting is None:
            unsought = (f for f in summarise(self._store).findings if f.awaits_a_search)
            self._waiting = [
                (Search(s.key, s.symptom, s.text, f.may_reach_farther and not f.known), not f.known)
                for f, s in ((finding, finding.sample) for finding in unsought)
            ]
        for search, is_new in self._waiting:
            if search.key not in self._issued and (is_new or not only_new):
                self._issued.add(search.key)
                return search
        return None

    def finish(self, search: Search, reached: Reached | None) -> None:
        """Without `reached`, nirfuzz itself failed, and a resumed campaign tries again."""
        if reached:
            found = self._store.fact("reached") or {}
            self._store.set_fact("reached", found | {search.key: asdict(reached)})

    def retry(self, search: Search) -> None:
        self._issued.discard(search.key)
