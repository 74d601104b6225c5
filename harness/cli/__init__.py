"""The command line. Its commands, flags, exit codes and JSON keys are public; this code is not."""

import os
import sys
import traceback
from collections.abc import Sequence

import click

from ...ir.errors import NirfuzzError, UnsupportedError
from ..model.verdict import EXIT_BAD_INPUT, EXIT_INTERNAL_ERROR, EXIT_NO_RESULT
from ..support.printable import printable
from ..support.verbosity import set_verbose
from .commands import LazyGroup

_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141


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


def main(arguments: Sequence[str] | None = None) -> int:
    """Click's own handling is bypassed, since it exits with 1, which here means a defect."""
    try:
        with nirfuzz.make_context(
            "nirfuzz", list(sys.argv[1:] if arguments is None else arguments)
        ) as context:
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
    except KeyboardInterrupt:
        return _fail("interrupted", _EXIT_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes standard output again on exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except OSError as error:
        return _fail(f"{error.filename or 'error'}: {error.strerror or error}", EXIT_BAD_INPUT)
    except Exception:
        traceback.print_exc()
        return _fail(
            "internal error; please report it with the command that you ran", EXIT_INTERNAL_ERROR
        )
    finally:
        set_verbose(False)
