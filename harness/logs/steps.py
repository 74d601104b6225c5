"""Judges each dump against the one before it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...ir.errors import NirfuzzError, UnsupportedError
from ...ir.text.loader import InvalidResultError, Loaded, load
from ..checker import judge_step
from ..oracle import Oracle
from ..outcome import Outcome
from ..pass_spec import Barriers, PassSpec
from ..target import Target
from ..verdict import Verdict
from .doubts import Discrepancy, spec_of
from .framing import Dump, Name, Rejection
from .lineages import Lineage, Lineages, has_hash
from .versions import Version


@dataclass
class Step:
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
    target: Target
    """It selects the float tiers, as it does for `check BEFORE AFTER`."""
    seed: int
    inputs: int
    fuel: int

    def check(self, events: Iterable[Dump | Rejection]) -> Iterator[Step | FirstDump]:
        lineages = Lineages()
        for event in events:
            if isinstance(event, Rejection):
                message = "Mesa's own validator refused the result"
                yield Step(event.name, Outcome(Verdict.INVALID, message))
                continue
            version = Version(event)
            lineage = lineages.find(version)
            if lineage and not lineage.starts_again(version):
                yield self._step(lineages, lineage, version)
            elif event.fault:
                yield Step(event.name, _unreadable(event), None, None, event)
            else:
                yield FirstDump(lineages.start(version, lineage).number, event)

    def _step(self, lineages: Lineages, lineage: Lineage, after: Version) -> Step:
        before, name = lineage.latest, after.dump.name
        spec = spec_of(name.text) if name else None
        changed = before.digest != after.digest
        must_change = spec and spec.barriers is Barriers.LOWERS_MEMORY_MODEL
        if faulty := next((v.dump for v in (after, before) if v.dump.fault), None):
            outcome = _unreadable(faulty)
        elif not changed and lineage.last_step_passed and not must_change:
            outcome = Outcome(Verdict.OK)
        else:
            outcome = self._judge(before, after, spec, as_check_does=False)
            if outcome.verdict.is_defect:
                # The saved files must give this very input and difference.
                outcome = self._judge(before, after, spec, as_check_does=True)
        step = Step(name, outcome, lineage.number, before.dump, after.dump, changed)
        is_other_shader = outcome.verdict.is_defect and self._weigh(step, lineages, lineage, after)
        if not is_other_shader:
            lineage.last_step_passed = outcome.verdict is Verdict.OK
            lineages.advance(lineage, after)
        return step

    def _weigh(self, step: Step, lineages: Lineages, lineage: Lineage, after: Version) -> bool:
        """Withdraw the blame if it is in doubt. Says whether the dump began another lineage."""
        outcome, before = step.outcome, lineage.latest

        def needs_the_contract() -> bool:
            return not self._judge(before, after, None, as_check_does=False).verdict.is_defect

        found = Discrepancy(lineage, after, not lineages.is_latest(lineage), needs_the_contract)
        doubt = found.doubt()
        if doubt is None:
            if not has_hash(after.dump):
                outcome.notes.append(
                    "the dumps have no source hash to show that they are one shader"
                )
            if company := found.company():
                names = ", ".join(company[-5:])
                outcome.notes.append(f"if threads mix or passes nest here, it may also be {names}")
            return False
        step.is_doubted = doubt.verdict is Verdict.SUSPECT
        if step.is_doubted:
            outcome.verdict, outcome.message = (
                doubt.verdict,
                f"{outcome.message}, but {doubt.reason}",
            )
        else:
            step.outcome = Outcome(doubt.verdict, doubt.reason)
        if doubt.verdict is Verdict.SKIPPED:
            variant = lineages.start(after, lineage)
            variant.earlier = lineage.earlier
            variant.earlier.append(before.sketch)
            variant.has_variants = True
        elif doubt.is_variant:
            lineage.is_mixed, lineage.has_variants = lineage.has_variants, True
        elif doubt.may_be_stranger:
            lineages.start(after)
        return doubt.verdict is Verdict.SKIPPED or doubt.may_be_stranger

    def _judge(
        self, before: Version, after: Version, spec: PassSpec | None, as_check_does: bool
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
        before, after = loaded.shaders
        oracle = Oracle(before, self.seed, self.inputs, fuel=self.fuel, rival=after)
        if spec:
            outcome = judge_step(oracle, before, after, [spec.with_defaults()], self.target)
        else:
            outcome = oracle.judge_unknown_pass(after)
        outcome.before, outcome.after = before, after
        outcome.notes += loaded.assumptions
        if simplifies:
            oracle.simplify(outcome)
        return outcome


def _unreadable(dump: Dump) -> Outcome:
    return Outcome(
        Verdict.UNKNOWN, f"{dump.path}:{dump.line}:1: cannot read the dump: {dump.fault}"
    )
