"""A built Mesa tree as a target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from ...generators.choices import Choices
from ...ir.nodes import Instr, Shader
from ...ir.traits import Trait
from ..catalogue import CATALOGUE, undeclared_pass
from ..pass_spec import Flags, PassCall
from ..rules.loader import rules_from_json
from ..rules.templates import Templates
from ..target import ChainRunner, NotAcceptedError, Step, Target
from . import wire
from .decode import decode
from .dialect import Dialect
from .encode import encode
from .home import RULES_FILE, Manifest, target_folder
from .postmortem import explain, may_be_inherited
from .process import Bridge, BridgeDiedError
from .tree import MesaTree

_MODE_OPTIONS = ("force_indirect_unrolling",)
"""Releases number their modes differently, so a shader holds these in our numbering."""
_INHERITED_DEATH = "a death of Mesa that a new process did not repeat; --sanitize finds its cause"
_BASE_SECONDS = 3
_WORDS_PER_EXTRA_SECOND = 2000
_SANITIZER_SLOWDOWN = 5


class MesaTarget(Target):
    def __init__(self, name: str) -> None:
        self.name = name
        self.manifest = manifest = Manifest.load(name)
        self.description = f"Mesa {manifest.version} from {manifest.source}"
        self.dialect = Dialect(manifest.description)
        self.passes = {
            name: CATALOGUE.get(name) or undeclared_pass(name, name, name in manifest.extra_passes)
            for name in manifest.passes
        }
        self.unavailable = manifest.unavailable
        self.honours_preserve_flags = "FP_MATH_CTRL" in manifest.features
        if "PLAIN_CONTINUES" not in manifest.features:
            self.rejects = Trait.PLAIN_CONTINUES
        self._numbers = {name: number for number, name in enumerate(manifest.passes)}
        self.bridge = Bridge(target_folder(name) / "bridge")

    def knows(self, name: str) -> bool:
        return name in self.dialect.names or name in self.manifest.options

    @property
    def has_coverage(self) -> bool:
        return "COVERAGE" in self.manifest.features

    @cached_property
    def tree(self) -> MesaTree:
        return MesaTree(Path(self.manifest.source))

    @cached_property
    def _templates(self) -> Templates:
        """The rules are those that the build kept, so that they are the ones that its pass has."""
        saved = (target_folder(self.name) / RULES_FILE).read_text()
        return Templates(rules_from_json(saved), self.manifest.option_flags)

    def template(self, pass_name: str, choices: Choices, shader: Shader) -> Instr | None:
        return self._templates.draw(pass_name, choices, shader)

    def close(self) -> None:
        self.bridge.close()

    def load(self, shader: Shader) -> ChainRunner:
        return partial(self._run, shader, self._settings(shader), encode(shader, self.dialect))

    def round_trip(self, shader: Shader) -> Shader:
        """The shader as Mesa holds it, after importing and validating it."""
        try:
            reply = self._exchange(self._settings(shader), encode(shader, self.dialect), [], False)
        except BridgeDiedError as death:
            raise self._refusal(death) from death
        return decode(reply, self.dialect, shader.options)

    def _settings(self, shader: Shader) -> list[int]:
        words = []
        for option, value in shader.options.items():
            if option in _MODE_OPTIONS:
                value = self.dialect.bit_sets["mode"].to_mesa[value]
            if option in self.manifest.options:
                words += [self.manifest.options.index(option), value]
            elif value:
                raise NotAcceptedError(f"this Mesa has no compiler option '{option}'")
        return [len(words) // 2, *words]

    def _step_words(self, call: PassCall) -> list[int]:
        words = [self._numbers[call.spec.name], len(call.arguments)]
        for parameter, value in zip(call.spec.parameters.values(), call.arguments, strict=True):
            if isinstance(value, frozenset):
                assert isinstance(parameter, Flags)
                constants = self.dialect.constants
                words.append(sum(constants.get(parameter.enumerators[flag], 0) for flag in value))
            else:
                words.append(value)
        return words

    def _exchange(
        self, settings: list[int], shader: bytes, chain: Sequence[PassCall], thorough: bool
    ) -> bytes:
        seconds = _BASE_SECONDS + len(shader) // 4 // _WORDS_PER_EXTRA_SECOND
        seconds *= _SANITIZER_SLOWDOWN if "SANITIZERS" in self.manifest.features else 1
        steps = [word for call in chain for word in self._step_words(call)]
        head = wire.pack([seconds, thorough, *settings, len(chain), len(steps), *steps])
        reply = self.bridge.exchange(head + shader, seconds * (1 + len(chain)))
        self.target_seconds += wire.unpack(reply[:4])[0] / 1e6
        return reply[4:]

    def _refusal(self, death: BridgeDiedError) -> NotAcceptedError:
        reason = explain(death, self.bridge.executable).message
        return NotAcceptedError(f"{self.name} does not accept the source: {reason}")

    def _run(
        self,
        source: Shader,
        settings: list[int],
        words: bytes,
        chain: Sequence[PassCall],
        thorough: bool,
    ) -> list[Step]:
        try:
            reply = self._exchange(settings, words, chain, thorough)
        except BridgeDiedError as death:
            if may_be_inherited(death):
                again = self._run(source, settings, words, chain, thorough)
                if again and not again[-1].failure and not again[0].unchecked:
                    again[0] = replace(again[0], unchecked=_INHERITED_DEATH)
                return again
            if death.stage == wire.STAGE_IMPORT:
                raise self._refusal(death) from death
            if death.step == wire.BEFORE_ANY_STEP:
                cause = explain(death, self.bridge.executable).signature.replace("result", "source")
                first, *rest = self._run(source, settings, words, chain, False)
                return [
                    replace(first, unchecked=f"round trips or kept metadata, as {cause}"),
                    *rest,
                ]
            # The snapshots of the earlier passes died too, and one of them may be the culprit.
            steps = (
                self._run(source, settings, words, chain[: death.step], thorough)
                if death.step
                else []
            )
            if steps and steps[-1].failure:
                return steps
            return [*steps, Step(failure=explain(death, self.bridge.executable))]
        steps, position = [], 0
        for _ in chain:
            progress, count = wire.unpack(reply[position : position + 8])
            snapshot = reply[position + 8 : position + 8 + 4 * count]
            position += 8 + 4 * count
            result = partial(decode, snapshot, self.dialect, source.options) if count else None
            steps.append(
                Step(
                    wire.PROGRESS[progress % wire.RELEASED_MEMORY],
                    result,
                    None,
                    progress >= wire.RELEASED_MEMORY,
                )
            )
        return steps
