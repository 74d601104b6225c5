"""Options and output that several commands share."""

import json
import math
from pathlib import Path

import click

from ...generators.profiles import PROFILES, profile_named
from ...interp.run import DEFAULT_FUEL
from ..case import printable
from ..targets import DEFAULT_TARGET


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) < math.inf:
        raise ValueError(f"{text} is not a positive number of seconds")
    return seconds


FILE = click.Path(path_type=Path, readable=False)
SEED = click.IntRange(0, 2**64 - 1)
SECONDS = click.types.FuncParamType(_seconds)
SIZE = click.IntRange(1, 100_000)

target = click.option(
    "--target", "target_name", default=DEFAULT_TARGET, show_default=True, metavar="T",
    help="Whose passes to run: see `nirfuzz targets`, or give a Python file or module.",
)  # fmt: skip
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
fuel = click.option(
    "--fuel", type=click.IntRange(1), default=DEFAULT_FUEL, show_default=True, metavar="N",
    help="Drop a run of the source after this many loop iterations.",
)  # fmt: skip


def _joined(
    _context: click.Context, _option: click.Parameter, lists: tuple[str, ...]
) -> str | None:
    return ",".join(lists) if lists else None


passes = click.option(
    "--pass", "pass_list", multiple=True, callback=_joined, metavar="P,…",
    help="Passes, with arguments by name: 'opt_cse,opt_peephole_select(limit=8)'.",
)  # fmt: skip


def _known_profile(
    _context: click.Context, _option: click.Parameter, name: str | None
) -> str | None:
    if name is not None:
        profile_named(name)
    return name


profile = click.option(
    "--profile", callback=_known_profile, metavar="NAME",
    help=f"The kind of shader: {', '.join(PROFILES)}.",
)  # fmt: skip


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(value: dict[str, object]) -> None:
    click.echo(json.dumps(value, indent=2))
