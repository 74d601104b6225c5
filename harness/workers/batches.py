"""Spreads a list of files over a pool, a few to a task."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...ir.errors import NirfuzzError
from ..support.children import ChildLostError
from .pool import Pool

_FILES_IN_A_TASK = 8


def results_for(files: Sequence[Path], pool: Pool) -> Iterator[Any]:
    """In the order in which they finish. A file that kills its worker is found, and named."""
    tasks = [files[n : n + _FILES_IN_A_TASK] for n in range(0, len(files), _FILES_IN_A_TASK)]
    running = 0
    while tasks or running:
        while tasks and pool.has_room:
            pool.submit(tasks.pop())
            running += 1
        for task, reply in pool.replies(1):
            running -= 1
            if not isinstance(reply, ChildLostError):
                yield from reply
            elif len(task) > 1:
                tasks += ([path] for path in task)
            else:
                raise NirfuzzError(f"{task[0]}: the process that ran it {reply}")
