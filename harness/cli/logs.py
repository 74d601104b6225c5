"""The `log` command."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO

import click

from ...interp.concrete.run import DEFAULT_FUEL
from ...ir.errors import NirfuzzError
from ..check.render import detail_lines, outcome_detail
from ..logs.findings import Tally, describe_shader, first_dump_json, save, step_json
from ..logs.framing import Framer
from ..logs.lookahead import Lookahead
from ..logs.reading import LogFile
from ..logs.steps import FirstDump, LogStep, StepChecker
from ..model.verdict import Verdict, exit_code
from ..targets.registry import DEFAULT_TARGET, open_target
from . import options
from .operands import DEFAULT_INPUTS
from .progress import ProgressDisplay

_MOST_SAVED = 20
"""Of defects, and again of doubted steps."""
_MOST_DIFF_LINES = 80
_LINES_BETWEEN_UPDATES = 2048


@click.command()
@click.argument("path", type=options.FILE, metavar="FILE")
@click.option(
    "--out", type=options.FILE, default="nirfuzz-out/log", show_default=True, metavar="DIR",
    help="Where to save the two dumps of a step that changes behaviour.",
)  # fmt: skip
@click.option("--first", is_flag=True, help="Stop at the first defect.")
@click.option("--all", "shows_all", is_flag=True, help="Print a line for every step.")
@click.option(
    "--target", "lender", metavar="T",
    help="A Mesa target whose tree gives a meaning to opcodes and intrinsics that nirfuzz lacks.",
)  # fmt: skip
@options.input_seed
@options.inputs
@options.fuel
@options.jobs
@options.as_json
def log(
    path: Path,
    out: Path,
    first: bool,
    shows_all: bool,
    lender: str | None,
    seed: int | None,
    inputs: int,
    fuel: int,
    jobs: int,
    as_json: bool,
) -> int:
    """Check each step of a NIR_DEBUG=print log, and name the first that changes behaviour.

    FILE may be compressed with gzip, bzip2 or xz, and - is standard input.
    """
    given = (
        ("--target", lender, None),
        ("--seed", seed or 0, 0),
        ("--inputs", inputs, DEFAULT_INPUTS),
        ("--fuel", fuel, DEFAULT_FUEL),
    )
    flags = [f"{flag}={value}" for flag, value, default in given if value != default]
    with ExitStack() as stack:
        if lender is not None:
            stack.enter_context(open_target(lender))
        file, target = stack.enter_context(LogFile(path)), open_target(DEFAULT_TARGET)
        checker = StepChecker(stack.enter_context(target), seed or 0, inputs, fuel)
        report = _Report(file.name, out, flags, shows_all)
        if as_json:
            report.spools = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(2)]
        framer = Framer(file.name)
        with ProgressDisplay(announces_changes=False) as progress:
            events = framer.events(_watched(file, report.tally, progress))
            # To read ahead in a pipe would hold back the verdicts on what has come.
            if jobs > 1 and file.size:
                ahead = stack.enter_context(closing(Lookahead(checker, lender, jobs)))
                events, checker.passed_ahead = ahead.events(events), ahead.passed
            for result in checker.check(events):
                report.add(result)
                if first and report.tally.blamed:
                    break
        tally = report.tally
        if not (framer.passes or tally.first_dumps or tally.verdicts):
            raise NirfuzzError(
                f"{file.name}: no NIR pass or dump is in it; "
                "a debug build of Mesa prints them to standard output under NIR_DEBUG=print"
            )
        report.finish(framer.passes, [file.damage] if file.damage else [])
    return exit_code(tally.verdicts)


def _watched(file: LogFile, tally: Tally, progress: ProgressDisplay) -> Iterator[str]:
    for number, line in enumerate(file.lines(), 1):
        if not number % _LINES_BETWEEN_UPDATES:
            progress(f"line {number:,}, {tally.verdicts.total():,} steps", file.position, file.size)
        yield line


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class _Report:
    """Text is printed as it comes. JSON waits in files, so that a failure prints none of it."""

    def __init__(self, name: str, out: Path, flags: list[str], shows_all: bool) -> None:
        self.tally = Tally()
        self.spools: list[IO[str]] = []
        self._name = name
        self._out = out
        self._flags = flags
        self._shows_all = shows_all
        self._saved = {False: 0, True: 0}
        self._first_unchecked = ""

    def add(self, result: LogStep | FirstDump) -> None:
        if isinstance(result, FirstDump):
            self._add_first_dump(result)
            return
        self.tally.add(result)
        is_defect = result.outcome.verdict.is_defect
        files, command = self._save(result) if is_defect or result.is_doubted else ([], None)
        record = {**step_json(result), "files": files, "command": command}
        is_first = is_defect and not self.tally.blamed
        if is_first:
            self.tally.blamed = record
        if self.spools:
            self._spool(0, record)
        elif is_defect or result.is_doubted or self._shows_all:
            self._say(result, command, in_full=is_first)

    def _add_first_dump(self, first: FirstDump) -> None:
        record = first_dump_json(first)
        self.tally.first_dumps += 1
        made_by = f", made by {record['pass']}" if record["pass"] else ""
        self._first_unchecked = self._first_unchecked or f"line {first.dump.line}{made_by}"
        if self.spools:
            self._spool(1, record)
        elif self._shows_all:
            shader = f"shader {first.shader} ({record['description']})"
            options.say(f"{self._name}:{first.dump.line}: first dump of {shader}{made_by}")

    def _spool(self, which: int, record: dict[str, object]) -> None:
        spool = self.spools[which]
        spool.write(f"{',' * bool(spool.tell())}\n    {json.dumps(record)}")

    def _save(self, step: LogStep) -> tuple[list[str], str | None]:
        """A failure to save must not cost the user the verdict."""
        if not step.before or self._saved[step.is_doubted] >= _MOST_SAVED:
            return [], None
        self._saved[step.is_doubted] += 1
        try:
            return save(step, self._out, self._flags)
        except (NirfuzzError, OSError) as error:
            options.note(f"cannot save the step at line {step.line}: {error}")
            return [], None

    def _say(self, step: LogStep, command: str | None, in_full: bool) -> None:
        outcome = step.outcome
        parts = [f"{self._name}:{step.line}", outcome.verdict, step.pass_name, outcome.message]
        lines = [": ".join(filter(None, parts))]
        if step.before and step.after and (in_full or command):
            dumps = f"dumps at lines {step.before.line} and {step.after.line}"
            lines.append(f"  shader {step.shader} ({describe_shader(step.after)}), {dumps}")
        if in_full:
            lines += detail_lines(outcome_detail(outcome), _MOST_DIFF_LINES)[1:]
        lines += [f"  to see it again: {command}"] * bool(command)
        options.say("\n".join(lines) + "\n" * bool(in_full or command))

    def finish(self, passes: int, notes: list[str]) -> None:
        if self.spools:
            self._print_json(passes, notes)
            return
        tally = self.tally
        counts = ", ".join(
            f"{count:,} {verdict}" for verdict, count in tally.verdicts.most_common()
        )
        options.say(f"{_counted(tally.verdicts.total(), 'step')}{': ' * bool(counts)}{counts}")
        for (verdict, text), reason in tally.reasons.items():
            where = f"from line {reason.line}" if reason.count > 1 else f"line {reason.line}"
            options.say(f"  {reason.count:,} {verdict} ({where}): {text}")
        if tally.first_dumps:
            options.say(
                f"not checked: the first dump of {_counted(tally.first_dumps, 'shader')} "
                f"({self._first_unchecked}), as nothing shows what came before"
            )
        for text in notes:
            options.say(f"note: {text}")
        options.say(self._conclusion())

    def _conclusion(self) -> str:
        tally = self.tally
        if blamed := tally.blamed:
            return f"first defect: {blamed['pass']}, at line {blamed['line']} ({blamed['verdict']})"
        if tally.doubted:
            return f"no pass is blamed, but behaviour changes in {_counted(tally.doubted, 'step')}"
        passed = tally.verdicts[Verdict.OK]
        if not passed:
            return "no result: no step could be checked"
        return f"no defect in the {_counted(passed, 'step')} that could be checked"

    def _print_json(self, passes: int, notes: list[str]) -> None:
        tally = self.tally
        summary = {
            "blamed": tally.blamed,
            "verdicts": tally.verdicts,
            "passes": passes,
            "notes": notes,
        }
        sys.stdout.write(json.dumps(summary, indent=2).removesuffix("\n}"))
        for key, spool in zip(("steps", "first_dumps"), self.spools, strict=True):
            sys.stdout.write(f',\n  "{key}": [')
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout)
            sys.stdout.write("\n  ]")
        sys.stdout.write("\n}\n")
