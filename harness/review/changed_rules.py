"""Finds the algebraic rules that a change adds or alters, in any file of the tree."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ...generators.rules.changes import changed_rules
from ...generators.rules.rule import Rule
from ...ir.errors import NirfuzzError
from ..campaign.tally import Tally
from ..model.verdict import Verdict
from ..rules.runner import Judgement
from ..targets.mesa.rule_loader import load_rule_file, rule_files
from .change import ChangedFile
from .touched import Subject, Touched


def rule_scripts(files: Iterable[ChangedFile], source: Path) -> list[ChangedFile]:
    """With the deleted scripts, whose rules may have moved."""
    scripts = [file for file in files if not file.is_c]
    defining = set(map(str, rule_files(source))) if scripts else set()
    return [f for f in scripts if f.path in defining or (not f.new and "AlgebraicPass" in f.old)]


def former_rules(file: ChangedFile, source: Path) -> Sequence[Rule]:
    """Empty if the old text no longer runs in the changed tree."""
    if not file.old:
        return ()
    # Beside the script, it finds the same modules.
    script = source / file.path
    script.parent.mkdir(parents=True, exist_ok=True)
    (earlier := script.with_name(f"base_of_{script.name}")).write_text(file.old)
    try:
        return load_rule_file(earlier, source).rules
    except NirfuzzError:
        return ()
    finally:
        earlier.unlink()


def rules_changed_in(file: ChangedFile, former: Sequence[Rule], source: Path) -> list[Rule]:
    try:
        return changed_rules(
            former, load_rule_file(source / file.path, source).rules if file.new else ()
        )
    except NirfuzzError as error:
        raise NirfuzzError(str(error).replace(f"{source}/", "")) from error


def forerunners(rule: Rule, former: Iterable[Rule]) -> list[Rule]:
    """The base's rules with the same two sides, in any pass. Its very twins, if it has some."""
    alike = [old for old in former if (old.search, old.replace) == (rule.search, rule.replace)]
    return [old for old in alike if str(old) == str(rule)] or alike


def touched_rules(judgements: Sequence[Judgement], tally: Tally) -> list[Touched]:
    touched = []
    undecided = [j.rule.pass_name for j in judgements if j.verdict.exit_code and not j.refutation]
    for judgement in judgements:
        rule, verdict = judgement.rule, judgement.verdict
        is_settled = verdict.is_defect or not verdict.exit_code or rule.is_known
        # Results are counted by pass, so they vouch for a rule only if it is the one in doubt.
        is_fuzzed = undecided.count(rule.pass_name) == 1 and tally.changed[rule.pass_name] > 0
        is_exercised = is_settled or (verdict is Verdict.UNKNOWN and is_fuzzed)
        result = f"{verdict}{': ' * bool(judgement.reason)}{judgement.reason}"
        checks = is_settled + tally.changed[rule.pass_name]
        note, gap = f"{rule.place}: {result}", "" if is_exercised else result
        note += "; it is marked XFAIL, or was as wrong in the base" * bool(
            rule.is_known and judgement.refutation
        )
        touched.append(Touched(str(rule), Subject.RULE, checks, 1, int(is_exercised), note, gap))
    return touched
