"""Why two dumps that behave differently may still not show a defect of the pass between them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ...ir.stages import HEADER_PREFIX, facts_of
from ..check.driver_doubts import OPTIMISATION
from ..model.pass_spec import Barriers, Footprint, PassSpec
from ..model.verdict import Verdict
from ..passes.catalogue import BY_ANY_NAME
from ..passes.fixed_function import reason_not_to_blame
from .footprints import foreign_changes, interface_change
from .lineages import Kinship, Lineage, has_hash, pass_of
from .versions import Version


def spec_of(name: str) -> PassSpec | None:
    return BY_ANY_NAME.get(name.removeprefix("nir_"))


class Doubt(NamedTuple):
    """Why a step is not blamed on its pass, and the verdict that it gets instead."""

    verdict: Verdict
    reason: str
    kinship: Kinship = Kinship.SAME


_STARTS_OVER = "this is probably the first dump of another shader with the same header"


def restart(lineage: Lineage, after: Version) -> Doubt | None:
    """For a step that did not pass, whether or not the dumps could be compared."""
    if lineage.resembles_its_start(after):
        return Doubt(Verdict.SKIPPED, _STARTS_OVER, Kinship.RESTART)
    is_opening = pass_of(after.dump) == lineage.first_pass and not has_hash(after.dump)
    gained = after.sketch.interface - lineage.latest.sketch.interface
    if is_opening and any("variable" in way for way in gained):
        return Doubt(Verdict.SKIPPED, _STARTS_OVER, Kinship.STRANGER)
    return None


@dataclass
class Discrepancy:
    """A step on which the check failed."""

    lineage: Lineage
    rivals: list[Lineage]
    """Others that the dump might belong to."""
    after: Version
    follows_another_shader: bool
    needs_the_contract: Callable[[], bool]
    """Whether the step would pass if its pass were unknown."""

    @property
    def spec(self) -> PassSpec | None:
        name = self.after.dump.name
        return spec_of(name.text) if name else None

    def company(self) -> list[str]:
        """Other passes that may have had a hand in the step."""
        dump = self.after.dump
        # From the release with this line on, a lock keeps threads apart, and nesting is marked.
        if "max_subgroup_size" in dump.header and not dump.is_nested:
            return []
        threads_mix = self.follows_another_shader and not dump.is_nested
        return [name for name in dump.silent if threads_mix or not spec_of(name)]

    def doubt(self) -> Doubt | None:
        doubt = (
            self._other_meaning()
            or self._other_shader()
            or self._other_interface()
            or self._other_pass()
        )
        if doubt is None or doubt.kinship is Kinship.SAME:
            return doubt
        if pass_of(self.after.dump) == self.lineage.first_pass and not self.lineage.is_mixed:
            kinship = Kinship.RESTART if has_hash(self.after.dump) else Kinship.STRANGER
            return Doubt(Verdict.SKIPPED, _STARTS_OVER, kinship)
        return doubt

    @property
    def _kinship_if_unlike(self) -> Kinship:
        return Kinship.SAME if has_hash(self.after.dump) else Kinship.STRANGER

    def _other_meaning(self) -> Doubt | None:
        reason = reason_not_to_blame(pass_of(self.after.dump) or "")
        if self.spec and self.spec.effect and self.spec.parameters:
            reason = "the pass may be meant to change them, by arguments that a log does not show"
        return Doubt(Verdict.SUSPECT, reason) if reason else None

    def _other_shader(self) -> Doubt | None:
        lineage, after = self.lineage, self.after
        rivals = [rival.latest.sketch for rival in self.rivals]
        if (
            lineage.is_mixed
            or any(known.has_twin_of(after) for known in (lineage, *self.rivals))
            or lineage.goes_back(after)
            or lineage.gains_a_constant_of(after, rivals)
        ):
            reason = "the two dumps are probably of different variants of one source"
            return Doubt(Verdict.SUSPECT, reason, Kinship.VARIANT)
        for dump in (lineage.latest.dump, after.dump):
            if dump.starts_inside:
                reason = f"the dump at line {dump.line} starts inside another, so they may be mixed"
                return Doubt(Verdict.SUSPECT, reason)
        return None

    def _other_interface(self) -> Doubt | None:
        spec = self.spec
        change = interface_change(self.lineage.latest.sketch, self.after.sketch)
        if spec and Footprint.NEW_INTERFACE in spec.footprint:
            reason = "the result rests on layouts, addresses or constant data that no dump shows"
            return Doubt(Verdict.UNSUPPORTED, reason)
        if change and not spec:
            return Doubt(Verdict.UNSUPPORTED, f"the pass changes the shader's interface: {change}")
        if change:
            reason = f"the interface changes ({change}), so {self._others()}"
            return Doubt(Verdict.SUSPECT, reason, self._kinship_if_unlike)
        return None

    def _others(self) -> str:
        untraced = "a pass that leaves no trace probably ran too"
        return untraced if has_hash(self.after.dump) else f"{untraced}, or it is another shader"

    def _other_pass(self) -> Doubt | None:
        dump, spec, before = self.after.dump, self.spec, self.lineage.latest
        if dump.name is None or dump.has_banner:
            return Doubt(Verdict.SUSPECT, "the log does not show which passes made this dump")
        if dump.is_nested and self.lineage.last_step_passed is False and before.dump.is_nested:
            reason = "the dump before it may have been printed halfway through an outer pass"
            return Doubt(Verdict.SUSPECT, reason)
        if spec is None:
            return self._unknown_pass(dump.name.text)
        is_named = has_hash(dump)
        foreign = foreign_changes(spec, before.sketch, self.after.sketch, strict=not is_named)
        company = self.company()
        has_stranger = not all(map(spec_of, company))
        # A fault may itself add an instruction or two.
        leeway = 0 if has_stranger or self.lineage.has_variants else 2 if is_named else 1
        if foreign.total() > leeway or (foreign and self.needs_the_contract()):
            examples = ", ".join(sorted(foreign)[:3])
            reason = f"{spec.name} does not make such changes ({examples}), so {self._others()}"
            return Doubt(Verdict.SUSPECT, reason, self._kinship_if_unlike)
        freer = [name for name in company if self._may_do_more(name)]
        if freer and self.needs_the_contract():
            reason = f"{freer[0]} may have had a hand in this step, and it may make such a change"
            return Doubt(Verdict.SUSPECT, reason)
        return None

    def _may_do_more(self, name: str) -> bool:
        """Whether that pass is free to make the changes to floats or barriers that are seen."""
        other = spec_of(name)
        before, after = (
            {part: n for part, n in version.sketch.parts.items() if part.startswith("@barrier")}
            for version in (self.lineage.latest, self.after)
        )
        if before != after and (other is None or other.barriers is not Barriers.KEEPS):
            return True
        has_floats = any(part.startswith("f") for part in self.lineage.latest.sketch.parts)
        return has_floats and (other is None or other.rewrites_floats)

    def _unknown_pass(self, name: str) -> Doubt | None:
        dump = self.after.dump
        # Between the stages of a pipeline, optimisations do change what each stage computes.
        is_alone = facts_of(dump.header.get("shader", "").removeprefix(HEADER_PREFIX)).stands_alone
        is_sure = has_hash(dump) and all(map(spec_of, self.company()))
        if OPTIMISATION.search(name) and is_alone and is_sure:
            return None
        reason = "nirfuzz does not know this pass, and a lowering may change behaviour on purpose"
        return Doubt(Verdict.SUSPECT, reason)
