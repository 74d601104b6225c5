"""Worker processes that answer one request at a time, and never outlive their parent."""

import logging
import os
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, ClassVar, Protocol

import psutil

from ...ir.errors import NirfuzzError
from .verbosity import is_verbose, set_verbose

_log = logging.getLogger(__name__)

_SECONDS_TO_END = 15


class Handler(Protocol):
    """What a worker process does with its tasks."""

    def run(self, task: Any) -> object: ...

    def close(self) -> None: ...


class ChildLostError(Exception):
    """A worker died, or can no longer be reached."""


class Child:
    """A new interpreter, since forking is unsafe once a progress bar has a thread."""

    running: ClassVar[set[int]] = set()

    def __init__(self, main: Callable[[Connection], None]) -> None:
        """`main` must survive pickling. Its first reply says that it is ready."""
        ours, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        descriptors = (theirs.fileno(), lifeline)
        start = f"from {__name__} import _start; _start{(*descriptors, is_verbose())}"
        paths = os.pathsep.join(filter(None, sys.path))
        with ours, theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", start],
                stdin=subprocess.DEVNULL,
                # What a pass prints must stay out of a JSON report.
                stdout=2,
                pass_fds=descriptors,
                env=os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
                # Ctrl-C must reach only the parent, which decides what to keep.
                process_group=0,
            )
            self.connection = Connection(ours.detach())
        os.close(lifeline)
        _log.debug("started worker %d", self._process.pid)
        Child.running.add(self._process.pid)
        self.send(main)

    def send(self, request: object) -> None:
        # A death shows when the reply is read.
        with suppress(ConnectionError):
            self.connection.send(request)

    def receive(self) -> Any:
        try:
            reply = self.connection.recv()
        except (EOFError, OSError):
            self.close(at_once=True)
            raise ChildLostError(f"ended with status {self._process.returncode}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self, at_once: bool = False) -> None:
        if self.connection.closed:
            return
        self.connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.05 if at_once else _SECONDS_TO_END)
        if self._process.returncode is None:
            _kill_with_descendants(self._process.pid)
        self._process.wait()
        os.close(self._lifeline)
        _log.debug("worker %d ended with status %d", self._process.pid, self._process.returncode)
        Child.running.discard(self._process.pid)


def _kill_with_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        # Stopped first, so that it starts no new bridge when it sees the old one die.
        if pid != os.getpid():
            root.suspend()
        for process in (*root.children(recursive=True), root):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _start(requests: int, lifeline: int, verbose: bool) -> None:
    def end_with_parent() -> None:
        os.read(lifeline, 1)
        _kill_with_descendants(os.getpid())

    set_verbose(verbose)
    os.set_inheritable(requests, False)
    threading.Thread(target=end_with_parent, daemon=True).start()
    with reporting_errors(parent := Connection(requests)):
        parent.recv()(parent)


@contextmanager
def reporting_errors(parent: Connection) -> Iterator[None]:
    """Sends an exception to the parent, as one that is sure to survive pickling."""
    with suppress(EOFError, ConnectionError):
        try:
            yield
        except (EOFError, ConnectionError):
            raise
        except NirfuzzError as error:
            parent.send(NirfuzzError(str(error)))
        except OSError as error:
            parent.send(error)
        except Exception:
            parent.send(RuntimeError(traceback.format_exc()))


def serve(make_handler: Callable[[], Handler], parent: Connection) -> None:
    """With its first argument given, this is a `main` for a `Child`."""
    handler = make_handler()
    try:
        parent.send(None)
        while True:
            parent.send(handler.run(parent.recv()))
    finally:
        handler.close()
