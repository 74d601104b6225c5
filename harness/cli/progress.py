"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import time
from threading import Timer
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from .options import note

_SECONDS_BETWEEN_LINES = 10


class ProgressDisplay:
    """Shows how far a long command has got. It is a `Progress`."""

    def __init__(self, announces_changes: bool, delay: float = 0) -> None:
        """With `announces_changes`, each new activity gets a line that stays.

        A command that ends within `delay` seconds shows no bar.
        """
        console = Console(stderr=True)
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        self._bar = Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        )
        self._task = self._bar.add_task("", total=None)
        self._announces_changes = announces_changes
        self._starter = Timer(delay, self._bar.start)
        self._activity = ""
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        if self._starter.interval and not self._bar.disable:
            self._starter.start()
        else:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._starter.is_alive():
            self._starter.cancel()
            self._starter.join()
        if self._bar.live.is_started:
            self._bar.stop()

    def __call__(self, activity: str, done: int = 0, total: int | None = None) -> None:
        now = time.monotonic()
        if self._announces_changes and activity != self._activity:
            self._bar.console.print(activity, markup=False, highlight=False, soft_wrap=True)
            self._bar.remove_task(self._task)
            self._task, self._last_line = self._bar.add_task(activity, total=total), now
        elif self._bar.disable and now - self._last_line > _SECONDS_BETWEEN_LINES:
            note(f"{activity} ({100 * done // total}%)" if total else activity)
            self._last_line = now
        self._activity = activity
        self._bar.update(self._task, description=activity, completed=done, total=total)
