"""Puts shaders and chains into requests for one target's bridge."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from ....ir.nodes import Shader
from ...model.parameters import Flags
from ...model.pass_spec import PassCall, PassSpec
from ...model.step import ChainRequest
from ...model.target import NotAcceptedError
from ...wire import stream
from ...wire.decode import decode
from ...wire.dialect import MODE_OPTIONS, Dialect
from ...wire.encode import encode
from .drift.parts import PARTS
from .home import Manifest, target_folder
from .postmortem import explain
from .process import Bridge, BridgeDiedError
from .signatures.saved import from_json

_BASE_SECONDS = 3
_WORDS_PER_EXTRA_SECOND = 2000
_SANITIZER_SLOWDOWN = 5


class BridgeClient:
    """Knows the numbers that one bridge gives to passes and options, and how long it may take."""

    def __init__(self, name: str, manifest: Manifest) -> None:
        self.name = name
        self.specs: Mapping[str, PassSpec] = from_json(manifest.passes)
        self.manifest = manifest
        self.dialect = Dialect(manifest.description)
        self._numbers = {name: number for number, name in enumerate(manifest.passes)}
        self.option_numbers = {name: number for number, name in enumerate(manifest.options)}
        self._step_words = lru_cache(maxsize=4096)(self._encode_step)
        self.bridge = Bridge(target_folder(name) / "bridge")
        silent = ((PARTS[part], why) for part, why in manifest.gaps.items())
        self.unchecked = "; ".join(f"{p.title}, as {why}" for p, why in silent if p.is_silent)
        """What every check on this tree leaves out."""
        self.own_deaths: set[tuple[tuple[str, ...], str]] = set()
        """The passes and signatures of deaths that no earlier pass can have caused."""

    def encode(self, shader: Shader) -> bytes:
        return encode(shader, self.dialect)

    def round_trip(self, shader: Shader) -> Shader:
        """The shader as Mesa holds it, after importing and validating it."""
        try:
            reply = self.exchange(self.options_of(shader), self.encode(shader), [])
        except BridgeDiedError as death:
            raise self.refusal(death) from death
        return decode(reply, self.dialect, shader.options, shader)

    def options_of(self, shader: Shader) -> list[int]:
        words = []
        for option, value in shader.options.items():
            if option in MODE_OPTIONS:
                value = self.dialect.bit_sets["mode"].to_mesa[value]
            if option in self.option_numbers:
                words += [self.option_numbers[option], value]
            elif value:
                raise NotAcceptedError(f"this Mesa has no compiler option '{option}'")
        return [len(words) // 2, *words]

    def _encode_step(self, call: PassCall) -> list[int]:
        # The call may be of another build's pass, or of the catalogue's, with other parameters.
        call = self.specs[call.spec.name].with_arguments(call.named_arguments)
        numbers = self.dialect.enums["stage"].to_mesa
        stages = sum(1 << number for name, number in numbers.items() if name in call.spec.stages)
        head = self._numbers[call.spec.name] | stages << 16 | call.spec.links << 31
        words = [head, len(call.arguments)]
        for parameter, value in zip(call.spec.parameters.values(), call.arguments, strict=True):
            if isinstance(value, frozenset):
                assert isinstance(parameter, Flags)
                words.append(sum(self._flag(parameter, flag) for flag in value))
            else:
                words.append(value)
        return words

    def _flag(self, parameter: Flags, flag: str) -> int:
        if flag in parameter.values:
            return parameter.values[flag]
        return self.dialect.constants.get(parameter.enumerators.get(flag, ""), 0)

    def exchange(self, options: list[int], shader: bytes, chains: Sequence[ChainRequest]) -> bytes:
        """One request to the bridge, which has one time limit for all of its passes."""
        seconds = _BASE_SECONDS + len(shader) // 4 // _WORDS_PER_EXTRA_SECOND
        seconds *= _SANITIZER_SLOWDOWN if "SANITIZERS" in self.manifest.features else 1
        words: list[int] = []
        for chain, settings in chains:
            words += (settings.is_thorough, len(chain))
            for call in chain:
                words += self._step_words(call)
        limit = max((settings.seconds or seconds for _, settings in chains), default=seconds)
        head = stream.pack([round(1000 * limit), *options, len(chains), len(words), *words])
        longest = max((len(chain) for chain, _ in chains), default=0)
        return self.bridge.exchange(head + shader, seconds * (1 + longest))

    def refusal(self, death: BridgeDiedError) -> NotAcceptedError:
        for part, why in self.manifest.gaps.items():
            if f"WITHOUT_{part}\n" in death.log:
                return NotAcceptedError(f"{self.name} cannot take {PARTS[part].title}: {why}")
        reason = explain(death, self.bridge.executable).message
        return NotAcceptedError(f"{self.name} does not accept the source: {reason}")
