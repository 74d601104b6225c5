"""Judgements of rules as text for a person, and as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from ...generators.rules.changes import opcodes_of
from ...interp.concrete.refinement import Difference
from ..check.render import outcome_json
from ..model.outcome import Outcome
from ..model.reach import Reach
from ..model.verdict import Verdict
from .confirm import Refutation
from .runner import Judgement

_FEW = 10
_SIZES_SHOWN = 6


def _difference(refutation: Refutation) -> Difference | None:
    witness = refutation.predicted.witness if refutation.predicted else None
    return witness.difference if witness else None


def _operands(refutation: Refutation) -> dict[str, list[str]]:
    return {name: list(map(hex, parts)) for name, parts in refutation.example.values.items()}


def _sizes(listed: Sequence[str]) -> str:
    more = [f"and {len(listed) - _SIZES_SHOWN} more"] if listed[_SIZES_SHOWN:] else []
    return "; ".join([*listed[:_SIZES_SHOWN], *more])


def judgement_lines(judgement: Judgement) -> list[str]:
    rule, proof, refutation = judgement.rule, judgement.proof, judgement.refutation
    known = " (known: Mesa marks it XFAIL)" * rule.is_known
    details = [rule.place, judgement.reason]
    if refutation:
        operands = (f"{name}={','.join(parts)}" for name, parts in _operands(refutation).items())
        details.append(f"counterexample at {refutation.sizes}: {' '.join(operands)}")
        if difference := _difference(refutation):
            details.append(
                f"the search gives {difference.source}, and the replacement {difference.target}"
                + (
                    ""
                    if difference.location.endswith("+0")
                    else f", at byte {difference.location.rpartition('+')[2]}"
                )
            )
    details += [f"refuted at {_sizes(proof.refuted_at)}"] * (len(proof.refuted_at) > 1)
    details += [f"proved at {_sizes(proof.proved_at)}"] * any(proof.proved_at)
    details += [f"sampled at {_sizes(proof.sampled_at)}"] * any(proof.sampled_at)
    if borrowed := judgement.borrowed:
        details.append(f"the meaning of {', '.join(borrowed)} is that of the tree's folder")
    details += [f"case: {judgement.case}"] * bool(judgement.case)
    details += [f"with the replacement: {judgement.replaced}"] * bool(judgement.replaced)
    return [
        f"{judgement.verdict}{known}: {rule.pass_name}: {rule}",
        *(f"  {d}" for d in details if d),
    ]


def _share(judgements: Sequence[Judgement]) -> str:
    decided = sum(judgement.is_decided for judgement in judgements)
    return f"{decided:,} of {len(judgements):,} ({100 * decided / len(judgements):.1f}%)"


def report_lines(judgements: Sequence[Judgement], lists_all: bool) -> list[str]:
    def is_listed(judgement: Judgement) -> bool:
        is_wanted = judgement.rule.is_known or (lists_all and not judgement.is_decided)
        return is_wanted or bool(judgement.refutation) or len(judgements) <= _FEW

    # What needs attention comes last, next to the summary.
    listed = sorted(
        filter(is_listed, judgements),
        key=lambda j: (j.is_decided, j.verdict.is_defect, not j.rule.is_known),
    )
    lines = [line for judgement in listed for line in (*judgement_lines(judgement), "")]
    groups = Counter(
        (j.verdict, j.reason, j.rule.is_known and j.is_decided and j.verdict is not Verdict.PROVED)
        for j in judgements
    )
    for (verdict, reason, is_known), count in sorted(
        groups.items(), key=lambda item: (list(Verdict).index(item[0][0]), -item[1])
    ):
        lines.append(f"{count:>6,} {verdict}{' (known)' * is_known}{': ' * bool(reason)}{reason}")
    if borrowing := sum(bool(judgement.borrowed) for judgement in judgements):
        lines.append(f"rules that take an opcode's meaning from the tree's folder: {borrowing:,}")
    lines.append(f"proved or refuted: {_share(judgements)}")
    if integral := [judgement for judgement in judgements if not judgement.rule.has_floats]:
        lines.append(f"of the integer and boolean rules: {_share(integral)}")
    return lines


def judgement_json(judgement: Judgement) -> dict[str, object]:
    rule, proof, refutation = judgement.rule, judgement.proof, judgement.refutation
    difference = refutation and _difference(refutation)
    return {
        "rule": str(rule),
        "verdict": judgement.verdict,
        "pass": rule.pass_name,
        "file": rule.file,
        "line": rule.line or None,
        "reason": judgement.reason,
        "known": rule.is_known,
        "floats": rule.has_floats,
        "borrowed": judgement.borrowed,
        "cached": judgement.was_cached,
        "basis": proof.basis,
        "proved_at": proof.proved_at,
        "sampled_at": proof.sampled_at,
        "refuted_at": proof.refuted_at,
        "confirmed": bool(refutation and refutation.real),
        "counterexample": refutation
        and {
            "sizes": refutation.sizes,
            "values": _operands(refutation),
            "difference": difference and asdict(difference),
        },
        "case": judgement.case and str(judgement.case),
        "replaced": judgement.replaced and str(judgement.replaced),
    }


def finding_json(judgement: Judgement) -> dict[str, object]:
    """A refuted rule with the keys of a campaign's finding, and those of a rule."""
    rule, refutation = judgement.rule, judgement.refutation
    assert refutation
    outcome = refutation.real or refutation.predicted or Outcome(judgement.verdict)
    return {
        **outcome_json(outcome),
        **judgement_json(judgement),
        "message": f"the rule {rule} is refuted: {judgement.reason}",
        "name": judgement.case.stem if judgement.case else f"{rule.pass_name}-{rule.key[:8]}",
        "signature": f"rule {rule}",
        "shape": sorted(opcodes_of(rule)),
        "count": 1,
        "reduced": 1,
        "reach": Reach.NIR,
        "drivers": [],
        "instructions": sum(1 for _ in refutation.shader.instructions()),
        "related": [str(judgement.replaced)] if judgement.replaced else [],
    }


def report_json(judgements: Sequence[Judgement]) -> dict[str, object]:
    return {
        "verdicts": Counter(judgement.verdict for judgement in judgements),
        "decided": sum(judgement.is_decided for judgement in judgements),
        "bases": Counter(j.proof.basis for j in judgements if j.proof.basis),
        "rules": list(map(judgement_json, judgements)),
    }
