"""The way in: proves a list of rules, and saves a case for each that is shown wrong."""

import hashlib
import math
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from ...generators.rules.rule import Rule
from ...ir.text.printer import print_shader
from ..check.failing import Failing
from ..check.proof_limits import ProofLimits
from ..model.case import Case
from ..model.target import RuleBook, Target
from ..support.files import make_folder, write_whole
from .cache import ProofCache
from .runner import Judgement, RuleChecker

DEFAULT_LIMITS = ProofLimits(seconds=5)


def prove_rules(
    book: RuleBook,
    target: Target,
    *,
    jobs: int = 1,
    seconds: float = math.inf,
    out: Path | None = None,
    limits: ProofLimits = DEFAULT_LIMITS,
) -> Generator[tuple[int, Judgement]]:
    """Yields each rule's number and judgement as soon as it has them, and one for every rule.

    Those that are undecided after `seconds` are `unknown`. `limits` are for one rule at one size.
    A problem with the cache is added to the book's notes.
    """

    def is_built(rule: Rule) -> bool:
        is_there = book.is_the_targets or rule.key in target.rule_keys
        return is_there and rule.pass_name in target.passes

    if out:
        make_folder(out)
    with (
        closing(cache := ProofCache(limits)),
        closing(RuleChecker(book, target, limits, cache, is_built).check(jobs, seconds)) as results,
    ):
        book.notes.extend(filter(None, [cache.problem]))
        for number, judgement in results:
            if out:
                _save_case(judgement, target, out.resolve())
            yield number, judgement


def _save_case(judgement: Judgement, target: Target, out: Path) -> None:
    rule, refutation = judgement.rule, judgement.refutation
    if not refutation or not refutation.is_confirmed:
        return
    digest = hashlib.sha256(str(rule).encode()).hexdigest()[:8]
    name = "".join(c if c.isalnum() else "_" for c in rule.pass_name)
    path = judgement.case = out / f"{name}-{judgement.verdict}-{digest}.nir"
    origin = f"It shows the rule {rule}{f' of {rule.place}' * bool(rule.place)}."
    if refutation.real:
        write_whole(path, Failing(refutation.shader, refutation.real).text(target.name, origin))
        return
    if refutation.replaced:
        judgement.replaced = path.with_suffix(".after.nir")
        write_whole(judgement.replaced, print_shader(refutation.replaced))
        origin += f"\nCheck it against {judgement.replaced.name}, which has the replacement."
    write_whole(path, Case(refutation.shader, input=refutation.given).text(origin))
