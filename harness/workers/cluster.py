"""A pool of workers on a Dask cluster. Each thread of a Dask worker drives a process of ours."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any, TypeAlias

from ...ir.errors import NirfuzzError
from ..support.children import Child, ChildLostError, Handler, serve
from .pool import STUCK_SECONDS, Pool, WorkerRefusedError

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 120
_SECONDS_BETWEEN_ROLL_CALLS = 1
_IDLE_SECONDS = 30
"""A process that gets no task for this long ends, since its campaign may have been killed."""

_Slot: TypeAlias = tuple[str, int]
"""A Dask worker's address, and the number of one of its threads."""

_idle_children: dict[tuple[str, int], tuple[Child, threading.Timer]] = {}
_idle_lock = threading.Lock()


def _take(key: tuple[str, int]) -> Child | None:
    with _idle_lock:
        child, timer = _idle_children.pop(key, (None, None))
    if timer:
        timer.cancel()
    return child


def _retire(key: tuple[str, int]) -> None:
    if child := _take(key):
        child.close()


def _retire_all(campaign: str) -> None:
    for key in [key for key in list(_idle_children) if key[0] == campaign]:
        _retire(key)


def _run_remotely(
    key: tuple[str, int], release: str, make_handler: Callable[[], Handler], task: object
) -> object:
    """This runs on a Dask worker. A `NirfuzzError` that it returns is a refusal."""
    if version("nirfuzz") != release:
        return NirfuzzError(f"it has nirfuzz {version('nirfuzz')}, and not {release}")
    is_new = (child := _take(key)) is None
    child = child or Child(partial(serve, make_handler))
    try:
        if is_new:
            child.receive()
        child.send(task)
        if not child.connection.poll(STUCK_SECONDS):
            child.close(at_once=True)
        result = child.receive()
    except (NirfuzzError, OSError, ChildLostError) as error:
        child.close()
        return NirfuzzError(str(error)) if isinstance(error, OSError) else error
    timer = threading.Timer(_IDLE_SECONDS, _retire, [key])
    timer.daemon = True
    with _idle_lock:
        _idle_children[key] = child, timer
    timer.start()
    return result


class ClusterPool(Pool):
    """Runs tasks on whatever workers a Dask scheduler has."""

    def __init__(
        self, make_handler: Callable[[], Handler], address: str, note: Callable[[str], None]
    ) -> None:
        try:
            import distributed
        except ImportError:
            raise NirfuzzError("--scheduler needs its extra: pip install 'nirfuzz[dask]'") from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client: Any = distributed.Client(
                address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise NirfuzzError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._make_handler = make_handler
        self._note = note
        self._campaign = uuid.uuid4().hex
        self._busy: dict[_Slot, tuple[object, Any]] = {}
        self._refused: dict[str, str] = {}
        self._finished = threading.Event()
        self._last_roll_call = self._last_staffed = time.monotonic()
        self._threads: dict[str, int] = self._client.nthreads()

    def _free_slots(self) -> list[_Slot]:
        usable = (address for address in self._threads if address not in self._refused)
        slots = ((address, n) for address in usable for n in range(self._threads[address]))
        return [slot for slot in slots if slot not in self._busy]

    @property
    def has_room(self) -> bool:
        return bool(self._free_slots())

    def submit(self, task: object) -> None:
        address, thread = slot = self._free_slots()[0]
        # Wrapped, or Dask would look inside the task for futures and rebuild its tuples.
        call = partial(
            _run_remotely, (self._campaign, thread), version("nirfuzz"), self._make_handler, task
        )
        future = self._client.submit(call, key=f"nirfuzz-{uuid.uuid4().hex}", workers=[address])
        future.add_done_callback(lambda _: self._finished.set())
        self._busy[slot] = task, future

    def replies(self, seconds: float) -> list[tuple[Any, Any]]:
        self._finished.wait(seconds)
        self._finished.clear()
        self._call_the_roll()
        replies = []
        for slot, (task, future) in list(self._busy.items()):
            if (reply := self._reply(slot[0], future)) is not None:
                replies.append((task, reply))
                del self._busy[slot]
        return replies

    def _reply(self, address: str, future: Any) -> object:
        if address not in self._threads:
            future.cancel()
            return ChildLostError("left the cluster")
        if not future.done():
            return None
        try:
            reply = future.result(timeout=_SECONDS_TO_CONNECT)
        except (ImportError, AttributeError) as error:
            reply = NirfuzzError(f"it lacks this nirfuzz: {error}")
        except RuntimeError:
            raise
        except Exception as error:
            # Dask has several ways to say that the worker died with the task or with its result.
            self._call_the_roll(at_once=True)
            return ChildLostError(f"gave Dask's {type(error).__name__}")
        if isinstance(reply, NirfuzzError):
            if address not in self._refused:
                self._note(f"refused the worker {address}: {reply}")
            self._refused[address] = str(reply)
            return WorkerRefusedError()
        return reply

    def _call_the_roll(self, at_once: bool = False) -> None:
        now = time.monotonic()
        if now - self._last_roll_call < _SECONDS_BETWEEN_ROLL_CALLS and not at_once:
            return
        try:
            threads = self._client.nthreads()
        except Exception as error:
            raise NirfuzzError(f"lost the Dask scheduler: {error}") from error
        for address in self._threads.keys() - threads.keys():
            self._note(f"lost the worker {address}; its cases will run on another")
        self._threads, self._last_roll_call = threads, now
        if threads.keys() - self._refused.keys():
            self._last_staffed = now
        elif threads:
            raise NirfuzzError(f"no worker fits this campaign: {self._refused[min(threads)]}")
        elif now - self._last_staffed > _SECONDS_WITHOUT_WORKERS:
            raise NirfuzzError(
                f"the Dask cluster has had no worker for {_SECONDS_WITHOUT_WORKERS} s"
            )

    def close(self) -> None:
        # Where this fails, the processes end when they have been idle for a while.
        with suppress(Exception):
            self._client.run(_retire_all, self._campaign, on_error="ignore")
        self._client.close()
