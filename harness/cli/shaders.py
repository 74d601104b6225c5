"""The commands that print a shader or run one: `gen`, `import`, `opt` and `run`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from ...generators.inputs.drawn import draw_inputs
from ...generators.inputs.fitted import SCALES, fit_inputs
from ...generators.inputs.members import roomy_sizes
from ...interp.concrete.inputs import Input, Inputs
from ...interp.concrete.refinement import locate, word_at
from ...interp.concrete.run import Run, run_source
from ...interp.interface import Interface
from ...interp.policy import INDETERMINATE, Policy
from ...ir.errors import NirfuzzError, UnsupportedError, nearest_hint
from ...ir.text.printer import print_shader
from ...ir.text.scanner import Line
from ..check.render import input_json, input_lines, outcome_json, outcome_lines
from ..check.subject import Subject
from ..importing.reader import ImportOptions, import_source, read_case
from ..model.case import Case, read_words
from ..model.outcome import Outcome
from ..model.target import NotAcceptedError
from ..model.verdict import Verdict
from ..targets.registry import open_target
from . import options
from .operands import chain_for

_FITTED_TRIES = 8


def _print_shader(text: str, as_json: bool, **more: object) -> int:
    if as_json:
        options.print_json({**more, "shader": text})
    else:
        click.echo(text, nl=False)
    return 0


def _no_result(outcome: Outcome, as_json: bool) -> int:
    if as_json:
        options.print_json(outcome_json(outcome))
    else:
        options.note("\n".join(outcome_lines(outcome)))
    return outcome.verdict.exit_code


@click.command()
@click.argument("path", type=options.FILE, metavar="SHADER")
@options.passes
@options.target
@options.as_json
def opt(path: Path, pass_list: str | None, target_name: str, as_json: bool) -> int:
    """Apply passes to a shader, and print the result. It checks no behaviour."""
    with open_target(target_name) as target:
        try:
            case = read_case(path, target, pass_list)
            chain, subject = chain_for(case, pass_list, target), Subject(target, case.shader)
            planned, result = subject.plan(chain), subject.transform(chain)
        except UnsupportedError as error:
            return _no_result(Outcome(Verdict.UNSUPPORTED, str(error)), as_json)
        except NotAcceptedError as error:
            return _no_result(Outcome(Verdict.SKIPPED, str(error)), as_json)
    if isinstance(result, Outcome):
        return _no_result(result, as_json)
    notes = case.assumptions
    if len(planned) > len(chain):
        notes.append(
            f"with the lowerings that they need, the passes are {','.join(map(str, planned))}"
        )
    for text in notes:
        options.note(f"note: {text}")
    return _print_shader(
        print_shader(result),
        as_json,
        verdict=Verdict.OK,
        chain=list(map(str, planned)),
        notes=notes,
    )


def _specialisation(text: str) -> tuple[int, str]:
    if not (found := re.fullmatch(r"(\d{1,10})=(.+)", text)):
        raise ValueError(f"'{text}' is not of the form ID=VALUE")
    return int(found[1]), found[2]


@click.command("import")
@click.argument("path", type=options.FILE, metavar="FILE")
@options.target
@click.option("--entry", metavar="NAME", help="The entry point, if there are several.")
@click.option(
    "--spec", type=click.types.FuncParamType(_specialisation), multiple=True, metavar="ID=VALUE",
    help="Set a specialisation constant, as in 0=64, 1=0.5 or 2=true.",
)  # fmt: skip
@click.option("--raw", is_flag=True, help="Keep functions and initialisers, which drivers lower.")
@options.as_json
def import_(
    path: Path,
    target_name: str,
    entry: str | None,
    spec: tuple[tuple[int, str], ...],
    raw: bool,
    as_json: bool,
) -> int:
    """Print a SPIR-V or GLSL compute shader as NIR.

    It goes through the target's spirv_to_nir or, if the target is no Mesa, the newest build's.
    """
    with open_target(target_name) as target:
        try:
            source = import_source(path, target, ImportOptions(entry, dict(spec), raw))
        except UnsupportedError as error:
            return _no_result(Outcome(Verdict.UNSUPPORTED, str(error)), as_json)
    return _print_shader(source.text, as_json, verdict=Verdict.OK)


def _first_inputs(case: Case, seed: int | None, fuel: int) -> Iterator[Input]:
    """Each later one is for when the run before it is dropped."""
    given = case.input or Input()
    if seed is None:
        yield given
        for scale in () if given.sizes else SCALES:
            yield replace(given, sizes=roomy_sizes(case.shader, scale))
        return
    yield draw_inputs(case.shader, Interface(case.shader, given.sizes), 2, seed).lane(1)
    if fit := fit_inputs(case.shader, fuel):
        yield from map(fit.draw(case.shader, _FITTED_TRIES, seed).lane, range(_FITTED_TRIES))


def _run_on(case: Case, given: Input, settings: tuple[str, ...], fuel: int) -> tuple[Input, Run]:
    interface = Interface(case.shader, given.sizes)
    given = _with_settings(given, interface, settings)
    return given, run_source(case.shader, Inputs.of(interface, [given]), Policy.BIT_EXACT, fuel)


def _with_settings(given: Input, interface: Interface, settings: tuple[str, ...]) -> Input:
    extra = Input()
    for setting in settings:
        read_words(Line("--input", 1, setting), extra)
    sizes = {resource.name: resource.size for resource in interface.resources}
    for name, words in extra.words.items():
        if name not in sizes:
            raise NirfuzzError(
                f"the shader has no memory called '{name}'{nearest_hint(name, sizes)}"
            )
        if max(words) >= sizes[name]:
            raise NirfuzzError(f"the shader reaches only the first {sizes[name]} bytes of {name}")
        given.words.setdefault(name, {}).update(words)
    return given


def _changed_words(result: Run) -> dict[str, str]:
    changed = (result.memory[0] != result.inputs.data[0]) | (result.marks[0] & INDETERMINATE != 0)
    positions = np.unique(np.flatnonzero(changed) // 4 * 4).tolist()
    return {locate(result, 0, at): word_at(result, 0, at) for at in positions}


def _memory(result: Run) -> dict[str, list[str]]:
    placed = zip(
        result.inputs.interface.resources, result.inputs.starts[:, 0].tolist(), strict=True
    )
    return {
        resource.name: [word_at(result, 0, start + at) for at in range(0, resource.size, 4)]
        for resource, start in placed
    }


@click.command()
@click.argument("path", type=options.FILE, metavar="SHADER")
@click.option(
    "--input", "settings", multiple=True, metavar="PLACE=WORD,…",
    help="Set 32-bit words before the run, as in ssbo0=7,9 or ubo1+16=0xff.",
)  # fmt: skip
@click.option("--seed", type=options.SEED, metavar="N", help="Start from random memory.")
@options.target
@options.fuel
@options.as_json
def run(
    path: Path,
    settings: tuple[str, ...],
    seed: int | None,
    target_name: str,
    fuel: int,
    as_json: bool,
) -> int:
    """Execute one workgroup of a shader, and print its memory.

    Memory starts at zero, or as the file's input says. An undefined byte prints as ??. The target
    only serves to import SPIR-V or GLSL.
    """
    try:
        with open_target(target_name) as target:
            case = read_case(path, target, None)
        runs = (_run_on(case, first, settings, fuel) for first in _first_inputs(case, seed, fuel))
        given, result = next(runs)
        if result.stops:
            given, result = next((pair for pair in runs if not pair[1].stops), (given, result))
    except UnsupportedError as error:
        return _no_result(Outcome(Verdict.UNSUPPORTED, str(error)), as_json)
    if reason := result.stop_reason(0):
        return _no_result(
            Outcome(Verdict.VACUOUS, f"this input gives no defined run: {reason}"), as_json
        )
    memory, changed = _memory(result), _changed_words(result)
    if as_json:
        parts = {"input": input_json(given), "memory": memory, "changed": changed}
        options.print_json({"verdict": Verdict.OK, **parts, "notes": case.assumptions})
        return 0
    lines = [
        "input:",
        *(f"  {line}" for line in input_lines(given)),
        "memory, less its rows of zeros:",
    ]
    for name, words in memory.items():
        rows = [(4 * first, words[first : first + 4]) for first in range(0, len(words), 4)]
        lines += [
            f"  {name}+{at} {' '.join(row)}" for at, row in rows if set(row) != {"0x00000000"}
        ]
    lines += (
        ["changed:", *(f"  {place} {word}" for place, word in changed.items())]
        if changed
        else ["no word changed"]
    )
    options.say("\n".join(lines + [f"note: {text}" for text in case.assumptions]))
    return 0
