"""The `fuzz` command."""

import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from ...generators.program import DEFAULT_SIZE
from ...ir.errors import NirfuzzError
from ..campaign import DEFAULT_INPUTS, Campaign, Settings, Tally
from ..guided import check_can_guide, run_guided
from ..mesa.line_coverage import FileCoverage, UnreadableCountsError, measure_coverage
from ..pass_spec import PassRequest
from ..render import outcome_json, outcome_lines
from ..target import Target
from ..targets import open_target, requested_passes
from ..verdict import EXIT_NO_RESULT, Verdict, exit_code
from . import options
from .coverage_report import coverage_json, coverage_lines, save_listings
from .progress import ProgressDisplay

_DEFAULT_SECONDS = 60
_DIFF_LINES_SHOWN = 40


def _cpu_seconds() -> float:
    """Of this process and of the children that have ended."""
    return sum(os.times()[:4])


def _passes_to_fuzz(pass_list: str | None, target: Target) -> list[PassRequest]:
    if pass_list is None:
        return [PassRequest(spec) for spec in target.passes.values() if spec.in_default_set]
    requests = requested_passes(pass_list, target)
    for name in sorted({request.spec.name for request in requests} - target.passes.keys()):
        options.note(f"skipped: {target.why_not(name)}")
    return [request for request in requests if request.spec.name in target.passes]


@click.command()
@options.target
@options.passes
@click.option(
    "--seed",
    type=options.SEED,
    metavar="N",
    help="The same seed gives the same cases.  [default: random]",
)
@click.option(
    "--time", "seconds", type=options.SECONDS, metavar="SECONDS",
    help=f"How long to run.  [default: {_DEFAULT_SECONDS}]",
)  # fmt: skip
@click.option(
    "--cases",
    type=click.IntRange(1),
    metavar="N",
    help="How many shaders to try, in place of --time.",
)
@click.option(
    "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Only 1 is used so far."
)
@click.option(
    "--out", type=options.FILE, default="nirfuzz-out", show_default=True, metavar="DIR",
    help="Where findings are saved.",
)  # fmt: skip
@options.profile
@click.option(
    "--size",
    type=options.SIZE,
    default=DEFAULT_SIZE,
    show_default=True,
    metavar="N",
    help="About how many instructions a shader has.",
)
@click.option(
    "--inputs",
    type=click.IntRange(1, 4096),
    default=DEFAULT_INPUTS,
    show_default=True,
    metavar="N",
    help="Inputs for each shader.",
)
@click.option(
    "--prove-share", type=options.SHARE, default=0.1, show_default=True, metavar="FRACTION",
    help="The share of the time for proving small checks that passed. 0 turns proofs off.",
)  # fmt: skip
@click.option(
    "--engine", type=click.Choice(["random", "atheris"]), default="random", show_default=True,
    help="With atheris, coverage picks shaders to mutate, and --out keeps them.",
)  # fmt: skip
@click.option("--coverage", is_flag=True, help="Report the lines of Mesa's passes that ran.")
@click.option("--brief", is_flag=True, help="List the findings without their diffs and inputs.")
@options.as_json
def fuzz(
    target_name: str,
    pass_list: str | None,
    seed: int | None,
    seconds: float | None,
    cases: int | None,
    jobs: int,
    out: Path,
    profile: str | None,
    size: int,
    inputs: int,
    prove_share: float,
    engine: str,
    coverage: bool,
    brief: bool,
    as_json: bool,
) -> int:
    """Run passes on random shaders, and report what fails.

    --pass is the set to draw single passes and chains from. Arguments that it does not give are
    drawn too. Ctrl-C ends the campaign early, with its report.
    """
    if seconds is not None and cases is not None:
        raise NirfuzzError("give --time or --cases, not both")
    if jobs > 1:
        options.note(f"note: a campaign runs in one process, so --jobs {jobs} has no effect")
    seed = int.from_bytes(os.urandom(4)) if seed is None else seed
    seconds = None if cases else seconds or _DEFAULT_SECONDS
    started, cpu_before = time.monotonic(), _cpu_seconds()
    with open_target(target_name) as target:
        settings = Settings(
            _passes_to_fuzz(pass_list, target),
            out,
            seed,
            seconds,
            cases,
            inputs,
            size,
            profile,
            prove_share,
        )
        campaign = Campaign(target, settings)
        files = []
        if engine == "atheris":
            check_can_guide(target)
        if settings.passes:
            run = partial(
                _run, campaign, run_guided if engine == "atheris" else Campaign.run, started
            )
            if coverage:
                files = _run_with_coverage(campaign, run)
            else:
                run()
    tally = campaign.tally
    times = {
        "seconds": round(time.monotonic() - started, 3),
        "cpu_seconds": round(_cpu_seconds() - cpu_before, 3),
        "target_seconds": round(target.target_seconds, 3),
    }
    if as_json:
        options.print_json(
            {
                "target": target.name,
                "seed": seed,
                **times,
                **_tally_json(tally),
                "engine": engine,
                "coverage": coverage_json(files) if files else None,
            }
        )
    else:
        if files:
            options.say(
                "\n".join([*coverage_lines(files, out / "coverage"), *_change_rates(tally)])
            )
        _print_report(tally, target, seed, times["seconds"], brief)
    code = exit_code(tally.verdicts)
    # A campaign in which no pass did anything has checked nothing.
    return code if code or tally.changed.total() else EXIT_NO_RESULT


def _run_with_coverage(campaign: Campaign, run: Callable[[], None]) -> list[FileCoverage]:
    """A failure to read the counts must not cost the campaign its report."""
    settings = campaign.settings
    try:
        files = measure_coverage(campaign.target, [r.spec for r in settings.passes], run)
        save_listings(files, settings.out / "coverage")
    except UnreadableCountsError as error:
        options.note(f"no coverage: {error}")
        return []
    return files


def _run(
    campaign: Campaign, engine: Callable[[Campaign, Callable[[], None]], None], started: float
) -> None:
    settings, tally = campaign.settings, campaign.tally
    options.make_folder(settings.out)
    with ProgressDisplay(announces_changes=False) as progress, suppress(KeyboardInterrupt):

        def show() -> None:
            elapsed = time.monotonic() - started
            done = (
                tally.cases
                if settings.cases
                else int(min(1, elapsed / (settings.seconds or 1)) * 100)
            )
            progress(
                f"{tally.changed.total():,} changed checks, {len(tally.findings)} findings",
                done,
                settings.cases or 100,
            )

        engine(campaign, show)


def _change_rates(tally: Tally) -> list[str]:
    rates = (
        f"  {100 * tally.changed_shaders[name] / count:5.1f}% of {count:>6,}  {name}"
        for name, count in sorted(tally.shaders.items())
    )
    return ["of the shaders made for each pass, it changed:", *rates]


def _proof_counts(tally: Tally) -> dict[Verdict, int]:
    return dict.fromkeys((Verdict.PROVED, Verdict.BOUNDED, Verdict.UNKNOWN), 0) | tally.proofs


def _tally_json(tally: Tally) -> dict[str, object]:
    return {
        "cases": tally.cases,
        "checks": tally.checks.total(),
        "changed": tally.changed.total(),
        "runs": tally.runs,
        "dropped": tally.dropped.total(),
        "drop_reasons": tally.dropped,
        "verdicts": tally.verdicts,
        "undecided": tally.undecided,
        "proofs": _proof_counts(tally),
        "proof_seconds": round(tally.proof_seconds, 3),
        "passes": {
            name: {
                "checks": n,
                "changed": tally.changed[name],
                "shaders": tally.shaders[name],
                "changed_shaders": tally.changed_shaders[name],
            }
            for name, n in sorted(tally.checks.items())
        },
        "findings": [
            {
                **outcome_json(finding.example),
                "signature": key[2],
                "count": finding.count,
                "case": str(finding.path.resolve()),
            }
            for key, finding in sorted(tally.findings.items())
        ],
    }


def _print_report(tally: Tally, target: Target, seed: int, seconds: float, brief: bool) -> None:
    say = options.say
    findings = [finding for _, finding in sorted(tally.findings.items())]
    for finding in [] if brief else findings:
        command = ["nirfuzz", "check", str(finding.path), "--target", target.name]
        say("\n".join(outcome_lines(finding.example, _DIFF_LINES_SHOWN)))
        say(f"to see it again: {shlex.join(command)}\n")
    say(
        f"{target.name}, seed {seed}: {tally.cases:,} shaders in {seconds:.0f} s; of "
        f"{tally.checks.total():,} checks, {tally.changed.total():,} had a change to compare"
    )
    if tally.proofs:
        counts = ", ".join(f"{n:,} {verdict}" for verdict, n in _proof_counts(tally).items())
        say(f"{tally.proofs.total():,} of those went to the prover: {counts}")
    if tally.dropped:
        say(f"dropped {tally.dropped.total():,} of {tally.runs:,} runs as undefined")
    for reason, count in tally.undecided.most_common():
        say(f"{count:,} checks: {reason}")
    if idle := sorted(name for name in tally.checks if not tally.changed[name]):
        say(f"never changed a shader, and so went unchecked: {', '.join(idle)}")
    for finding in findings:
        example = finding.example
        say(f"  {example.verdict:<10} {example.pass_name:<30} {finding.count:>6}x  {finding.path}")
        say(f"{'':<13}{example.message.splitlines()[0]}")
    defects = sum(finding.example.verdict is not Verdict.SUSPECT for finding in findings)
    if tally.changed.total() or findings:
        say(
            f"defects: {defects}"
            + (f", suspects: {len(findings) - defects}" if len(findings) > defects else "")
        )
    else:
        say("no result: nothing was compared")
