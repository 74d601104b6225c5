"""The `review` command."""

import json
import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click

from ...generators.rules.rule import Rule
from ...ir.errors import NirfuzzError
from ..campaign.coordinator import Coordinator
from ..campaign.ledger import Ledger
from ..campaign.settings import Budget, Job, Settings
from ..campaign.store import EXPOSED_CASE, FILE_NAME, Store, reading, writing
from ..campaign.summary import Summary, remember_target, summarise
from ..campaign.tasks import Origin, Sample
from ..campaign.worker import Worker
from ..check.folders import FolderReport
from ..check.vm.machine import machine_of
from ..model.driver import WHOLE_DRIVER, with_driver
from ..model.target import Target
from ..report.driver_files import write_driver_files
from ..report.of_a_review import review_json, review_lines, review_markdown
from ..review.change import Change
from ..review.changed_operations import check_folders, touched_operations
from ..review.changed_rules import forerunners, touched_rules
from ..review.plan import BASELINE, TARGET, Plan, build_both, plan_for
from ..review.result import Review, UnrunLine
from ..review.touched import touched_code, touched_elsewhere, touched_untraced
from ..review.worker import SteeredWorker
from ..rules.proving import prove_rules
from ..rules.runner import Judgement
from ..support.files import make_folder, write_whole
from ..support.home import home
from ..support.spirv_tools import require_programs
from ..targets.drivers.needs import require_packages
from ..targets.drivers.roster import read_drivers
from ..targets.mesa.checkout import Checkout
from ..targets.mesa.meson import compiled_files
from ..targets.mesa.workshop import open_workshop
from ..targets.registry import open_target
from ..workers.pool import LocalPool
from . import options
from .dashboard import Dashboard
from .progress import ProgressDisplay
from .stopping import on_signals

_ENGINE = "review"
_PROVE_SHARE = 0.2
_REDUCE_SHARE = 0.05
_OF_THE_DRIVER = "in-driver"
_FOLDERS = ("findings", "report", _OF_THE_DRIVER)
_REPORTS = ("review.json", "review.md", EXPOSED_CASE)


@dataclass(frozen=True)
class _Request:
    tree: Path
    base: str | None
    driver: str | None
    seconds: float
    out: Path | None
    seed: int | None
    jobs: int
    markdown: bool
    as_json: bool


@click.command()
@click.argument("tree", type=options.FILE)
@click.option(
    "--base", metavar="REV",
    help="Check what the tree holds since it left this revision.  [default: its upstream, or HEAD]",
)  # fmt: skip
@click.option(
    "--driver", metavar="D",
    help="Also build this real driver of both, and then fuzz it for as long again.",
)  # fmt: skip
@click.option(
    "--time", "seconds", type=options.SECONDS, default="60", show_default=True, metavar="SECONDS",
    help="How long to fuzz, and the most time for proving rules. Building comes on top.",
)  # fmt: skip
@click.option(
    "--out", type=options.FILE, metavar="DIR",
    help="The folder for the report. It replaces an earlier review's.  [default: in $NIRFUZZ_HOME]",
)  # fmt: skip
@click.option("--seed", type=options.SEED, metavar="N", help="For the shaders.  [default: random]")
@options.jobs
@click.option("--markdown", is_flag=True, help="Print the report as Markdown, for a merge request.")
@options.as_json
def review(**given: Any) -> int:
    """Check what a git checkout of Mesa changes: commits, and uncommitted and untracked files.

    It builds the base and the change in a copy, proves the changed rules, and aims the fuzzer at
    the changed lines. It writes nothing into TREE.
    """
    request = _Request(**given)
    if request.markdown and request.as_json:
        raise NirfuzzError("give --markdown or --json, not both")
    change = Change(Checkout(request.tree), request.base)
    out = request.out or home() / "reviews" / change.head.digest[:12]
    _check_can_use(out)
    result = _review(request, change, out)
    for campaign in result.campaigns:
        for place, text in campaign.tracebacks.items():
            options.note(f"internal error, {place}, {text}")
    write_whole(out / "review.json", json.dumps(review_json(result), indent=2) + "\n")
    write_whole(out / "review.md", review_markdown(result))
    if request.as_json:
        options.print_json(review_json(result))
    else:
        options.say(
            review_markdown(result) if request.markdown else "\n".join(review_lines(result))
        )
    return result.exit_code


def _check_can_use(out: Path) -> None:
    make_folder(out)
    if (out / FILE_NAME).exists():
        with reading(out) as store:
            if store.settings and store.settings.engine != _ENGINE:
                raise NirfuzzError(f"{out} holds a campaign, and no review; choose another --out")
    elif taken := next((name for name in _FOLDERS if (out / name).exists()), None):
        raise NirfuzzError(
            f"{out / taken} is no review's, and would be replaced; choose another --out"
        )


def _clear(out: Path) -> None:
    """Of an earlier review's files."""
    if (out / FILE_NAME).exists():
        for name in _FOLDERS:
            shutil.rmtree(out / name, ignore_errors=True)
        for path in [*out.glob(f"{FILE_NAME}*"), *(out / name for name in _REPORTS)]:
            path.unlink(missing_ok=True)


def _review(request: _Request, change: Change, out: Path) -> Review:
    if len(drivers := read_drivers(request.driver or "")) > 1:
        raise NirfuzzError("--driver takes one driver")
    if drivers:
        require_packages(drivers)
        require_programs("spirv-as", "spirv-val", "spirv-cross")
    with ExitStack() as resources:
        with ProgressDisplay(announces_changes=True) as progress:
            workshop = resources.enter_context(open_workshop(progress))
            built = build_both(workshop, change, request.tree.resolve(), drivers, progress)
            # The one that is opened last lends its meaning to an opcode of both.
            baseline, target = (resources.enter_context(open_target(n)) for n in (BASELINE, TARGET))
            plan = plan_for(change, workshop, built, (target, baseline), progress)
            machine_of(target)
        _clear(out)
        store = resources.enter_context(writing(out))
        store.settings = Settings(
            TARGET,
            ",".join(plan.aim.priors),
            int.from_bytes(os.urandom(4)) if request.seed is None else request.seed,
            engine=_ENGINE,
            baseline=BASELINE,
            target_build=target.build,
            baseline_build=baseline.build,
            rules=plan.aim.rules,
            opcodes=plan.aim.operations,
        )
        store.set_fact("description", f"{target.release}, changed")
        remember_target(store, target, plan.aim.priors)
        store.commit()
        judgements = _prove(plan, target, request, out)
        folders = _check_folders(plan, (target, baseline), request, store)
        campaign = _fuzz(store, plan, request)
        tally = campaign.tally
        is_wanted = drivers and campaign.is_finished
        in_driver = _fuzz_driver(drivers[0].name, campaign, request) if is_wanted else None
        compiled = (
            compiled_files(workshop.driver_build_folder, workshop.source) if in_driver else ()
        )
        touched = [
            *touched_rules(judgements, tally),
            *touched_operations(plan.aim.operations, folders, tally),
            *touched_code(plan.code, target, tally),
            *(touched_untraced(file, tally) for file in plan.untraced),
            *touched_elsewhere(plan.elsewhere, in_driver.tally if in_driver else None, compiled),
        ]
    texts = {file.path: ["", *file.new.split("\n")] for file in change.files}
    unrun = {(line.definition.path, line.number) for t in touched for line in t.never_ran}
    never_ran = [UnrunLine(path, n, texts[path][n].rstrip()) for path, n in sorted(unrun)]
    return Review(change.base_title, campaign, judgements, touched, never_ran, in_driver)


def _prove(plan: Plan, target: Target, request: _Request, out: Path) -> list[Judgement]:
    found: dict[int, Judgement] = {}
    if plan.rules:
        book, folder = target.rule_book(plan.rules), out / "findings"
        options.note(f"Proving {len(plan.rules):,} changed rule{'s' * (len(plan.rules) > 1)}")
        proofs = prove_rules(book, target, jobs=request.jobs, seconds=request.seconds, out=folder)
        for number, judgement in proofs:
            if judgement.refutation and _was_wrong(judgement.rule, plan, target, request.seconds):
                judgement.rule = replace(judgement.rule, is_known=True)
            found[number] = judgement
            if judgement.case and not judgement.rule.is_known:
                options.note(f"found: {judgement.case}")
    return [found[number] for number in sorted(found)]


def _was_wrong(rule: Rule, plan: Plan, target: Target, seconds: float) -> bool:
    """Whether the change has only moved a wrong rule, or given it another condition."""
    if not (former := forerunners(rule, plan.former_rules)):
        return False
    proofs = prove_rules(target.rule_book(former), target, jobs=1, seconds=seconds)
    return all(judgement.refutation for judgement in dict(proofs).values())


def _check_folders(
    plan: Plan, targets: tuple[Target, Target], request: _Request, store: Store
) -> dict[str, FolderReport]:
    """Their failures join the campaign's findings. They are small, and need no reduction."""
    assert store.settings
    seed, ledger = store.settings.seed, Ledger(store)
    reports = check_folders(plan.aim.operations, *targets, seed, request.seconds)
    for failing in (failing for report in reports.values() for failing in report.failures):
        origin = Origin(seed, None, version("nirfuzz"))
        sample = Sample.of(failing, TARGET, origin, is_reduced=True)
        ledger.count(sample.symptom, 1)
        ledger.keep(sample, 1, 0, sample.text)
    store.commit()
    for name in ledger.added:
        options.note(f"found: {store.case_path(name)}")
    return reports


def _fuzz(store: Store, plan: Plan, request: _Request) -> Summary:
    settings = store.settings
    assert settings
    names = list(plan.aim.priors)
    budget = Budget(request.seconds, None, _REDUCE_SHARE, seeks_reach=True)
    coordinator = Coordinator(store, settings, names, budget)
    if not names:
        store.set_fact("finished", True)
        store.commit()
        return summarise(store)
    options.note(f"Fuzzing {', '.join(names) if len(names) < 5 else f'{len(names)} passes'}")
    job = Job(settings, _PROVE_SHARE, store.folder)
    _run(coordinator, partial(SteeredWorker, job, plan.aim), request)
    return summarise(store)


def _fuzz_driver(name: str, first: Summary, request: _Request) -> Summary:
    """It is not steered, and judges the steps in which the two builds part."""
    mine, theirs = with_driver(TARGET, name), with_driver(BASELINE, name)
    with open_target(theirs) as baseline, open_target(mine) as target:
        settings = Settings(
            mine,
            WHOLE_DRIVER,
            first.settings.seed,
            baseline=theirs,
            target_build=target.build,
            baseline_build=baseline.build,
        )
    options.note(f"Fuzzing {name}")
    with writing(first.folder / _OF_THE_DRIVER) as store:
        store.settings = settings
        store.set_fact("description", f"{name} of {first.description}")
        budget = Budget(request.seconds, None, _REDUCE_SHARE)
        coordinator = Coordinator(store, settings, [WHOLE_DRIVER], budget)
        _run(coordinator, partial(Worker, Job(settings, 0, store.folder)), request)
        summary = summarise(store)
    for finding in summary.findings:
        write_driver_files(finding, summary.folder)
    return summary


def _run(coordinator: Coordinator, make_worker: Callable[[], Worker], request: _Request) -> None:
    with (
        on_signals(coordinator.interrupt),
        Dashboard(coordinator) as dashboard,
        LocalPool(make_worker, request.jobs) as pool,
    ):
        coordinator.run(pool, dashboard.update)
