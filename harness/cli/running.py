"""Runs a command, and turns whatever stops it into one message and an exit code."""

import errno
import io
import os
import sys
import traceback
from collections.abc import Callable, Sequence

import click

from ...ir.errors import NirfuzzError, UnsupportedError
from ..model.verdict import EXIT_BAD_INPUT, EXIT_INTERNAL_ERROR, EXIT_NO_RESULT
from ..support.files import cause_of
from ..support.memory import keep_free_memory
from ..support.printable import printable
from ..support.verbosity import set_verbose
from .commands import LazyGroup

_EXIT_BROKEN_PIPE = 141
_WRITE_ERRORS = (errno.EFBIG, errno.ENOSPC, errno.EDQUOT)


@click.group(
    cls=LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="nirfuzz")
def nirfuzz() -> None:
    """Find miscompiles in the passes of NIR, Mesa's shader IR.

    Exit codes: 0 no defect, 1 a defect, 2 bad usage or input, 3 no result, 70 a bug in nirfuzz.
    """


def _fail(message: str, code: int) -> int:
    click.echo(f"nirfuzz: {printable(message)}", err=True)
    return code


def _buffer_the_output() -> None:
    """Under PYTHONUNBUFFERED, Python drops the rest of a write that a full disk cuts short."""
    out = sys.__stdout__
    if out and out is sys.stdout and isinstance(out.buffer, io.FileIO):
        sys.stdout = open(out.fileno(), "w", 1, out.encoding, out.errors, closefd=False)  # noqa: SIM115


def _drop_the_output() -> None:
    """Python flushes it again on exit, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run(arguments: Sequence[str], was_interrupted: Callable[[], bool]) -> int:
    """Click's own handling is bypassed, since it exits with 1, which here means a defect."""
    _buffer_the_output()
    keep_free_memory()
    try:
        with nirfuzz.make_context("nirfuzz", list(arguments)) as context:
            code = int(nirfuzz.invoke(context) or 0)
        sys.stdout.flush()
        return code
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return EXIT_BAD_INPUT
    except click.ClickException as error:
        return _fail(error.format_message(), EXIT_BAD_INPUT)
    except UnsupportedError as error:
        return _fail(f"unsupported: {error}", EXIT_NO_RESULT)
    except NirfuzzError as error:
        return _fail(str(error), EXIT_BAD_INPUT)
    except BrokenPipeError:
        _drop_the_output()
        return _EXIT_BROKEN_PIPE
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _drop_the_output()
        place = error.filename or ("cannot write" if error.errno in _WRITE_ERRORS else "error")
        return _fail(f"{place}: {cause_of(error)}", EXIT_BAD_INPUT)
    except Exception:
        if was_interrupted():
            raise KeyboardInterrupt from None
        traceback.print_exc()
        return _fail(
            "internal error; please report it with the command that you ran", EXIT_INTERNAL_ERROR
        )
    finally:
        set_verbose(False)
