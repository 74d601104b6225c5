"""The `gen` command."""

import sys
from base64 import b64encode

import click

from ...generators.choices import SeededChoices
from ...generators.profiles import Limits
from ...generators.program import generate
from ...generators.spirv.drawing import draw_for_spirv
from ...generators.spirv.writer import write_spirv
from ...ir.errors import NirfuzzError
from ...ir.nodes import Shader
from ...ir.text.printer import print_shader
from ..campaign.driver_trials import require_spirv_profile, spirv_pipelines
from ..campaign.requested import read_opcodes, requested_of
from ..campaign.stages import draw_pipeline, pipelines_for
from ..model.driver import with_driver
from ..support.spirv_tools import assemble
from ..targets.registry import open_target
from . import options


@click.command()
@click.option("--seed", type=options.SEED, default=0, show_default=True, metavar="N")
@options.stages
@options.profile
@options.opcodes
@options.size
@click.option(
    "--spirv", is_flag=True,
    help="Write a SPIR-V module. The vertex and the fragment stage of one seed fit together.",
)  # fmt: skip
@options.target
@options.driver
@options.as_json
def gen(
    seed: int,
    stages: tuple[str, ...],
    profile: str | None,
    opcodes: str | None,
    size: int,
    spirv: bool,
    target_name: str,
    driver: str | None,
    as_json: bool,
) -> int:
    """Print a random shader that the target accepts. A seed gives the same one anywhere."""
    choices, profile = SeededChoices(seed), profile or "default"
    with open_target(with_driver(target_name, driver)) as target:
        if spirv or target.driver:
            if opcodes is not None:
                raise NirfuzzError("--opcode goes with neither --spirv nor a driver")
            require_spirv_profile(profile)
            pipeline = draw_pipeline(choices, [spirv_pipelines(stages or ("compute",))])
            lacks = target.driver.lacks if target.driver else ()
            shader = draw_for_spirv(choices, profile, size, pipeline, lacks)
        else:
            names = () if opcodes is None else read_opcodes(opcodes, target, options.note)
            requested, weight = requested_of(target, names)
            limits = Limits(
                target.rejects, target.knows, requested=requested, requested_weight=weight
            )
            pipeline = draw_pipeline(choices, pipelines_for(None, stages))
            shader = generate(choices, profile, size, limits, stages=pipeline)
    if as_json:
        modules = {"modules": [*map(_module_json, shader.stages)]} if spirv else {}
        options.print_json(
            {"seed": seed, "profile": profile, "shader": print_shader(shader), **modules}
        )
    elif spirv:
        _write_module(shader, stages)
    else:
        click.echo(print_shader(shader), nl=False)
    return 0


def _module_json(stage: Shader) -> dict[str, str]:
    text = write_spirv(stage)
    return {
        "stage": stage.stage.lower(),
        "assembly": text,
        "base64": b64encode(assemble(text)).decode(),
    }


def _write_module(shader: Shader, names: tuple[str, ...]) -> None:
    """A terminal gets the assembly."""
    asked = [stage for stage in shader.stages if not names or stage.stage.lower() in names]
    if len(asked) != 1:
        raise NirfuzzError("a module has one stage: give --stage vertex or fragment, or --json")
    text = write_spirv(asked[0])
    click.echo(text if sys.stdout.isatty() else assemble(text), nl=False)
