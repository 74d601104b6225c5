"""A set of workers that take tasks, on this machine."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import wait
from typing import Any, Self

from ...ir.errors import NirfuzzError
from ..support.children import Child, ChildLostError, Handler, serve

STUCK_SECONDS = 900
"""A worker that takes longer over a task is killed, as no timer stops a pass inside C code."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0))


class WorkerRefusedError(ChildLostError):
    """The task never ran, and is not to blame."""


class Pool(ABC):
    """Takes tasks while it has room, and gives their results as they come."""

    @property
    @abstractmethod
    def has_room(self) -> bool: ...

    @abstractmethod
    def submit(self, task: object) -> None: ...

    @abstractmethod
    def replies(self, seconds: float) -> list[tuple[Any, Any]]:
        """Waits that long for one. Each is a task, and its result or a `ChildLostError`."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class LocalPool(Pool):
    """A fixed number of child processes. One that dies or is stuck is replaced."""

    def __init__(self, make_handler: Callable[[], Handler], jobs: int) -> None:
        self._main = partial(serve, make_handler)
        self._idle: list[Child] = []
        self._busy: dict[Child, tuple[object, float]] = {}
        """Each task, and when it began."""
        try:
            self._start(jobs)
        except BaseException:
            self.close()
            raise

    def _start(self, count: int) -> None:
        self._idle.extend(Child(self._main) for _ in range(count))
        try:
            for child in self._idle[-count:]:
                child.receive()
        except ChildLostError as loss:
            raise NirfuzzError(f"a worker {loss} while it was starting") from None

    @property
    def has_room(self) -> bool:
        return bool(self._idle)

    def submit(self, task: object) -> None:
        self._busy[child := self._idle.pop()] = task, time.monotonic()
        child.send(task)

    def replies(self, seconds: float) -> list[tuple[Any, Any]]:
        ready, replies = wait([child.connection for child in self._busy], seconds), []
        for child, (task, started) in list(self._busy.items()):
            is_stuck = time.monotonic() - started > STUCK_SECONDS
            if child.connection not in ready and not is_stuck:
                continue
            if child.connection not in ready:
                child.close(at_once=True)
            try:
                reply = child.receive()
                self._idle.append(child)
            except ChildLostError as loss:
                reply = loss
                self._start(1)
            del self._busy[child]
            replies.append((task, reply))
        return replies

    def close(self) -> None:
        for child in self._busy:
            child.close(at_once=True)
        for child in self._idle:
            child.close()
