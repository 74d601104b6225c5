"""The commands that print a shader or run one: `gen`, `opt` and `run`."""

from pathlib import Path

import click
import numpy as np

from ...generators.choices import SeededChoices
from ...generators.inputs import draw_inputs
from ...generators.profiles import Limits
from ...generators.program import DEFAULT_SIZE, generate
from ...interp.inputs import Input, Inputs
from ...interp.interface import Interface
from ...interp.policy import INDETERMINATE, Policy
from ...interp.refinement import locate, word_at
from ...interp.run import Run, run_source
from ...ir.errors import NirfuzzError, UnsupportedError, nearest_hint
from ...ir.text.printer import print_shader
from ...ir.text.scanner import Line
from ..case import Case, read_words
from ..checker import Subject
from ..outcome import Outcome
from ..render import input_json, input_lines, outcome_json, outcome_lines
from ..target import NotAcceptedError
from ..targets import open_target
from ..verdict import Verdict
from . import options
from .operands import chain_for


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
@click.option("--seed", type=options.SEED, default=0, show_default=True, metavar="N")
@options.profile
@click.option(
    "--size",
    type=options.SIZE,
    default=DEFAULT_SIZE,
    show_default=True,
    metavar="N",
    help="About how many instructions.",
)
@options.target
@options.as_json
def gen(seed: int, profile: str | None, size: int, target_name: str, as_json: bool) -> int:
    """Print a random shader that the target accepts. A seed gives the same one anywhere."""
    with open_target(target_name) as target:
        shader = generate(
            SeededChoices(seed), profile or "default", size, Limits(target.rejects, target.knows)
        )
    return _print_shader(print_shader(shader), as_json, seed=seed, profile=profile or "default")


@click.command()
@click.argument("path", type=options.FILE, metavar="SHADER")
@options.passes
@options.target
@options.as_json
def opt(path: Path, pass_list: str | None, target_name: str, as_json: bool) -> int:
    """Apply passes to a shader, and print the result. It checks no behaviour."""
    with open_target(target_name) as target:
        try:
            case = Case.read(path)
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


def _input_for(
    case: Case, interface: Interface, seed: int | None, settings: tuple[str, ...]
) -> Input:
    given = case.input or Input()
    if seed is not None:
        given = draw_inputs(case.shader, interface, 2, seed).lane(1)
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
@options.fuel
@options.as_json
def run(path: Path, settings: tuple[str, ...], seed: int | None, fuel: int, as_json: bool) -> int:
    """Execute a shader, and print its memory.

    Memory starts at zero, or as the file's input says. An undefined byte prints as ??.
    """
    try:
        case = Case.read(path)
        interface = Interface(case.shader, case.input.sizes if case.input else None)
        given = _input_for(case, interface, seed, settings)
        result = run_source(case.shader, Inputs.of(interface, [given]), Policy.BIT_EXACT, fuel)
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
