"""The `rules` command."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from ...generators.rules.rule import Rule
from ...ir.errors import NirfuzzError
from ..check.proof_limits import ProofLimits
from ..model.verdict import exit_code
from ..rules.proving import DEFAULT_LIMITS, prove_rules
from ..rules.report import report_json, report_lines
from ..rules.runner import Judgement
from ..targets.mesa.rule_loader import rule_book_of
from ..targets.registry import open_target
from . import options
from .progress import ProgressDisplay


def _squeezed(text: str) -> str:
    return re.sub(r"""[\s'"]""", "", text)


def _chosen(rules: Sequence[Rule], filters: Sequence[str]) -> list[Rule]:
    wanted = list(map(_squeezed, filters))
    texts = (_squeezed(f"{rule.pass_name}: {rule} {'XFAIL' * rule.is_known}") for rule in rules)
    chosen = [r for r, text in zip(rules, texts, strict=True) if all(w in text for w in wanted)]
    if not chosen:
        raise NirfuzzError(
            f"none of the {len(rules):,} rules has {' and '.join(map(repr, filters))} in it"
        )
    return chosen


@click.command()
@options.target
@click.option(
    "--file", "scripts", multiple=True, type=options.FILE, metavar="RULES.py",
    help="Prove this file's rules, such as a driver's, in place of the target's own.",
)  # fmt: skip
@click.option(
    "--filter", "filters", multiple=True, metavar="TEXT",
    help="Only rules with this text, such as 'ubfe, a'. Quotes and spaces are ignored.",
)  # fmt: skip
@options.timeout(DEFAULT_LIMITS.seconds, "For one rule at one size.")
@options.memory
@options.jobs
@click.option(
    "--out", type=options.FILE, metavar="DIR", help="Save a case for each confirmed rule."
)
@click.option("--all", "lists_all", is_flag=True, help="Also list each undecided rule.")
@options.as_json
def rules(
    target_name: str,
    scripts: tuple[Path, ...],
    filters: tuple[str, ...],
    seconds: float,
    memory_mib: int,
    jobs: int,
    out: Path | None,
    lists_all: bool,
    as_json: bool,
) -> int:
    """Prove the algebraic rules of a Mesa tree, or of a driver's file, at every bit size.

    This executes the file of rules, in a child process. Proofs are cached, so a
    second run proves only the rules that changed.
    """
    started, limits = time.monotonic(), ProofLimits(seconds, memory_mib=memory_mib)
    with open_target(target_name) as target:
        tree = target.origin.source if target.origin else None
        book = rule_book_of(scripts, tree) if scripts else target.rule_book()
        chosen, notes = _chosen(book.rules, filters), book.notes
        book = replace(book, rules=chosen)
        judged: dict[int, Judgement] = {}
        verdicts: Counter[str] = Counter()
        with (
            ProgressDisplay(announces_changes=False) as progress,
            closing(prove_rules(book, target, jobs=jobs, out=out, limits=limits)) as judgements,
        ):
            for number, judgement in judgements:
                judged[number] = judgement
                verdicts[judgement.verdict] += 1
                progress(
                    ", ".join(f"{n:,} {v}" for v, n in verdicts.most_common()),
                    len(judged),
                    len(chosen),
                )
    results = [judged[number] for number in range(len(chosen))]
    if as_json:
        elapsed = round(time.monotonic() - started, 3)
        options.print_json(
            {"target": target.name, "seconds": elapsed, "notes": notes, **report_json(results)}
        )
    else:
        options.say("\n".join(report_lines(results, lists_all) + [f"note: {n}" for n in notes]))
    return exit_code(result.verdict for result in results)
