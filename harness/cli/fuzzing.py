"""The `fuzz` command."""

import hashlib
import os
import re
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ...ir.errors import NirfuzzError, nearest_hint
from ..campaign.coordinator import Coordinator
from ..campaign.driver_trials import require_spirv_profile, spirv_pipelines
from ..campaign.known import KnownDefect, read_known
from ..campaign.libfuzzer import AtherisWorker, check_atheris_can_guide
from ..campaign.precedent import release_beside
from ..campaign.presets import record_preset
from ..campaign.requested import read_opcodes
from ..campaign.resume import begin
from ..campaign.scouting import rarity_of
from ..campaign.seeds import read_seeds
from ..campaign.settings import (
    ATHERIS,
    BLIND,
    DEFAULT_INPUTS,
    ENGINES,
    GUIDED,
    Budget,
    Job,
    Settings,
)
from ..campaign.shipped import shipped_defects
from ..campaign.stages import is_fuzzed_by_default, pipelines_for
from ..campaign.store import writing
from ..campaign.summary import Summary, remember_known, remember_target, summarise
from ..campaign.worker import Worker
from ..check.vm.machine import machine_of
from ..model.driver import DRIVER_MARK, with_driver
from ..model.pass_spec import PassRequest
from ..model.reach import Reach
from ..model.target import Target
from ..passes.lists import requested_passes
from ..report.as_json import summary_json
from ..report.as_text import change_rates, summary_lines
from ..report.driver_files import write_driver_files
from ..review.between_builds import differences_between
from ..support.spirv_tools import require_programs
from ..targets.mesa.line_coverage import FileCoverage, LineCounter, UnreadableCountsError
from ..targets.registry import drivers_beside, open_target
from ..workers.cluster import ClusterPool
from ..workers.pool import LocalPool, Pool
from . import options
from .config import config
from .coverage_report import coverage_json, coverage_lines, save_listings
from .dashboard import Dashboard
from .stopping import on_signals

_DEFAULT_SECONDS = 60
_PROVE_SHARE = 0.1
_PROVE_SHARE_FOR_A_PATCH = 0.4


@dataclass(frozen=True)
class _Request:
    target_name: str
    pass_list: str | None
    seed: int | None
    seconds: float | None
    cases: int | None
    jobs: int
    out: Path | None
    known: Path | None
    shipped_known: bool
    reach: Reach | None
    baseline: str | None
    shard: tuple[int, int]
    scheduler: str | None
    seeds: Path | None
    presets: str | None
    profile: str | None
    stages: tuple[str, ...]
    opcodes: str | None
    size: int
    inputs: int
    prove_share: float | None
    reduce_share: float
    engine: str | None
    interpreter: str
    coverage: bool
    brief: bool
    as_json: bool


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError(f"'{text}' is not a shard such as 1/4; they count from 1")
    return int(found[1]), int(found[2])


@click.command()
@options.target
@options.driver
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
@options.jobs
@click.option(
    "--out", type=options.FILE, metavar="DIR",
    help="The campaign's folder. One that is there is resumed.  [default: under nirfuzz-out]",
)  # fmt: skip
@options.known
@click.option(
    "--shipped-known", is_flag=True,
    help="Also take as known the defects of nirfuzz's own corpus that the target still has.",
)  # fmt: skip
@options.reach
@click.option("--baseline", metavar="T0", help="Report only what does not fail on this target too.")
@click.option(
    "--shard", type=click.types.FuncParamType(_shard), default="1/1", metavar="I/N",
    help="Run only this part of the cases, from 1/N to N/N. See `nirfuzz merge`.",
)  # fmt: skip
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask cluster.")
@click.option(
    "--seeds", type=options.FILE, metavar="DIR",
    help="Mutate the NIR, SPIR-V and GLSL shaders in this folder, and generate none.",
)  # fmt: skip
@click.option(
    "--preset", "presets", metavar="D,…",
    help="Take options, orders of passes and some shaders from these drivers of the target.",
)  # fmt: skip
@options.stages
@options.profile
@options.opcodes
@options.size
@click.option(
    "--inputs",
    type=click.IntRange(1, 4096),
    default=DEFAULT_INPUTS,
    show_default=True,
    metavar="N",
    help="Inputs for each shader.",
)
@click.option(
    "--prove-share", type=options.SHARE, metavar="FRACTION",
    help="The share of the time for proving small checks that passed. 0 turns proofs off.  "
    f"[default: {_PROVE_SHARE}, or {_PROVE_SHARE_FOR_A_PATCH} with --baseline]",
)  # fmt: skip
@click.option(
    "--reduce-share", type=options.SHARE, default=0.05, show_default=True, metavar="FRACTION",
    help="The share of the time for reducing more hits, to tell defects apart. 0 reduces nothing.",
)  # fmt: skip
@click.option(
    "--engine", type=click.Choice(ENGINES),
    help="With guided or atheris, the coverage of the passes picks the shaders.  "
    "[default: guided for a plain timed run of a --coverage build, or else random]",
)  # fmt: skip
@click.option(
    "--interpreter", type=click.Choice(["native", "numpy"]), default="native", show_default=True,
    help="What runs a Mesa target's shaders first. NumPy confirms every finding.",
)  # fmt: skip
@click.option("--coverage", is_flag=True, help="Report the lines of Mesa's passes that ran.")
@click.option("--brief", is_flag=True, help="List the findings without their diffs and inputs.")
@options.as_json
@config
@click.pass_context
def fuzz(context: click.Context, /, **given: Any) -> int:
    """Run passes on random shaders, and reduce and report what fails.

    --pass is the set to draw single passes and chains from. Arguments that it does not give are
    drawn too. Ctrl-C ends the campaign with its report, and the same command resumes it.
    """
    for name, rival in (("seconds", "cases"), ("cases", "seconds")):
        sources = context.get_parameter_source(name), context.get_parameter_source(rival)
        if sources == (ParameterSource.DEFAULT_MAP, ParameterSource.COMMANDLINE):
            given[name] = None
    driver = given.pop("driver")
    for name in ("target_name", "baseline"):
        given[name] = given[name] and with_driver(given[name], driver)
    request = _Request(**given)
    _refuse_conflicts(request)
    summary, files = _run(request)
    for finding in summary.findings:
        write_driver_files(finding, summary.folder)
    for place, text in summary.tracebacks.items():
        options.note(f"internal error, {place}, {text}")
    if request.as_json:
        coverage = coverage_json(files) if files else None
        options.print_json({**summary_json(summary), "coverage": coverage})
        return summary.exit_code
    if files:
        lines = coverage_lines(files, summary.folder / "coverage")
        options.say("\n".join([*lines, *change_rates(summary.tally)]))
    options.say("\n".join(summary_lines(summary, request.brief)))
    return summary.exit_code


def _refuse_conflicts(request: _Request) -> None:
    if request.seconds is not None and request.cases is not None:
        raise NirfuzzError("give --time or --cases, not both")
    if request.seeds and (request.profile or request.engine == ATHERIS):
        raise NirfuzzError("--seeds goes with neither --profile nor --engine atheris")
    if request.seeds and request.opcodes is not None:
        raise NirfuzzError("--seeds does not go with --opcode")
    if request.presets is not None and (request.seeds or request.engine == ATHERIS):
        raise NirfuzzError("--preset goes with neither --seeds nor --engine atheris")
    if request.seeds and request.stages:
        raise NirfuzzError("--seeds does not go with --stage: each seed has its own")
    if request.scheduler is not None and not request.scheduler.strip():
        raise NirfuzzError("--scheduler is empty: give an address such as tcp://HOST:8786")
    if request.scheduler is not None and (request.coverage or request.engine == ATHERIS):
        raise NirfuzzError("--scheduler goes with neither --coverage nor --engine atheris")


def _refuse_for_a_driver(request: _Request) -> None:
    if request.seeds or request.opcodes or request.coverage or request.engine == ATHERIS:
        raise NirfuzzError("a driver goes with none of --seeds, --opcode, --coverage and atheris")
    if request.engine == GUIDED:
        raise NirfuzzError("a driver does not go with --engine guided")
    if request.presets is not None:
        raise NirfuzzError("give --driver or --preset, not both")
    spirv_pipelines(request.stages)
    require_spirv_profile(request.profile)
    require_programs("spirv-as", "spirv-val", "spirv-cross")


def _require_a_way_to(reach: Reach, target: Target, request: _Request) -> None:
    """Or else no defect could fail the campaign."""
    if reach is Reach.NIR or target.driver:
        return
    if not target.reads_spirv:
        raise NirfuzzError(f"--reach {reach} needs a Mesa target that reads SPIR-V")
    if reach is Reach.DRIVER and not drivers_beside(target):
        raise NirfuzzError(f"--reach driver needs drivers: build {target.name} with --drivers")
    if not request.reduce_share:
        raise NirfuzzError("--reach needs reduced findings, so --reduce-share may not be 0")
    require_programs("spirv-as", "spirv-val", "spirv-cross")


def _passes_to_fuzz(
    pass_list: str | None, target: Target, stages: tuple[str, ...]
) -> list[PassRequest]:
    if pass_list is None:
        return [PassRequest(s) for s in target.passes.values() if is_fuzzed_by_default(s, stages)]
    requests = requested_passes(pass_list, target)
    for name in sorted({request.spec.name for request in requests} - target.passes.keys()):
        options.note(f"skipped: {target.why_not(name)}")
    if unsuited := [r.spec.name for r in requests if not pipelines_for(r.spec, stages)]:
        raise NirfuzzError(f"{unsuited[0]} runs on none of the stages that --stage names")
    return [request for request in requests if request.spec.name in target.passes]


def _default_engine(request: _Request, target: Target) -> str:
    """Whoever names cases must get the same ones again, and other aims bring their own shaders."""
    names_cases = request.seed is not None or request.cases or request.shard != (1, 1)
    is_aimed = request.baseline or request.seeds or request.presets or target.driver
    return BLIND if names_cases or is_aimed or not target.rarity else GUIDED


def _settings(request: _Request, target: Target, passes: list[PassRequest]) -> Settings:
    baseline_build = differences = ""
    if request.baseline is not None:
        with open_target(request.baseline) as baseline:
            baseline_build = baseline.build
            if bool(baseline.driver) != bool(target.driver):
                raise NirfuzzError("a driver's baseline must be a driver too: give --driver")
            differences = differences_between(target, baseline).text()
        target.lend_names()
    return Settings(
        target.name,
        ",".join(map(str, passes)),
        int.from_bytes(os.urandom(4)) if request.seed is None else request.seed,
        request.inputs,
        request.size,
        request.profile,
        request.engine or _default_engine(request, target),
        request.baseline,
        *request.shard,
        target.build,
        baseline_build,
        read_seeds(request.seeds, target, options.note) if request.seeds else (),
        opcodes=()
        if request.opcodes is None
        else read_opcodes(request.opcodes, target, options.note),
        stages=request.stages,
        differences=differences,
        release=release_beside(target) if request.shipped_known and not baseline_build else "",
        presets=tuple(_preset(name.strip(), target) for name in request.presets.split(","))
        if request.presets is not None
        else (),
    )


def _preset(driver: str, target: Target) -> str:
    with open_target(with_driver(target.name, driver)) as of_a_driver:
        return record_preset(of_a_driver, target).text()


def _shipped(target: Target) -> list[KnownDefect]:
    if not target.driver:
        return [*shipped_defects(target)]
    # Most cases name passes that only the driver's tree can run alone.
    with open_target(target.name.rpartition(DRIVER_MARK)[0]) as tree:
        return [*shipped_defects(target), *shipped_defects(tree)]


def _default_folder(settings: Settings, seed: int | None) -> Path:
    """One for each build and set of options, so that the default is never refused."""
    digest = hashlib.sha256(
        repr((replace(settings, seed=0, differences="", release=""), seed)).encode()
    ).hexdigest()
    return Path(
        "nirfuzz-out", f"{Path(settings.target).name.replace(DRIVER_MARK, '-')}-{digest[:8]}"
    )


def _run(request: _Request) -> tuple[Summary, list[FileCoverage]]:
    """All that may be refused is tried before the folder is touched."""
    known = read_known(request.known) if request.known else []
    with ExitStack() as resources:
        target = resources.enter_context(open_target(request.target_name))
        if target.driver:
            _refuse_for_a_driver(request)
        _require_a_way_to(reach := request.reach or Reach.NIR, target, request)
        passes = _passes_to_fuzz(request.pass_list, target, request.stages)
        if request.engine == ATHERIS:
            check_atheris_can_guide(target)
        if request.engine == GUIDED:
            rarity_of(target)
        counter = resources.enter_context(LineCounter(target)) if request.coverage else None
        if request.interpreter == "native":
            # Compiled here, so that a failure is one message and not one for each worker.
            machine_of(target)
        settings = _settings(request, target, passes)
        for name in sorted({d.pass_name for d in known} - {*target.passes, *target.unavailable}):
            hint = nearest_hint(name, target.passes)
            options.note(f"note: {request.known} names '{name}', which the target lacks{hint}")
        known = [defect.retried_on(target) for defect in known]
        known += _shipped(target) if request.shipped_known else []
        target.close()

        out = request.out or _default_folder(settings, request.seed)
        store = resources.enter_context(writing(out))
        if request.engine is None and store.settings and store.settings.engine in (BLIND, GUIDED):
            settings = replace(settings, engine=store.settings.engine)
        settings = begin(store, settings, has_seed=request.seed is not None)
        # Reports get passed around, so the path of the user's tree stays out.
        store.set_fact("description", target.description.partition(" from ")[0])
        remember_known(store, known)
        store.set_fact("least_reach", reach)
        remember_target(store, target, {request.spec.name for request in passes})
        seconds = None if request.cases else request.seconds or _DEFAULT_SECONDS
        seeks_reach = target.reads_spirv or bool(target.driver)
        budget = Budget(
            seconds,
            request.cases,
            request.reduce_share,
            seeks_reach,
            reach is not Reach.NIR,
            traces=bool(target.origin and not target.driver),
        )
        coordinator = Coordinator(store, settings, [r.spec.name for r in passes], budget)
        share = request.prove_share
        if share is None:
            share = _PROVE_SHARE if request.baseline is None else _PROVE_SHARE_FOR_A_PATCH
        if passes:
            job = Job(
                settings, share, out, counter.folder if counter else None, request.interpreter
            )
            _drive(coordinator, job, request)
        files = _coverage(counter, passes, out) if counter else []
        return summarise(store), files


def _drive(coordinator: Coordinator, job: Job, request: _Request) -> None:
    make_worker = partial(AtherisWorker if request.engine == ATHERIS else Worker, job)
    with on_signals(coordinator.interrupt), Dashboard(coordinator) as dashboard:
        pool: Pool
        if request.scheduler is None:
            pool = LocalPool(make_worker, min(request.jobs, request.cases or request.jobs))
        else:
            pool = ClusterPool(make_worker, request.scheduler, dashboard.say)
        with pool:
            coordinator.run(pool, dashboard.update)


def _coverage(counter: LineCounter, passes: list[PassRequest], out: Path) -> list[FileCoverage]:
    """A failure to read the counts must not cost the campaign its report."""
    try:
        files = counter.read([request.spec for request in passes])
    except UnreadableCountsError as error:
        options.note(f"no coverage: {error}")
        return []
    save_listings(files, out / "coverage")
    return files
