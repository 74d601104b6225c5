"""Where the package's `logging` records go when a command is run with `--verbose`."""

import logging

from .printable import printable

_PACKAGE = logging.getLogger("nirfuzz")


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def is_verbose() -> bool:
    return bool(_PACKAGE.handlers)


def set_verbose(verbose: bool) -> None:
    """Send every record to standard error as it is now, or stop doing so."""
    _PACKAGE.handlers.clear()
    _PACKAGE.setLevel(logging.DEBUG if verbose else logging.NOTSET)
    if verbose:
        handler = logging.StreamHandler()
        handler.setFormatter(_Printable("%(asctime)s [%(process)d] %(name)s: %(message)s"))
        _PACKAGE.addHandler(handler)
