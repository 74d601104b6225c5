"""Judges each dump against the one before it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from ...interp.lowering.entry import entrypoint_of
from ...interp.lowering.vendors import as_a_result_of, without_vendor_forms
from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.nodes import Shader
from ...ir.text.loader import InvalidResultError, Loaded, load
from ..check.checker import judge_pair
from ..check.oracle import Oracle
from ..check.readings import Judged, judge_dumps
from ..model.outcome import Outcome
from ..model.pass_spec import Barriers, PassSpec
from ..model.target import Target
from ..model.verdict import Verdict
from .doubts import Discrepancy, Doubt, restart, spec_of
from .framing import Dump, Name, Rejection
from .lineages import Kinship, Lineage, Lineages, has_hash, pass_of
from .versions import Version

_MOST_NAMES_IN_A_NOTE = 5
_MOST_REMEMBERED = 4096


@dataclass
class LogStep:
    """Two dumps of one shader, and the verdict on the pass between them."""

    name: Name | None
    outcome: Outcome
    shader: int | None = None
    """Shaders count from 1, in the order of their first dumps."""
    before: Dump | None = None
    after: Dump | None = None
    changed: bool = True
    is_doubted: bool = False
    """Whether the dumps do behave differently, and the pass is not blamed for it."""

    @property
    def pass_name(self) -> str | None:
        return self.name and self.name.text.removeprefix("nir_")

    @property
    def line(self) -> int:
        place = self.name or self.after
        assert place
        return place.line


@dataclass
class FirstDump:
    """Nothing shows the shader before it, so its pass goes unchecked."""

    shader: int
    dump: Dump


@dataclass
class StepChecker:
    """Turns the dumps of a log into judged steps."""

    target: Target
    """It selects the float tiers, as it does for `check BEFORE AFTER`."""
    seed: int
    inputs: int
    fuel: int
    passed_ahead: Callable[[Dump, Dump], list[str] | None] = lambda _before, _after: None
    """The notes of a step, if another process has found it `ok`."""
    _passed: dict[tuple[int, int, PassSpec | None], list[str]] = field(default_factory=dict)
    """The notes of recent steps that passed. A test suite compiles one shader many times."""

    def check(self, events: Iterable[Dump | Rejection]) -> Iterator[LogStep | FirstDump]:
        lineages = Lineages()
        for event in events:
            if isinstance(event, Rejection):
                message = "Mesa's own validator refused the result"
                yield LogStep(event.name, Outcome(Verdict.INVALID, message))
                continue
            version = Version(event)
            candidates = lineages.candidates(version)
            again = next((known for known in candidates if known.starts_again(version)), None)
            if candidates and not again:
                yield self._step(lineages, candidates, version)
            elif event.fault:
                yield LogStep(event.name, _unreadable(event), None, None, event)
            else:
                yield FirstDump(lineages.start(version, again).number, event)

    def _outcome(self, lineage: Lineage, after: Version) -> Outcome:
        before, spec = lineage.latest, spec_of(pass_of(after.dump) or "")
        if faulty := next((v.dump for v in (after, before) if v.dump.fault), None):
            return _unreadable(faulty)
        must_change = spec and spec.barriers is Barriers.LOWERS_MEMORY_MODEL
        if before.digest == after.digest and lineage.last_step_passed and not must_change:
            return Outcome(Verdict.OK)
        if (key := (before.digest, after.digest, spec)) in self._passed:
            return Outcome(Verdict.OK, notes=self._passed[key].copy())
        if (notes := self.passed_ahead(before.dump, after.dump)) is None:
            outcome = self.judge(before, after, spec)
        else:
            outcome = Outcome(Verdict.OK, notes=notes)
        if outcome.verdict is Verdict.OK:
            self._passed[key] = outcome.notes
            if len(self._passed) > _MOST_REMEMBERED:
                del self._passed[next(iter(self._passed))]
        # The saved files must give this very input and difference.
        is_defect = outcome.verdict.is_defect
        return self.judge(before, after, spec, as_check_does=True) if is_defect else outcome

    def _step(self, lineages: Lineages, candidates: list[Lineage], after: Version) -> LogStep:
        lineage, *rivals = candidates
        outcome = self._outcome(lineage, after)
        for rival in rivals if outcome.verdict.is_defect else ():
            if (other := self._outcome(rival, after)).verdict is Verdict.OK:
                lineage, outcome = rival, other
        before = lineage.latest
        changed = before.digest != after.digest
        step = LogStep(after.dump.name, outcome, lineage.number, before.dump, after.dump, changed)
        is_settled = outcome.verdict is Verdict.OK or after.dump.fault
        doubt = None if is_settled else restart(lineage, after)
        if doubt is None and outcome.verdict.is_defect:
            doubt = self._weigh(outcome, lineage, rivals, after, not lineages.is_latest(lineage))
        if doubt and doubt.verdict is Verdict.SUSPECT:
            step.is_doubted = True
            outcome.verdict = doubt.verdict
            outcome.message += f", but {doubt.reason}"
        elif doubt:
            step.outcome = Outcome(doubt.verdict, doubt.reason)
        lineage.last_step_passed = outcome.verdict is Verdict.OK
        kinship = doubt.kinship if doubt else Kinship.SAME
        step.shader = lineages.follow(lineage, after, kinship).number
        return step

    def _weigh(
        self,
        defect: Outcome,
        lineage: Lineage,
        rivals: list[Lineage],
        after: Version,
        follows_another_shader: bool,
    ) -> Doubt | None:
        """If the blame stands, notes on the defect say how sure it is."""

        @cache
        def needs_the_contract() -> bool:
            lenient = self.judge(lineage.latest, after, None)
            return not lenient.verdict.is_defect

        found = Discrepancy(lineage, rivals, after, follows_another_shader, needs_the_contract)
        if doubt := found.doubt():
            return doubt
        if not has_hash(after.dump):
            defect.notes.append("the dumps have no source hash to show that they are of one shader")
        if company := found.company():
            names = ", ".join(company[-_MOST_NAMES_IN_A_NOTE:])
            defect.notes.append(f"if threads mix or passes nest here, it may also be {names}")
        return None

    def judge(
        self, before: Version, after: Version, spec: PassSpec | None, as_check_does: bool = False
    ) -> Outcome:
        try:
            loaded = load(before.source, after.source) if as_check_does else before.load_with(after)
            return self._compare(loaded, spec, simplifies=as_check_does)
        except InvalidResultError as error:
            return Outcome(Verdict.INVALID, str(error))
        except UnsupportedError as error:
            return Outcome(Verdict.UNSUPPORTED, str(error))
        except NirfuzzError as error:
            return Outcome(Verdict.UNKNOWN, str(error))

    def _compare(self, loaded: Loaded, spec: PassSpec | None, simplifies: bool) -> Outcome:
        chain = [spec.with_defaults()] if spec else []

        def judge(before: Shader, after: Shader) -> Judged:
            new = as_a_result_of(old := without_vendor_forms(before), after)
            oracle = Oracle.fitted(old, self.seed, self.inputs, fuel=self.fuel, rival=new)
            outcome = judge_pair(oracle, old, new, chain, self.target).strictly()
            outcome.set_shaders(before, after)
            return Judged(outcome, oracle)

        # A log holds no snippets, so there is no other pairing.
        outcome, oracle = judge_dumps(loaded, judge, lambda _: loaded)
        entrypoints = {entrypoint_of(shader).name for shader in loaded.shaders}
        if outcome.verdict.is_defect and len(entrypoints) > 1:
            return Outcome(Verdict.UNKNOWN, "the entry point is another: is a dump cut off?")
        if outcome.verdict is Verdict.OK:
            outcome.notes += oracle.blind_spots()
        if simplifies:
            oracle.simplify(outcome)
        return outcome


def _unreadable(dump: Dump) -> Outcome:
    return Outcome(
        Verdict.UNKNOWN, f"{dump.path}:{dump.line}:1: cannot read the dump: {dump.fault}"
    )
