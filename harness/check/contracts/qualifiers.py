"""A pass may forget a fact, but not invent one, and it keeps what an access is owed."""

from collections import deque
from dataclasses import replace

import numpy as np

from ....interp.concrete.inputs import Input, Inputs
from ....interp.interface import Interface
from ....ir.flags import MODE_NAMES, Mode
from ...model.outcome import Outcome, Witness
from ...model.parameters import Argument
from ...model.pass_spec import Footprint
from ...model.verdict import Verdict
from ..oracle import Oracle
from ..qualifiers import (
    addresses,
    aliasing,
    coherence,
    reach,
    robustness,
    uniformity,
    volatility,
    wraps,
)
from ..qualifiers.pair import Breach, Findings, Pair, Terms
from ..vm.screen import Claim
from .contract import Contract, Evidence

_JUDGES = {
    "volatile": volatility.judge,
    "atomic": coherence.judge_atomicity,
    "coherent": coherence.judge_coherence,
    "aliasing": aliasing.judge,
    "non-uniform": uniformity.judge,
    "range": addresses.judge_ranges,
    "alignment": addresses.judge_alignments,
    "speculation": addresses.judge_speculation,
    "no-wrap": wraps.judge,
    "robustness": robustness.judge,
    "new-stores": reach.judge_new_stores,
    "unreached": reach.judge_unreached,
}
"""Under the names by which a `PassSpec` says that it is the pass's job to break one."""
_COSTLY = frozenset(
    ("aliasing", "non-uniform", "speculation", "no-wrap", "robustness", "new-stores", "unreached")
)
"""Right steps often need a close look at these, so a campaign has it on its thorough chains."""
_ATTEMPTS = 24
_BOUNDS_CHECKED = Mode.SSBO | Mode.UBO


def _names(term: Argument) -> frozenset[str]:
    return term if isinstance(term, frozenset) else frozenset()


def _terms(evidence: Evidence) -> Terms:
    """A term that is a set of names stands for the pass's arguments of those names."""
    declared, live = evidence.spec.contracts.get("qualifiers", {}), evidence.live
    arguments = evidence.chain[-1].named_arguments

    def given(term: str) -> list[Argument]:
        return [arguments[name] for name in _names(declared.get(term, False))]

    is_robust = all(given("is_robust") or [False])
    modes = sum(MODE_NAMES[name] for names in given("robust_modes") for name in _names(names))
    # A dump does not say which API it is for.
    one_heap = given("images_alias_buffers") if live else []
    return Terms(
        removes_unused_loads=bool(declared.get("removes_unused_loads")),
        leaves_loads_unused=bool(declared.get("leaves_loads_unused")),
        splits_accesses=Footprint.LOWERS in evidence.spec.footprint,
        images_alias_buffers=all(one_heap) if one_heap else None,
        ignores_lowered_accesses=bool(declared.get("ignores_lowered_accesses")),
        robust_modes=modes & _BOUNDS_CHECKED if is_robust else 0,
        is_given=live is None,
        is_thorough=live is None or live.settings.is_thorough,
    )


def _findings(evidence: Evidence, oracle: Oracle, terms: Terms) -> Findings:
    pair = Pair(oracle, evidence.policy, evidence.before, evidence.after, terms)
    excused = _names(evidence.spec.contracts.get("qualifiers", {}).get("drops", False))
    if evidence.live and not evidence.live.settings.is_thorough:
        excused |= _COSTLY
    for name, judge in _JUDGES.items():
        if name not in excused:
            yield from judge(pair)


def _simplified(evidence: Evidence, terms: Terms, given: Input, reason: str) -> Input:
    """Each attempt is a whole check, so it zeroes ever smaller shares, for a few attempts."""
    shader, fuel = evidence.oracle.shader, evidence.oracle.fuel
    inputs = Inputs.of(Interface(shader, given.sizes), [given])
    shares = deque([np.flatnonzero(inputs.data.view("<u4")[0])])
    for _ in range(_ATTEMPTS):
        if not shares:
            break
        share, tried = shares.popleft(), inputs.take([0])
        tried.data.view("<u4")[0, share] = 0
        found = _findings(
            evidence, Oracle.on(shader, tried, fuel), replace(terms, is_thorough=False)
        )
        if any(isinstance(each, Breach) and each.reason == reason for each in found):
            inputs = tried
        elif len(share) > 1:
            shares += np.array_split(share, 2)
    return inputs.lane(0)


def _interpret(evidence: Evidence) -> Outcome | None:
    terms, notes = _terms(evidence), []
    for found in _findings(evidence, evidence.oracle, terms):
        if isinstance(found, Breach):
            reason, given = found
            if given and terms.is_thorough:
                given = _simplified(evidence, terms, given, reason)
            witness = Witness(given, None, evidence.policy) if given else None
            return Outcome(Verdict.CONTRACT, reason, reason, compared=True, witness=witness)
        notes.append(f"not checked: {found.subject}")
    return Outcome(Verdict.OK, notes=list(dict.fromkeys(notes))) if notes else None


class Qualifiers(Contract):
    """Each step is compared with the one before it, as an earlier pass may have added a flag."""

    optional_terms = (
        "drops",
        "removes_unused_loads",
        "leaves_loads_unused",
        "ignores_lowered_accesses",
        "images_alias_buffers",
        "is_robust",
        "robust_modes",
    )

    def judge(self, evidence: Evidence) -> Outcome | None:
        if not evidence.is_changed:
            return None
        if (live := evidence.live) is None or live.screen is None:
            return _interpret(evidence)
        is_thorough = live.settings.is_thorough
        # The VM's inputs keep every access in bounds.
        if (
            is_thorough
            and "qualifiers" in evidence.spec.contracts
            and _terms(evidence).robust_modes
        ):
            return _interpret(evidence)
        claim = Claim(evidence.earlier, evidence.step, evidence.policy)
        return live.screen.judge_qualifiers(claim, is_thorough, lambda: _interpret(evidence))


CONTRACT = Qualifiers()
