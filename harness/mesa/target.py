"""A built Mesa tree as a target."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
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


@lru_cache
def _digest(executable: Path, modified: int) -> str:
    return hashlib.sha256(executable.read_bytes()).hexdigest()[:12]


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

    @property
    def build(self) -> str:
        executable = self.bridge.executable
        return _digest(executable, executable.stat().st_mtime_ns)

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
        reply = self.bridge.exchange(
            head + shader, seconds * (1 + len(chain)), self.hurried_seconds
        )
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
            run = partial(self._run, source, settings, words)
            return self._steps_despite(death, run, chain, thorough)
        steps, position = [], 0
        for _ in chain:
            progress, count = wire.unpack(reply[position : position + 8])
            snapshot = reply[position + 8 : position + 8 + 4 * count]
            position += 8 + 4 * count
            step = Step(
                wire.PROGRESS[progress % wire.RELEASED_MEMORY],
                partial(decode, snapshot, self.dialect, source.options) if count else None,
                released=progress >= wire.RELEASED_MEMORY,
                snapshot=snapshot,
            )
            steps.append(step)
        return steps

    def _steps_despite(
        self, death: BridgeDiedError, run: ChainRunner, chain: Sequence[PassCall], thorough: bool
    ) -> list[Step]:
        """Runs again what it must, to tell which step the death belongs to."""
        if may_be_inherited(death):
            steps = run(chain, thorough)
            is_settled = not steps or steps[-1].failure or steps[0].unchecked
            return steps if is_settled else _with_note(steps, _INHERITED_DEATH)
        if death.stage == wire.STAGE_IMPORT:
            raise self._refusal(death) from death
        failure = explain(death, self.bridge.executable)
        if death.step == wire.BEFORE_ANY_STEP:
            cause = failure.signature.replace("result", "source")
            return _with_note(run(chain, False), f"round trips or kept metadata, as {cause}")
        # The snapshots of the earlier passes died too, and one of them may be the culprit.
        steps = run(chain[: death.step], thorough) if death.step else []
        return steps if steps and steps[-1].failure else [*steps, Step(failure=failure)]


def _with_note(steps: list[Step], unchecked: str) -> list[Step]:
    return [replace(steps[0], unchecked=unchecked), *steps[1:]]
