"""A built Mesa tree as a target."""

import hashlib
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from ....generators.choices import Choices
from ....generators.rules.rule import rules_from_json
from ....generators.rules.templates import Templates
from ....ir.nodes import Instr, Shader
from ....ir.traits import Trait
from ...check.vm.build import build_vm
from ...check.vm.machine import Machine
from ...model.pass_spec import Flags, PassCall
from ...model.target import Chain, ChainRunner, NotAcceptedError, Target
from ...passes.catalogue import CATALOGUE, undeclared_pass
from ...wire import stream
from ...wire.decode import decode
from ...wire.dialect import Dialect
from ...wire.encode import encode
from .chains import MesaRunner
from .home import RULES_FILE, Manifest, target_folder
from .postmortem import explain
from .process import Bridge, BridgeDiedError
from .tree import MesaTree

_MODE_OPTIONS = ("force_indirect_unrolling",)
"""Releases number their modes differently, so a shader holds these in our numbering."""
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
        self._option_numbers = {name: number for number, name in enumerate(manifest.options)}
        self._step_words = lru_cache(maxsize=4096)(self._encode_step)
        self.bridge = Bridge(target_folder(name) / "bridge")
        self.own_deaths: set[tuple[tuple[str, ...], str]] = set()
        """The passes and signatures of deaths that no earlier pass can have caused."""

    @property
    def build(self) -> str:
        executable = self.bridge.executable
        return _digest(executable, executable.stat().st_mtime_ns)

    def knows(self, name: str) -> bool:
        return name in self.dialect.names or name in self._option_numbers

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

    @cached_property
    def machine(self) -> Machine:
        return Machine(build_vm(self.dialect), self.dialect)

    def encode(self, shader: Shader) -> bytes:
        return encode(shader, self.dialect)

    def load(self, shader: Shader) -> ChainRunner:
        return MesaRunner(self, shader)

    def round_trip(self, shader: Shader) -> Shader:
        """The shader as Mesa holds it, after importing and validating it."""
        try:
            reply = self.exchange(self.settings_of(shader), self.encode(shader), [])
        except BridgeDiedError as death:
            raise self.refusal(death) from death
        return decode(reply, self.dialect, shader.options)

    def settings_of(self, shader: Shader) -> list[int]:
        words = []
        for option, value in shader.options.items():
            if option in _MODE_OPTIONS:
                value = self.dialect.bit_sets["mode"].to_mesa[value]
            if option in self._option_numbers:
                words += [self._option_numbers[option], value]
            elif value:
                raise NotAcceptedError(f"this Mesa has no compiler option '{option}'")
        return [len(words) // 2, *words]

    def _encode_step(self, call: PassCall) -> list[int]:
        words = [self._numbers[call.spec.name], len(call.arguments)]
        for parameter, value in zip(call.spec.parameters.values(), call.arguments, strict=True):
            if isinstance(value, frozenset):
                assert isinstance(parameter, Flags)
                constants = self.dialect.constants
                words.append(sum(constants.get(parameter.enumerators[flag], 0) for flag in value))
            else:
                words.append(value)
        return words

    def exchange(
        self, settings: list[int], shader: bytes, chains: Sequence[tuple[Chain, bool]]
    ) -> bytes:
        """Each chain comes with whether to be thorough."""
        seconds = _BASE_SECONDS + len(shader) // 4 // _WORDS_PER_EXTRA_SECOND
        seconds *= _SANITIZER_SLOWDOWN if "SANITIZERS" in self.manifest.features else 1
        words: list[int] = []
        for chain, thorough in chains:
            words += (thorough, len(chain))
            for call in chain:
                words += self._step_words(call)
        head = stream.pack(
            [
                round(1000 * (self.hurried_seconds or seconds)),
                *settings,
                len(chains),
                len(words),
                *words,
            ]
        )
        longest = max((len(chain) for chain, _ in chains), default=0)
        try:
            return self.bridge.exchange(head + shader, seconds * (1 + longest))
        finally:
            self.target_seconds = self.bridge.busy_seconds

    def refusal(self, death: BridgeDiedError) -> NotAcceptedError:
        reason = explain(death, self.bridge.executable).message
        return NotAcceptedError(f"{self.name} does not accept the source: {reason}")
