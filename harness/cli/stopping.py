"""Lets a signal end a campaign with its report."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def on_signals(interrupt: Callable[[], None]) -> Iterator[None]:
    """A signal only asks the campaign to stop, so it never cuts a change to the store short."""
    is_main = threading.current_thread() is threading.main_thread()
    # One that is ignored, as under nohup, stays so.
    numbers = [n for n in _STOP_SIGNALS if is_main and signal.getsignal(n) is not signal.SIG_IGN]
    earlier = {number: signal.signal(number, lambda *_: interrupt()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
