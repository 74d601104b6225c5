"""The commands that make and list targets: `mesa build`, `targets` and `passes`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ...ir.errors import NirfuzzError
from ..check.vm.machine import machine_of
from ..model.pass_spec import PassRequest, PassSpec
from ..passes.left_out import OTHER_ANALYSES, WHY_LEFT_OUT
from ..targets.drivers.home import built_drivers, wanted_drivers
from ..targets.drivers.roster import read_drivers
from ..targets.registry import open_target, target_names
from . import options
from .progress import ProgressDisplay


@click.group()
def mesa() -> None:
    """Make a target of real Mesa."""


@mesa.command()
@click.argument("path", type=options.FILE, required=False)
@click.option(
    "--name",
    metavar="NAME",
    help="The target's name.  [default with --debian: mesa-SERIES, and then -asan or -cov]",
)
@click.option(
    "--debian",
    "series",
    metavar="SERIES",
    help="Build Debian's source of a series such as 25.0, or `newest`.",
)
@click.option(
    "--extra-pass", "extra_files", type=options.FILE, multiple=True, metavar="FILE.c",
    help="Add each `bool name(nir_shader *, ...)` that this file defines. A rebuild keeps it.",
)  # fmt: skip
@click.option(
    "--pass-specs", "spec_files", type=options.FILE, multiple=True, metavar="FILE.toml",
    help="Refine passes with this file, besides the tree's nirfuzz.toml. A rebuild keeps it.",
)  # fmt: skip
@click.option(
    "--drivers", "driver_list", metavar="D,…",
    help="Also build these: radv, turnip, softpipe, or those of a TOML file. A rebuild keeps them, "
    "and '' drops them.",
)  # fmt: skip
@click.option(
    "--no-extras", is_flag=True, help="Forget the last build's --extra-pass and --pass-specs."
)
@click.option(
    "--sanitize", is_flag=True, help="Build with the address and undefined-behaviour sanitizers."
)
@click.option(
    "--coverage", is_flag=True, help="Build for `fuzz --coverage` and the guided engines."
)
@options.as_json
def build(
    path: Path | None,
    name: str | None,
    series: str | None,
    extra_files: tuple[Path, ...],
    spec_files: tuple[Path, ...],
    driver_list: str | None,
    no_extras: bool,
    sanitize: bool,
    coverage: bool,
    as_json: bool,
) -> int:
    """Build NIR from a checkout or tarball at PATH, or from Debian's source package.

    It writes nothing into the tree. Run it again after an edit: it compiles only what changed.
    """
    # The build tools are slow to import, and no other command needs them.
    from ..targets.drivers.build import build_drivers
    from ..targets.drivers.needs import require_packages
    from ..targets.mesa.build import build_from_debian, build_from_path
    from ..targets.mesa.libraries import Flavour

    if sanitize and coverage:
        raise NirfuzzError("give --sanitize or --coverage, not both")
    flavour = Flavour.SANITIZERS if sanitize else Flavour.COVERAGE if coverage else Flavour.PLAIN
    if (path is None) == (series is None):
        raise NirfuzzError("give either a PATH with --name, or --debian SERIES")
    if no_extras and (extra_files or spec_files):
        raise NirfuzzError("--no-extras goes with neither --extra-pass nor --pass-specs")
    for file in (file for file in spec_files if file.suffix != ".toml"):
        raise NirfuzzError(f"--pass-specs {file}: its name must end in .toml")
    drivers = None if driver_list is None else read_drivers(driver_list)
    require_packages(drivers or ())
    files = None if no_extras else (*extra_files, *spec_files)
    with ProgressDisplay(announces_changes=True) as progress:
        if series is not None:
            name = build_from_debian(series, name, files, progress, flavour)
        elif path is None or name is None:
            raise NirfuzzError(f"give --name for the target built from {path}")
        else:
            build_from_path(path, name, files, progress, flavour)
        if drivers is not None or wanted_drivers(name):
            build_drivers(name, wanted_drivers(name) if drivers is None else drivers, progress)
        progress("Building the native VM")
        machine_of(target := open_target(name))
    summary = _summary(name)
    if as_json:
        options.print_json({**summary, "left_out": asdict(target.omissions)})
    else:
        found = [s.name for s in target.passes.values() if s.is_guessed and s.in_default_set]
        if found:
            options.say(f"passes read from their signatures: {', '.join(found)}")
        for mend in target.origin.mends if target.origin else ():
            options.say(f"followed a change: {mend.summary}")
        fuzzed = [spec.name for spec in target.passes.values() if spec.in_default_set]
        for line in target.omissions.for_campaign(fuzzed).lines():
            options.say(line)
        options.say(f"built {name}: {summary['description']}, with {summary['passes']} passes")
        options.say(f"next: nirfuzz fuzz --target {name}")
        for driver in built_drivers(name):
            options.say(f"  or: nirfuzz fuzz --target {name} --driver {driver}")
    return 0


def _summary(name: str) -> dict[str, Any]:
    try:
        target = open_target(name)
    except NirfuzzError as error:
        return {
            "name": name,
            "description": str(error),
            "version": None,
            "source": None,
            "passes": 0,
            "mended": [],
            "drivers": [],
        }
    origin = target.origin
    return {
        "name": name,
        "description": target.description,
        "version": origin and origin.version,
        "source": origin and str(origin.source),
        "passes": len(target.passes),
        "mended": [mend.summary for mend in origin.mends] if origin else [],
        "drivers": list(built_drivers(name)) if origin else [],
    }


@click.command()
@options.as_json
def targets(as_json: bool) -> int:
    """List the targets."""
    summaries = [_summary(name) for name in target_names()]
    if as_json:
        options.print_json({"targets": summaries})
    else:
        for summary in summaries:
            options.say(
                f"{summary['name']:<14} {summary['passes']:>4} passes  {summary['description']}"
            )
            if names := summary["drivers"]:
                options.say(f"{'':<14} drivers: {', '.join(names)}")
    return 0


def _why_left_out(name: str) -> str:
    return WHY_LEFT_OUT.get(name, "its preconditions are unknown")


def _in_full(spec: PassSpec) -> str:
    return str(PassRequest(spec, spec.with_defaults().named_arguments))


@click.command()
@options.target
@options.as_json
def passes(target_name: str, as_json: bool) -> int:
    """List a target's passes, with their default arguments."""
    target = open_target(target_name)
    specs = [target.passes[name] for name in sorted(target.passes)]
    others = OTHER_ANALYSES if any(spec.is_analysis for spec in specs) else {}
    if as_json:
        listed = [
            {
                "name": s.name,
                "call": _in_full(s),
                "aliases": s.aliases,
                "fuzzed_by_default": s.in_default_set,
                "is_analysis": s.is_analysis,
                "reason": None if s.in_default_set else _why_left_out(s.name),
            }
            for s in specs
        ]
        options.print_json(
            {
                "target": target.name,
                "passes": listed,
                "unavailable": target.unavailable,
                "other_analyses": others,
            }
        )
        return 0
    sections = {
        "passes": [_in_full(s) for s in specs if s.in_default_set and not s.is_analysis],
        "analyses": [_in_full(s) for s in specs if s.in_default_set and s.is_analysis],
        "run only when named": [
            f"{_in_full(s)}: {_why_left_out(s.name)}" for s in specs if not s.in_default_set
        ],
        "analyses that are not checked by themselves": [f"{n}: {r}" for n, r in others.items()],
        "unavailable": [f"{name}: {reason}" for name, reason in sorted(target.unavailable.items())],
    }
    for title, lines in sections.items():
        if lines:
            options.say("\n  ".join([f"{title}:", *lines]))
    return 0
