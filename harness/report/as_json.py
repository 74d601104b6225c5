"""The JSON of `fuzz` and `report`."""

from dataclasses import asdict

from ..campaign.summary import Finding, Summary
from ..campaign.tally import Tally
from ..model.reach import Reached
from ..model.suspects import Suspects
from ..model.verdict import Verdict
from .wording import effect_of

_ONLY_FOR_PEOPLE = ("before", "after", "input_lines")
_BASELINE_COUNTS = (
    "differing",
    "ran",
    "proved",
    "bounded",
    "shared",
    "exposed",
    "unstable",
    "checks",
    "unsupported",
)


def proof_counts(tally: Tally) -> dict[str, int]:
    return dict.fromkeys((Verdict.PROVED, Verdict.BOUNDED, Verdict.UNKNOWN), 0) | {**tally.proofs}


def pass_counts(tally: Tally) -> dict[str, dict[str, float]]:
    return {
        name: {
            "checks": tally.checks[name],
            "changed": tally.changed[name],
            "shaders": tally.shaders[name],
            "changed_shaders": tally.changed_shaders[name],
            "seconds": round(tally.pass_seconds[name], 3),
        }
        for name in sorted({*+tally.checks, *+tally.shaders})
    }


def _reached_json(reached: Reached) -> dict[str, object]:
    return {name: getattr(reached, name) for name in ("spirv", "passes", "options", "obstacle")}


def _finding_json(finding: Finding) -> dict[str, object]:
    sample, bucket = finding.sample, finding.bucket
    return {
        **{key: value for key, value in sample.detail.items() if key not in _ONLY_FOR_PEOPLE},
        "name": finding.name,
        "signature": sample.symptom.signature,
        "shape": finding.words,
        "details": sorted(sample.shape.difference(finding.words)),
        "count": bucket.count,
        "reduced": bucket.reductions,
        "instructions": sample.size,
        "known": finding.known is not None,
        "cause": (finding.known and finding.known.cause) or None,
        "reach": finding.reach,
        "drivers": finding.drivers,
        "reached": finding.reached and _reached_json(finding.reached),
        "suspects": [line._asdict() for line in (finding.suspects or Suspects()).lines],
        "passes_on": finding.passes_on or None,
        "harm": finding.harm,
        "stages": finding.stages,
        "effect": effect_of(finding),
        "found_at": round(bucket.found_at, 3),
        "origin": sample.origin._asdict(),
        "case": str(finding.path.resolve()),
        "related": [str(path.resolve()) for path in finding.related],
    }


def summary_json(summary: Summary) -> dict[str, object]:
    settings, tally = summary.settings, summary.tally
    baseline = {
        "target": settings.baseline,
        "build": settings.baseline_build,
        **{name: tally.baseline[name] for name in _BASELINE_COUNTS},
        "passes": +tally.differing,
    }
    return {
        "target": settings.target,
        "build": settings.target_build,
        "out": str(summary.folder.resolve()),
        "seed": settings.seed,
        "engine": settings.engine,
        "finished": summary.is_finished,
        "doubts": summary.doubts,
        "seconds": round(tally.seconds["wall"], 3),
        "cpu_seconds": round(tally.seconds["cpu"], 3),
        "target_seconds": round(tally.seconds["target"], 3),
        "proof_seconds": round(tally.seconds["proof"], 3),
        "reduce_seconds": round(tally.seconds["reducing"], 3),
        "reach_seconds": round(tally.seconds["reaching"], 3),
        "cases": tally.totals["cases"],
        "passed_over": tally.totals["passed_over"],
        "checks": tally.checks.total(),
        "changed": tally.changed.total(),
        "runs": tally.totals["runs"],
        "dropped": tally.dropped.total(),
        "drop_reasons": tally.dropped,
        "verdicts": tally.verdicts,
        "undecided": tally.undecided,
        "errors": tally.errors,
        "proofs": proof_counts(tally),
        "native": {
            **{name: tally.native[name] for name in ("passed", "audited", "failed", "qualifiers")},
            "declined": tally.declined,
        },
        "passes": pass_counts(tally),
        "left_out": asdict(summary.omissions),
        "baseline": None if settings.baseline is None else baseline,
        "findings": list(map(_finding_json, summary.findings)),
        "known": [
            {
                "pass": defect.pass_name,
                "verdict": defect.verdict,
                "signature": defect.signature,
                "note": defect.note,
                "state": summary.state_of(defect),
            }
            for defect in summary.known
        ],
    }
