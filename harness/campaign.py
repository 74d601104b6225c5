"""Fuzzing: generate shaders, run passes on them, and gather what fails into buckets."""

import gc
import hashlib
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from ..generators.choices import Choices, SeededChoices
from ..generators.profiles import Limits
from ..generators.program import DEFAULT_SIZE, generate
from ..interp.run import drop_reasons
from ..ir.nodes import Shader
from ..ir.traits import Trait
from .case import Case
from .catalogue import CLEAN_UPS, DRIVER_LOOP
from .checker import Checker
from .oracle import NOTHING_DEFINED, Oracle
from .outcome import Outcome
from .pass_spec import PassCall, PassRequest, PassSpec
from .proof_budget import ProofBudget
from .target import NotAcceptedError, Target
from .verdict import Verdict

DEFAULT_INPUTS = 32

_CHAINS_FOR_A_SHADER = 14
_THOROUGH_SHARE = 1 / 8
"""Of the chains, how many also get the costlier contracts checked."""
_CHAIN_LENGTHS = {1: 1, 2: 2, 3: 2, 5: 3, 8: 1}
_LOOP_SHARE = 0.04
_LOOP_ROUNDS = 10
_SELDOM = (Trait.CALLS, Trait.RETURNS, Trait.HALTS, Trait.REGISTERS, Trait.INITIALIZERS)
"""Constructs that keep many passes from doing anything, so most shaders go without."""


@dataclass(frozen=True)
class Settings:
    passes: Sequence[PassRequest]
    out: Path
    seed: int = 0
    seconds: float | None = None
    cases: int | None = None
    """How many shaders to generate."""
    inputs: int = DEFAULT_INPUTS
    size: int = DEFAULT_SIZE
    profile: str | None = None
    prove_share: float = 0
    """The most of the time that may go to proofs."""


@dataclass
class Finding:
    """A bucket of failures with one pass, verdict and signature, and the smallest of them."""

    example: Outcome
    size: int
    path: Path
    count: int = 1


@dataclass
class Tally:
    cases: int = 0
    checks: Counter[str] = field(default_factory=Counter)
    """By pass."""
    changed: Counter[str] = field(default_factory=Counter)
    shaders: Counter[str] = field(default_factory=Counter)
    """By pass, how many were made for it."""
    changed_shaders: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    runs: int = 0
    """One for each input that a source ran on."""
    dropped: Counter[str] = field(default_factory=Counter)
    """The runs that had no meaning, by reason."""
    undecided: Counter[str] = field(default_factory=Counter)
    """Why checks were unsupported, vacuous, skipped or incomplete."""
    proofs: Counter[Verdict] = field(default_factory=Counter)
    """What the prover said of the `ok` checks that it was given."""
    proof_seconds: float = 0
    findings: dict[tuple[str, Verdict, str], Finding] = field(default_factory=dict)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A check makes thousands of short-lived objects, which the collector need not look at."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


class Campaign:
    def __init__(self, target: Target, settings: Settings) -> None:
        self.target = target
        self.settings = settings
        self.tally = Tally()
        self._wanted = {request.spec.name for request in settings.passes}
        self._may_meet_a_sweeps_fault = {
            litterer.name
            for request in settings.passes
            for litterer in self._litterers(request.spec)
        }

    @_rare_collections()
    def run(self, on_case: Callable[[], None] = lambda: None) -> None:
        settings = self.settings
        deadline = None if settings.seconds is None else time.monotonic() + settings.seconds
        with ProofBudget(self.target, settings.prove_share) as budget:
            for number in count() if settings.cases is None else range(settings.cases):
                origin = f"Found in case {number} of seed {settings.seed}."
                self.record_case(self.outcomes(number), budget, origin, deadline)
                on_case()
                if deadline and time.monotonic() > deadline:
                    return

    def record_case(
        self,
        outcomes: Iterator[tuple[Checker, Outcome]],
        budget: ProofBudget,
        origin: str,
        deadline: float | None,
    ) -> None:
        tally = self.tally
        for checker, outcome in outcomes:
            wanted = outcome.pass_name in self._wanted
            if wanted and (proof := budget.prove(checker.oracle, outcome)):
                tally.proofs[proof.verdict] += 1
                tally.proof_seconds = budget.spent
                outcome = proof if proof.signature else outcome
            self._record(checker, outcome, origin)
            if deadline and time.monotonic() > deadline:
                break
        tally.cases += 1

    def focus_of(self, number: int) -> PassRequest:
        return self.settings.passes[number % len(self.settings.passes)]

    def draw_shader(self, choices: Choices, focus: PassRequest) -> tuple[Shader, str]:
        """One that suits `focus`, with the name of its profile."""
        settings = self.settings
        profile = settings.profile or choices.weighted(
            {"workgroup": 1, "subgroups": 1, "default": 3} | {focus.spec.profile: 16}
        )
        return generate(choices, profile, settings.size, self._limits(choices, focus)), profile

    def outcomes(self, number: int) -> Iterator[tuple[Checker, Outcome]]:
        """Everything about one case follows from the settings and its number."""
        choices, focus = SeededChoices(self.settings.seed, number), self.focus_of(number)
        shader, profile = self.draw_shader(choices, focus)
        return self.check(choices, shader, focus, profile)

    def check(
        self, choices: Choices, shader: Shader, focus: PassRequest, profile: str
    ) -> Iterator[tuple[Checker, Outcome]]:
        settings = self.settings
        oracle = Oracle(shader, choices.bits(32), settings.inputs)
        checker = Checker(self.target, oracle)
        try:
            for number, chain in enumerate(self._chains(choices, focus, profile, checker)):
                outcomes = list(checker.check(chain, choices.chance(_THOROUGH_SHARE)))
                if number == 0:
                    own = [o for o in outcomes if o.pass_name == focus.spec.name]
                    self.tally.shaders[focus.spec.name] += 1
                    self.tally.changed_shaders[focus.spec.name] += any(o.compared for o in own)
                yield from ((checker, outcome) for outcome in outcomes)
        finally:
            self.tally.runs += sum(run.inputs.count for run in oracle.runs.values())
            self.tally.dropped += drop_reasons(oracle.runs.values())

    def _litterers(self, spec: PassSpec) -> list[PassSpec]:
        return [
            self.target.passes[name] for name in spec.cleans_up_after if name in self.target.passes
        ]

    def own_chain(self, choices: Choices, focus: PassRequest) -> list[PassCall]:
        """A sweep on its own has nothing to release, and nothing after it to trip up."""
        call = focus.call(choices)
        litterers = [spec.with_defaults() for spec in self._litterers(call.spec)]
        return [step for litterer in litterers for step in (litterer, call)] or [call]

    def _limits(self, choices: Choices, focus: PassRequest) -> Limits:
        avoid = self.target.rejects
        for trait in _SELDOM:
            avoid |= Trait.NONE if choices.chance(0.2) else trait
        # Lowering a continue construct gives shapes that the generator does not make by itself.
        lowers = "lower_continue_constructs" in self.target.passes and choices.chance(0.25)
        avoid = (avoid | focus.spec.rejects | Trait.CONTINUE_CONSTRUCTS) & ~focus.spec.removes
        avoid = avoid & ~Trait.CONTINUE_CONSTRUCTS if lowers else avoid
        template = partial(self.target.template, focus.spec.name)
        return Limits(avoid, self.target.knows, template, focus.spec.removes, focus.spec.enabled_by)

    def _chains(
        self, choices: Choices, focus: PassRequest, profile: str, checker: Checker
    ) -> Iterator[list[PassCall]]:
        """One shader and its runs serve several chains, mostly of the passes that suit it.

        A short list of passes also runs in the order that the user gave.
        """
        passes = self.settings.passes
        yield self.own_chain(choices, focus)
        if 1 < len(passes) <= max(_CHAIN_LENGTHS):
            yield from self._if_accepted([request.call(choices) for request in passes], checker)
        # A step that has been taken before checks nothing, so no pass leads twice or runs twice.
        leaders = [request for request in passes if request is not focus]
        for _ in range(min(_CHAINS_FOR_A_SHADER, len(leaders))):
            chain: list[PassCall] = []
            unused = list(passes)
            for _ in range(min(len(passes), choices.weighted(_CHAIN_LENGTHS))):
                pool = unused if chain else leaders
                suited = [r for r in pool if r.spec.profile in (profile, "default")] or pool
                request = choices.pick(suited if choices.chance(0.6) else pool)
                unused.remove(request)
                if not chain:
                    leaders.remove(request)
                with suppress(NotAcceptedError):
                    checker.subject.plan([*chain, call := request.call(choices)])
                    chain.append(call)
                if not chain:
                    break
            if chain:
                yield chain
        looped = [r for name in DRIVER_LOOP for r in passes if r.spec.name == name]
        if self._wanted >= CLEAN_UPS and choices.chance(_LOOP_SHARE):
            # Once it has settled, the later rounds cost only the passes' own time.
            kept = [r for r in looped if r.spec.name in CLEAN_UPS or choices.chance(0.8)]
            yield from self._if_accepted([r.call(choices) for r in kept] * _LOOP_ROUNDS, checker)

    @staticmethod
    def _if_accepted(chain: list[PassCall], checker: Checker) -> Iterator[list[PassCall]]:
        with suppress(NotAcceptedError):
            checker.subject.plan(chain)
            yield chain

    def _record(self, checker: Checker, outcome: Outcome, origin: str) -> None:
        tally, verdict = self.tally, outcome.verdict
        tally.undecided.update(outcome.notes if verdict is Verdict.OK else ())
        is_fallout = verdict.is_defect and outcome.pass_name in self._may_meet_a_sweeps_fault
        if outcome.pass_name not in self._wanted and not is_fallout:
            # A lowering that only prepared the shader is not what the user asked about.
            if verdict is not Verdict.OK:
                tally.undecided[
                    f"skipped: {outcome.pass_name}, which had to run first, gave {verdict}"
                ] += 1
                tally.verdicts[Verdict.SKIPPED] += 1
            return
        tally.checks[outcome.pass_name] += 1
        tally.changed[outcome.pass_name] += outcome.compared
        tally.verdicts[verdict] += 1
        # NIR lets a pass reassociate what is not marked exact, so there is nothing to act on.
        is_allowed = outcome.signature == NOTHING_DEFINED
        if verdict.is_defect or (verdict is Verdict.SUSPECT and not is_allowed):
            self._add_finding(checker, outcome, origin)
        elif verdict is not Verdict.OK:
            tally.undecided[f"{verdict}: {outcome.message.splitlines()[0]}"] += 1

    def _add_finding(self, checker: Checker, outcome: Outcome, origin: str) -> None:
        key = (outcome.pass_name, outcome.verdict, outcome.signature)
        size = sum(1 for _ in checker.oracle.shader.instructions()) + 20 * len(outcome.chain)
        finding = self.tally.findings.get(key)
        if finding:
            finding.count += 1
            if size >= finding.size:
                return
            finding.example, finding.size = outcome, size
        else:
            finding = self.tally.findings[key] = Finding(outcome, size, self._path_for(outcome))
        checker.oracle.simplify(outcome)
        save_failure(self.target, checker.oracle.shader, outcome, finding.path, origin)

    def _path_for(self, outcome: Outcome) -> Path:
        """Another seed or target in the same folder never overwrites this campaign's files."""
        identity = f"{self.target.name} {self.settings.seed} {outcome.signature}"
        digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
        return self.settings.out / f"{outcome.pass_name}-{outcome.verdict}-{digest}.nir"


def failure_case(target: Target, shader: Shader, outcome: Outcome) -> Case:
    witness = outcome.witness.input if outcome.witness else None
    return Case(
        shader, ",".join(map(str, outcome.chain)), 0, witness, {target.name: outcome.verdict}
    )


def save_failure(target: Target, shader: Shader, outcome: Outcome, path: Path, origin: str) -> None:
    command = shlex.join(["nirfuzz", "check", path.name, "--target", target.name])
    comment = f"{outcome.pass_name}: {outcome.message}\n{origin} To see it: {command}"
    failure_case(target, shader, outcome).save(path, comment)
