"""Passes written in Python as a target."""

import gc
import hashlib
import inspect
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from types import ModuleType

from ....ir.cfg import Cfg
from ....ir.clone import clone
from ....ir.errors import NirfuzzError, ValidationError
from ....ir.fingerprint import fingerprint
from ....ir.nodes import Shader
from ....ir.ownership import Pass, cfg_of, nir_pass
from ....ir.text.loader import parse
from ....ir.text.printer import print_shader
from ....ir.traits import Trait
from ....ir.validator import validate
from ...model.pass_spec import Barriers, PassSpec
from ...model.step import NO_RETURN, ChainRequest, CheckSettings, Failure, Step
from ...model.target import ChainRunner, Target
from ...model.verdict import Verdict
from ...passes.catalogue import CATALOGUE
from ...passes.declaring import undeclared_pass

_BASE_SECONDS = 2
_PARTS_PER_EXTRA_SECOND = 5000
_WALL_CLOCK_FACTOR = 10


class _OutOfTime(BaseException):
    """Not an `Exception`, so that a pass's own handlers let it through."""


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Limits CPU time and, more loosely, real time. Python has timers in its main thread only."""

    def expire(*_: object) -> None:
        raise _OutOfTime

    timers = {
        signal.ITIMER_PROF: (signal.SIGPROF, 1),
        signal.ITIMER_REAL: (signal.SIGALRM, _WALL_CLOCK_FACTOR),
    }
    in_main_thread = threading.current_thread() is threading.main_thread()
    # A timer that is running belongs to someone else, such as a profiler or pytest-timeout.
    free = {
        timer: use
        for timer, use in timers.items()
        if in_main_thread and not signal.getitimer(timer)[0]
    }
    handlers = {number: signal.signal(number, expire) for number, _ in free.values()}
    # One collection of a large process can outlast the limit, and is not the pass's time.
    collects = gc.isenabled()
    gc.disable()
    try:
        for timer, (_, factor) in free.items():
            signal.setitimer(timer, seconds * factor, seconds)
        yield
    finally:
        for timer in free:
            signal.setitimer(timer, 0)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if collects:
            gc.enable()


def _spec_for(name: str, function: Pass) -> PassSpec:
    """A pass with the name of one of Mesa's is held to the same contracts."""
    spec = CATALOGUE.get(name) or undeclared_pass(name, name, in_default_set=True)
    # Mesa's other preconditions come from its implementation, and not from what the pass does.
    rejects = spec.rejects & (Trait.GOTOS | Trait.CALLS)
    barriers = Barriers.KEEPS if getattr(function, "keeps_barriers", False) else spec.barriers
    return replace(spec, parameters={}, rejects=rejects, barriers=barriers)


class PythonTarget(Target):
    """Runs functions in this process on a copy of the shader, and validates what they leave."""

    def __init__(self, name: str, description: str, functions: Mapping[str, Pass]) -> None:
        self.name = name
        self.description = description
        self.passes = {name: _spec_for(name, function) for name, function in functions.items()}
        self.unavailable = {}
        self._seconds = 0.0
        self._functions = {
            name: function if hasattr(function, "is_nir_pass") else nir_pass()(function)
            for name, function in functions.items()
        }

    @property
    def python_modules(self) -> list[ModuleType]:
        """Those that define its passes, and those of their package that they import from."""
        own = {inspect.getmodule(inspect.unwrap(f)) for f in self._functions.values()}
        found = {module for module in own if module}
        for module in list(found):
            used = filter(None, map(inspect.getmodule, vars(module).values()))
            found.update(m for m in used if m.__package__ and m.__package__ == module.__package__)
        return sorted(found, key=lambda module: module.__name__)

    @cached_property
    def build(self) -> str:
        files = (Path(module.__file__) for module in self.python_modules if module.__file__)
        functions = [(name, f.__module__) for name, f in self._functions.items()]
        code = b"".join(path.read_bytes() for path in files) + repr(functions).encode()
        return hashlib.sha256(code).hexdigest()[:12]

    @property
    def target_seconds(self) -> float:
        return self._seconds

    def knows(self, name: str) -> bool:
        return True

    def load(self, shader: Shader) -> ChainRunner:
        return _PythonRunner(self, shader)

    def run_chain(self, source: Shader, request: ChainRequest) -> list[Step]:
        chain, settings = request
        started = time.process_time()
        steps: list[Step] = []
        working, latest = clone(source), source
        parts = fingerprint(working)
        for number, call in enumerate(chain, 1):
            function = self._functions[call.spec.name]
            step = _run_pass(function, working, latest, parts, settings)
            if step.result:
                latest = working if number == len(chain) else clone(working)
                step = step._replace(result=partial(_itself, latest))
            steps.append(step)
            if step.failure:
                break
        self._seconds += time.process_time() - started
        return steps


@dataclass
class _PythonRunner(ChainRunner):
    target: PythonTarget
    source: Shader

    def run(self, request: ChainRequest) -> list[Step]:
        return self.target.run_chain(self.source, request)


def _itself(shader: Shader) -> Shader:
    return shader


def _run_pass(
    function: Pass,
    shader: Shader,
    unchanged: Shader,
    parts: list[object],
    settings: CheckSettings,
) -> Step:
    """`unchanged` is a copy of `shader`, and `parts` its fingerprint, which is kept up to date."""
    for defined in (f for f in shader.functions if f.body and settings.is_thorough):
        cfg_of(defined)
    owned = shader.owned
    seconds = _BASE_SECONDS + len(parts) / _PARTS_PER_EXTRA_SECOND
    try:
        with _time_limit(settings.seconds or seconds), redirect_stdout(sys.stderr):
            progress = function(shader)
    except _OutOfTime as error:
        message = f"the pass did not return in time\n{_place(error, skip=1)}"
        return Step(failure=Failure(Verdict.HANG, message, NO_RETURN))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        place, kind = _place(error), type(error).__name__
        message = f"{kind}: {_text_of(error)}\n{place}"
        return Step(failure=Failure(Verdict.CRASH, message, f"{kind} {place}"))
    progress = None if progress is None else bool(progress)
    try:
        with _time_limit(seconds):
            changed = (new_parts := fingerprint(shader)) != parts
            parts[:] = new_parts
            if changed or progress is not False:
                validate(shader)
            # A pass that rebuilds a part exactly as it was has not changed the shader.
            changed = changed and (
                progress is True or print_shader(shader) != print_shader(unchanged)
            )
            failure = _stale_metadata(shader)
            if settings.is_thorough and changed and not failure:
                failure = _broken_round_trip(shader)
    except ValidationError as error:
        failure = Failure.of_broken_rule(error)
    except (Exception, _OutOfTime) as error:
        message = f"the result is not made of well-formed IR objects: {error!r}"
        failure = Failure(Verdict.INVALID, message, "malformed objects")
    if failure:
        return Step(failure=failure)
    released = len(shader.owned) < len(owned)
    return Step(progress, partial(_itself, shader) if changed else None, None, released)


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(its message cannot be printed)"


def _place(error: BaseException, skip: int = 0) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1 - skip]
    return f"in {frame.name}, at {Path(frame.filename).name}:{frame.lineno}"


def _stale_metadata(shader: Shader) -> Failure | None:
    for function in shader.functions:
        kept = function.cached_cfg
        if kept and kept.successors != Cfg(function).successors:
            message = (
                f"the pass says that it keeps control flow, but changed that of '{function.name}'"
            )
            return Failure(Verdict.CONTRACT, message, "stale metadata")
    return None


def _broken_round_trip(shader: Shader) -> Failure | None:
    text = print_shader(shader)
    for how, copy in (
        ("cloning", partial(clone, shader)),
        ("printing and parsing", partial(parse, text)),
    ):
        try:
            cause = "" if print_shader(copy()) == text else "the shader is different"
        except NirfuzzError as error:
            cause = str(error)
        if cause:
            broken = f"the result does not survive {how}"
            return Failure(Verdict.CONTRACT, f"{broken}: {cause}", broken)
    return None
