"""Options and output that several commands share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ...generators.profiles import PROFILES, profile_named
from ...generators.program import DEFAULT_SIZE
from ...interp.concrete.run import DEFAULT_FUEL
from ..campaign.stages import NAMES, read_stages
from ..check.proof_limits import ProofLimits
from ..model.reach import Reach
from ..passes.lists import EXAMPLE
from ..support.printable import printable
from ..targets.registry import DEFAULT_TARGET
from ..workers.pool import usable_cores
from .operands import DEFAULT_INPUTS

_MOST_SECONDS = 366 * 24 * 3600
_MOST_JOBS = 512


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) <= _MOST_SECONDS:
        raise ValueError(f"{text} is not a positive number of seconds, of up to a year")
    return seconds


def _share(text: str) -> float:
    if not 0 <= (share := float(text)) <= 1:
        raise ValueError(f"{text} is not a share from 0 to 1")
    return share


class _Path(click.Path):
    """An empty path would mean the current folder. It comes from a variable that is not set."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and not value.strip():
            self.fail("the path is empty", param, ctx)
        return super().convert(value, param, ctx)


FILE = _Path(path_type=Path, readable=False)
SEED = click.IntRange(0, 2**64 - 1)
SECONDS = click.types.FuncParamType(_seconds)
SHARE = click.types.FuncParamType(_share)

target = click.option(
    "--target", "target_name", default=DEFAULT_TARGET, show_default=True, metavar="T",
    help="Whose passes to run: see `nirfuzz targets`, or give a Python file or module.",
)  # fmt: skip
size = click.option(
    "--size", type=click.IntRange(1, 100_000), default=DEFAULT_SIZE, show_default=True,
    metavar="N", help="About how many instructions a shader has.",
)  # fmt: skip
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
jobs = click.option(
    "--jobs", type=click.IntRange(1, _MOST_JOBS), default=usable_cores, metavar="N",
    help="How many processes to use.  [default: one for each core]",
)  # fmt: skip
known = click.option(
    "--known", type=FILE, metavar="FILE", help="Known defects, which do not count as a failure."
)
reach = click.option(
    "--reach", type=click.Choice([str(each) for each in Reach]),
    callback=lambda _context, _option, text: text and Reach(text),
    help="The least reach at which a new defect counts as a failure.  [default: nir]",
)  # fmt: skip
fuel = click.option(
    "--fuel", type=click.IntRange(1), default=DEFAULT_FUEL, show_default=True, metavar="N",
    help="Drop a run of the source after this many loop iterations.",
)  # fmt: skip


files = click.argument("files", nargs=-1, required=True, type=FILE, metavar="BEFORE AFTER | SHADER")
input_seed = click.option("--seed", type=SEED, metavar="N", help="Seed for the inputs.")
inputs = click.option(
    "--inputs", type=click.IntRange(1, 1 << 16), default=DEFAULT_INPUTS, show_default=True,
    metavar="N", help="How many inputs to try.",
)  # fmt: skip
memory = click.option(
    "--memory", "memory_mib", type=click.IntRange(64, 1 << 24), default=ProofLimits.memory_mib,
    show_default=True, metavar="MIB", help="The most memory that a solver may use.",
)  # fmt: skip

_Command = TypeVar("_Command", bound=Callable[..., int])


def timeout(default: float, meaning: str) -> Callable[[_Command], _Command]:
    return click.option(
        "--timeout", "seconds", type=SECONDS, default=default, show_default=True,
        metavar="SECONDS", help=meaning,
    )  # fmt: skip


def _joined(
    _context: click.Context, _option: click.Parameter, lists: tuple[str, ...]
) -> str | None:
    return ",".join(lists) if lists else None


driver = click.option(
    "--driver", metavar="D", help="One of the target's real drivers, which then picks the passes."
)
passes = click.option(
    "--pass", "pass_list", multiple=True, callback=_joined, metavar="P,…",
    help=f"Passes, with arguments by name: '{EXAMPLE}'.",
)  # fmt: skip


def _known_profile(
    _context: click.Context, _option: click.Parameter, name: str | None
) -> str | None:
    if name is not None:
        profile_named(name)
    return name


opcodes = click.option(
    "--opcode",
    "opcodes",
    metavar="NAME,…",
    help="Emit these opcodes and intrinsics often. They may be the target's own.",
)
stages = click.option(
    "--stage", "stages", metavar="S,…",
    callback=lambda _context, _option, text: () if text is None else read_stages(text),
    help=f"Of {', '.join(NAMES)}.  [default: compute, or those that a --pass is for]",
)  # fmt: skip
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
