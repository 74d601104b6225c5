"""The `rules` command."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from ...generators.rules.rule import Rule
from ...ir.errors import NirfuzzError
from ..check.failing import Failing
from ..check.proof_limits import ProofLimits
from ..model.target import Target
from ..model.verdict import exit_code
from ..rules.cache import ProofCache
from ..rules.report import report_json, report_lines
from ..rules.runner import Judgement, RuleChecker
from ..support.files import make_folder, write_whole
from ..targets.registry import open_target
from . import options
from .progress import ProgressDisplay

_DEFAULT_SECONDS = 5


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


def _save_case(judgement: Judgement, target: Target, out: Path | None) -> Path | None:
    rule, refutation = judgement.rule, judgement.refutation
    if not (out and refutation and refutation.real):
        return None
    digest = hashlib.sha256(str(rule).encode()).hexdigest()[:8]
    path = out / f"{rule.pass_name}-{judgement.verdict}-{digest}.nir"
    failing = Failing(refutation.shader, refutation.real)
    write_whole(path, failing.text(target.name, f"It shows the rule {rule}."))
    return path.resolve()


@click.command()
@options.target
@click.option(
    "--filter", "filters", multiple=True, metavar="TEXT",
    help="Only rules with this text, such as 'ubfe, a'. Quotes and spaces are ignored.",
)  # fmt: skip
@options.timeout(_DEFAULT_SECONDS, "For one rule at one size.")
@options.memory
@options.jobs
@click.option(
    "--out", type=options.FILE, metavar="DIR", help="Save a case for each confirmed rule."
)
@click.option("--all", "lists_all", is_flag=True, help="Also list each undecided rule.")
@options.as_json
def rules(
    target_name: str,
    filters: tuple[str, ...],
    seconds: float,
    memory_mib: int,
    jobs: int,
    out: Path | None,
    lists_all: bool,
    as_json: bool,
) -> int:
    """Prove the algebraic rules of a Mesa tree, at every bit size.

    This executes the tree's file of rules, in a child process. Proofs are cached, so a
    second run proves only the rules that changed.
    """
    started, limits = time.monotonic(), ProofLimits(seconds, memory_mib=memory_mib)
    with open_target(target_name) as target, closing(ProofCache(limits)) as cache:
        book = target.rule_book()
        chosen = _chosen(book.rules, filters)
        notes = [*filter(None, [cache.problem]), *book.notes]
        if out:
            make_folder(out)
        judged: dict[int, Judgement] = {}
        verdicts: Counter[str] = Counter()
        checker = RuleChecker(target, book.option_flags, limits, cache)
        with (
            ProgressDisplay(announces_changes=False) as progress,
            closing(checker.check(chosen, jobs)) as judgements,
        ):
            for number, judgement in judgements:
                judgement.case = _save_case(judgement, target, out)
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
