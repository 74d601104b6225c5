"""The shaders of `fuzz --seeds`."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ...generators.inputs.fitted import Fit, fit_inputs
from ...interp.concrete.run import DEFAULT_FUEL
from ...interp.lowering import lanes_in_a_run
from ...interp.policy import Policy
from ...ir.errors import NirfuzzError
from ...ir.limits import MAX_FILE_BYTES
from ...ir.nodes import Shader
from ...ir.text.loader import parse
from ...ir.text.printer import print_shader
from ..check.oracle import Oracle
from ..check.subject import Subject
from ..importing.reader import ImportOptions, read_source
from ..model.case import Case
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..passes.front_end import INTO_SSA
from ..passes.lists import saved_chain
from .settings import DEFAULT_INPUTS

_SUFFIXES = (".nir", ".spv", ".comp", ".glsl", ".vert", ".tesc", ".tese", ".geom", ".frag")
_MOST_LANES = 2048
_LEAST_INPUTS = 4
_FUEL = DEFAULT_FUEL // 4
"""A mutant that never ends costs all of it."""


class Seed:
    """A shader of the user's that a campaign mutates, with the inputs that suit it."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def shader(self) -> Shader:
        return parse(self._text)

    @cached_property
    def _fit(self) -> Fit | None:
        return fit_inputs(self.shader, _FUEL)

    def oracle(self, mutant: Shader, seed: int, count: int) -> Oracle:
        """A large workgroup gets fewer inputs, as each of its invocations has values of its own."""
        count = min(count, max(_LEAST_INPUTS, _MOST_LANES // lanes_in_a_run(mutant)))
        if self._fit is None:
            return Oracle(mutant, seed, count, fuel=_FUEL)
        return Oracle.on(mutant, self._fit.draw(mutant, count, seed), _FUEL)


def usable_text(shader: Shader, target: Target) -> str:
    """Its text. Raises an error with the reason why no mutant of it could be checked."""
    target.load(Subject(target, shader).shader)
    text = print_shader(shader)
    outcome = Seed(text).oracle(shader, 0, DEFAULT_INPUTS).judge(shader, Policy.BIT_EXACT)
    if outcome.verdict is Verdict.VACUOUS:
        raise NirfuzzError(outcome.message)
    return text


def _forms(path: Path, target: Target) -> list[str]:
    """Inlined, as the front end leaves it, and in SSA: passes meet a shader in all three."""

    def read(is_raw: bool) -> Shader:
        return Case.parse(read_source(path, target, ImportOptions(is_raw=is_raw))).shader

    texts = [usable_text(shader := read(False), target)]
    with suppress(NirfuzzError, NotAcceptedError):
        if print_shader(raw := read(True)) not in texts:
            texts.append(usable_text(raw, target))
    with suppress(NirfuzzError, NotAcceptedError):
        result = Subject(target, shader).transform(saved_chain(INTO_SSA, target))
        texts += [print_shader(result)] if isinstance(result, Shader) else []
    return texts


def read_seeds(folder: Path, target: Target, warn: Callable[[str], None]) -> tuple[str, ...]:
    """One that cannot be used is left out, with a warning."""
    if not folder.is_dir():
        raise NirfuzzError(f"--seeds {folder}: no such folder")
    texts: dict[str, None] = {}
    for path in sorted(p for p in folder.rglob("*") if p.suffix in _SUFFIXES and p.is_file()):
        try:
            texts |= dict.fromkeys(_forms(path, target))
        except (NirfuzzError, NotAcceptedError) as error:
            reason = str(error) if str(path) in str(error) else f"{path}: {error}"
            warn(f"left out: {reason}")
        if sum(map(len, texts)) > MAX_FILE_BYTES:
            raise NirfuzzError(f"the seeds are over the limit of {MAX_FILE_BYTES >> 20} MiB as NIR")
    if not texts:
        raise NirfuzzError(f"--seeds {folder} holds no usable {', '.join(_SUFFIXES)} file")
    return tuple(texts)
