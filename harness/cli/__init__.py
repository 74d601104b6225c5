"""The command line. Its commands, flags, exit codes and JSON keys are public; this code is not.

This module imports next to nothing, so that Ctrl-C is handled while the rest loads.
"""

import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

_EXIT_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    presses: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        # An extension module that is loading may turn the exception into an `ImportError`.
        presses.append(number)
        raise KeyboardInterrupt

    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    try:
        # Only the main thread may set a handler.
        with suppress(ValueError):
            if is_usual:
                signal.signal(signal.SIGINT, interrupt)
        from .running import run

        return run(sys.argv[1:] if arguments is None else arguments, lambda: bool(presses))
    except BaseException as error:
        if not presses and not isinstance(error, KeyboardInterrupt):
            raise
        print("nirfuzz: interrupted", file=sys.stderr)
        return _EXIT_INTERRUPTED
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)
