"""The commands. Each is imported only when it is run, as most need NumPy and much else."""

from importlib import import_module
from typing import Any, Final

import click

from ..support.verbosity import set_verbose

COMMANDS: Final = {
    "bisect": ("bisecting.bisect_", "Find the commit at which a case starts or stops failing."),
    "check": ("checking.check", "Check that a transformation keeps a shader's behaviour."),
    "fuzz": ("fuzzing.fuzz", "Run passes on random shaders, and reduce what fails."),
    "gen": ("generating.gen", "Print a random shader that the target accepts."),
    "import": ("shaders.import_", "Print a SPIR-V or GLSL shader as NIR."),
    "known": ("stores.known", "Add a campaign's findings to a known-defects file."),
    "log": ("logs.log", "Check each step of a NIR_DEBUG=print log."),
    "merge": ("stores.merge", "Join the shards of a campaign."),
    "mesa": ("mesa.mesa", "Make a target of real Mesa."),
    "opt": ("shaders.opt", "Apply passes to a shader, and print the result."),
    "passes": ("mesa.passes", "List a target's passes, with their default arguments."),
    "pipeline": ("pipelines.pipeline", "Check each step of compiling a shader, or linked ones."),
    "promote": ("corpus.promote", "Put a finding into the corpus."),
    "prove": ("proving.prove", "Prove a transformation right for all inputs."),
    "reduce": ("checking.reduce", "Print a smaller case that fails in the same way."),
    "regenerate": ("stores.regenerate", "Print a finding's case as it was before reduction."),
    "replay": ("corpus.replay", "Run case files, or the shipped corpus."),
    "report": ("stores.report", "Write a campaign's reports."),
    "review": ("reviewing.review", "Check what a git checkout of Mesa changes."),
    "rules": ("rules.rules", "Prove the algebraic rules of a Mesa tree."),
    "run": ("shaders.run", "Execute one workgroup of a shader, and print its memory."),
    "targets": ("mesa.targets", "List the targets."),
}
"""Where each is defined, and its line in the help."""


def _turn_on(_context: click.Context, _option: click.Parameter, is_given: bool) -> None:
    if is_given:
        set_verbose(True)


_VERBOSE = click.Option(
    ["--verbose", "-v"], is_flag=True, expose_value=False, is_eager=True, callback=_turn_on,
    help="Log what it does to standard error.",
)  # fmt: skip


def _with_verbose(command: click.Command) -> click.Command:
    """It may stand anywhere on the command line, so every command and group takes it."""
    if _VERBOSE not in command.params:
        command.params.append(_VERBOSE)
    for inner in getattr(command, "commands", {}).values():
        _with_verbose(inner)
    return command


class LazyGroup(click.Group):
    """Lists every command at once, and imports only the one that is run."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        _with_verbose(self)
        for name, (_, line) in COMMANDS.items():
            self.add_command(click.Command(name, short_help=line))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in COMMANDS:
            module, _, name = COMMANDS[args[0]][0].partition(".")
            command = getattr(import_module(f".{module}", __package__), name)
            self.add_command(_with_verbose(command))
        return super().resolve_command(ctx, args)
