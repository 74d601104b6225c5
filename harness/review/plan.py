"""Builds a change and its base, and maps the change to what must be checked."""

import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...generators.rules.changes import rules_using
from ...generators.rules.rule import Rule
from ...ir.errors import NirfuzzError
from ..model.driver import Driver
from ..model.target import Target
from ..passes.catalogue import CONSTANT_FOLDER
from ..support.programs import Progress
from ..targets.drivers.build import build_drivers
from ..targets.drivers.home import driver_folder, load_driver
from ..targets.mesa.relinking import Built
from ..targets.mesa.tracing import build_tracer
from ..targets.mesa.workshop import Revision, Workshop
from .aim import Aim, blocks_to_watch, options_of, vocabulary_of
from .call_graph import CallGraph
from .change import Change, ChangedFile
from .changed_code import ChangedCode
from .changed_operations import changed_operations
from .changed_rules import former_rules, rule_scripts, rules_changed_in

TARGET, BASELINE = "review", "review-base"
_COPIES_OF_A_HEADER = 4
_OWN_PRIOR = 8


@dataclass(frozen=True)
class Plan:
    """What a change touches, and how to get there."""

    code: ChangedCode
    rules: list[Rule]
    former_rules: list[Rule]
    """All that the changed files had in the base."""
    untraced: list[ChangedFile]
    """Scripts whose change is no new rule, and C whose change is no line that runs."""
    elsewhere: list[ChangedFile]
    """C files that the bridge is not built from."""
    aim: Aim


def _has_drivers(target: str, drivers: Sequence[Driver]) -> bool:
    with suppress(NirfuzzError):
        return all(load_driver(target, driver.name).driver == driver for driver in drivers)
    return False


def build_both(
    workshop: Workshop, change: Change, tree: Path, drivers: Sequence[Driver], progress: Progress
) -> Built:
    command = shlex.join(["nirfuzz", "review", str(tree)])

    def build(revision: Revision, name: str, what: str) -> Built:
        try:
            # Those of an earlier revision must not outlive it.
            shutil.rmtree(driver_folder(name, ""), ignore_errors=True)
            built = workshop.build(revision, name, command)
            build_drivers(name, drivers, progress, workshop.driver_build_folder)
            return built
        except NirfuzzError as error:
            # Paths are those of the user's tree.
            why = re.sub(rf"(?:\.\./src|{re.escape(str(workshop.source))})/", "", str(error))
            raise NirfuzzError(f"{what} does not build: {why}") from error

    if not (workshop.has_built(change.base, BASELINE) and _has_drivers(BASELINE, drivers)):
        build(change.base, BASELINE, f"the base, {change.base_title},")
    return build(change.head, TARGET, "the change")


def _priors(code: ChangedCode, target: Target, baseline: Target) -> dict[str, float]:
    """A pass outside the default set is run only if it is new or changed, or no other will do."""
    distances = code.distances(target.passes)
    own = {name for name in distances if code.own_lines(target.passes[name])}
    usual = {name for name in distances if target.passes[name].in_default_set}
    new = {name for name in distances if name not in baseline.passes}
    priors = {name: 1 / (1 + distances[name]) for name in own | usual | new or distances}
    return priors | dict.fromkeys(own | new, _OWN_PRIOR)


def plan_for(
    change: Change,
    workshop: Workshop,
    built: Built,
    targets: tuple[Target, Target],
    progress: Progress,
) -> Plan:
    target, baseline = targets
    progress("Mapping the change")
    in_c = [file for file in change.files if file.is_c]
    inside = [file for file in in_c if file.is_in_the_libraries]
    code = ChangedCode(inside, CallGraph(workshop.source, workshop.build_folder, inside))
    former = {
        file: former_rules(file, workshop.source)
        for file in rule_scripts(change.files, workshop.source)
    }
    found = {file: rules_changed_in(file, old, workshop.source) for file, old in former.items()}
    rules = [rule for changed in found.values() for rule in changed]
    untraced = [file for file in change.files if not file.is_c and not found.get(file)]
    # Beside lines that run, a header's change is mostly a declaration of theirs.
    placed = {line.definition.path for line in code.lines}
    untraced += (
        f for f in inside if f.path not in placed and not (placed and f.path.endswith(".h"))
    )

    priors = _priors(code, target, baseline)
    built_in = [rule for rule in rules if rule.key in target.rule_keys]
    priors |= {rule.pass_name: _OWN_PRIOR for rule in built_in if rule.pass_name in target.passes}
    operations = changed_operations(target, baseline)
    has_untraced = any(file.is_in_the_libraries for file in untraced)
    if operations or has_untraced or (code.lines and not priors):
        priors = {n: 1.0 for n, spec in target.passes.items() if spec.in_default_set} | priors
    if operations and CONSTANT_FOLDER.name in priors:
        priors[CONSTANT_FOLDER.name] = _OWN_PRIOR
    predicates = {d.name for d in code.steps if d.path.endswith("_search_helpers.h")}
    if predicates:
        built_in += rules_using(target.rule_book().rules, predicates=predicates)

    files = code.files_to_trace(_COPIES_OF_A_HEADER)
    if files:
        progress("Tracing the changed lines")
    blocks = build_tracer(target.name, built, workshop.source, files) if files else []
    new_options = {*target.compiler_options} - {*baseline.compiler_options}
    aim = Aim(
        dict(sorted(priors.items())),
        *blocks_to_watch(code, blocks),
        vocabulary_of(code, operations),
        options_of(code, new_options),
        tuple(dict.fromkeys(rule.key for rule in built_in)),
        operations,
    )
    elsewhere = [file for file in in_c if file not in inside]
    return Plan(code, rules, [r for old in former.values() for r in old], untraced, elsewhere, aim)
