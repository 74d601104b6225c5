"""A campaign's progress on standard error: a live table on a terminal, and plain lines in a log."""

import time
from collections import Counter, deque
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..campaign.buckets import buckets_of
from ..campaign.coordinator import Coordinator
from ..support.printable import printable

_SECONDS_BETWEEN_LINES = 10
_RATE_WINDOW = 20
"""In commits, which come about once a second."""
_MOST_ROWS = 12


class Dashboard:
    """Shows a running campaign's counts and new findings."""

    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator = coordinator
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._live = Live(console=self._console, transient=True, auto_refresh=False)
        self._last_line = time.monotonic()
        self._history = deque([self._reading()], _RATE_WINDOW)
        self._findings = self._count_findings()

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def _reading(self) -> tuple[float, int]:
        tally = self._coordinator.tally
        return tally.seconds["wall"], tally.changed.total()

    def _count_findings(self) -> Counter[str]:
        buckets = buckets_of(self._coordinator.store)
        return Counter(bucket.example.sample.symptom.pass_name for bucket in buckets)

    def say(self, line: str) -> None:
        self._console.print(printable(line), soft_wrap=True)

    def update(self, added: list[str]) -> None:
        for name in added:
            self.say(f"found: {self._coordinator.store.case_path(name)}")
        if added:
            self._findings = self._count_findings()
        self._history.append(self._reading())
        if self._live.is_started:
            self._live.update(Group(Text(self._status()), self._table()), refresh=True)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self.say(self._status())
            self._last_line = time.monotonic()

    def _status(self) -> str:
        coordinator = self._coordinator
        (then, before), (now, changed) = self._history[0], self._history[-1]
        left = coordinator.seconds_left
        if left is None:
            done = coordinator.tally.totals["cases"]
            left = now / max(1, done) * (coordinator.planned_cases - done)
        minutes, seconds = divmod(max(0, round(left)), 60)
        return (
            f"{changed:,} changed checks, {(changed - before) / (now - then or 1):,.0f}/s, "
            f"{self._findings.total()} findings, {minutes}:{seconds:02} left"
        )

    def _table(self) -> Table:
        tally = self._coordinator.tally
        names = sorted(+tally.checks, key=lambda n: (-self._findings[n], -tally.changed[n]))
        table = Table("pass", box=None)
        for heading in ("checks", "changed", "findings"):
            table.add_column(heading, justify="right")
        rows = {name: [name] for name in names[:_MOST_ROWS]}
        rows |= {f"{len(rest)} more": rest} if (rest := names[_MOST_ROWS:]) else {}
        for label, group in rows.items():
            columns = (tally.checks, tally.changed, self._findings)
            table.add_row(label, *(f"{sum(counts[n] for n in group):,}" for counts in columns))
        return table
