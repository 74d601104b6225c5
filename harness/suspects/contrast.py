"""Sets the lines that a failing case runs against those that passing cases run."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice

from ...ir.errors import NirfuzzError
from ...ir.nodes import Shader
from ...ir.validator import validate
from ..check.checker import Checker
from ..check.failing import Failing
from ..check.vm.screen import Screening
from ..model.pass_spec import PassCall
from ..model.step import QUICK, THOROUGH, ChainRequest
from ..model.suspects import LineTracer, SourceLine, Suspects
from ..model.target import NotAcceptedError, Target
from ..model.verdict import Verdict
from ..passes.catalogue import RULE_SCRIPT, is_made_of_rules
from ..passes.composites import RUNS
from ..reduction.reducer import neighbours
from .rules import matching_rules

Passing = tuple[Shader, Sequence[PassCall]]

_MOST_NEIGHBOURS = 80
_MOST_LINES, _MOST_RULES = 12, 3
_SAYS_NOTHING = re.compile(r"\W*(else|break|continue|default)?\W*|assert\(.*")
_Runs = list[frozenset[SourceLine]]


def suspects_of(target: Target, failing: Failing, ordinary: Iterable[Passing]) -> Suspects:
    """`ordinary` are passing cases of the same pass, which need have nothing in common with it."""
    name = failing.outcome.pass_name
    if is_made_of_rules(name):
        return _of_rules(target, failing)
    try:
        tracer = target.trace_lines([name, *RUNS.get(name, ())])
    except NirfuzzError as error:
        return Suspects(basis=str(error).splitlines()[0])
    with closing(tracer):
        own = tracer.lines_run(failing.shader, ChainRequest(failing.outcome.chain, QUICK))
        near, far = _runs(tracer, _passing_neighbours(target, failing)), _runs(tracer, ordinary)
    return contrast(own, near, far)


def _of_rules(target: Target, failing: Failing) -> Suspects:
    name, book = failing.outcome.pass_name, target.built_rules()
    rules = [rule for rule in book.rules if rule.pass_name == name]
    found = matching_rules(rules, book.option_flags, failing.outcome.before or failing.shader)
    lines = [SourceLine(RULE_SCRIPT, r.line, name, str(r)) for r in islice(found, _MOST_RULES)]
    return Suspects(lines, "these rules match its source" if lines else "no rule is seen to match")


def _runs(tracer: LineTracer, cases: Iterable[Passing]) -> _Runs:
    return [tracer.lines_run(shader, ChainRequest(tuple(chain), QUICK)) for shader, chain in cases]


def _passing_neighbours(target: Target, failing: Failing) -> Iterator[Passing]:
    chain = failing.outcome.chain
    settings = QUICK if failing.outcome.verdict is Verdict.MISCOMPILE else THOROUGH
    for shader in islice(neighbours(failing.shader), _MOST_NEIGHBOURS):
        with suppress(NirfuzzError, NotAcceptedError):
            validate(shader)
            *_, last = Checker(target, failing.oracle(shader), Screening()).check(chain, settings)
            if last.verdict is Verdict.OK:
                yield shader, chain


def contrast(own: frozenset[SourceLine], near: _Runs, far: _Runs) -> Suspects:
    """The lines of `own` that passing cases run least, where both kinds of those weigh alike."""
    counts = [(Counter(line for run in runs for line in run), len(runs)) for runs in (near, far)]
    shares = {line: sum(count[line] / total for count, total in counts if total) for line in own}
    telling = [line for line in own if not _SAYS_NOTHING.fullmatch(line.text)]
    rare = [line for line in telling if shares[line] < max(shares.values())]
    if not (rare and (passing := len(near) + len(far))):
        return Suspects(basis="no line sets it apart from passing cases")
    lines = sorted(rare, key=lambda line: (shares[line], line))[:_MOST_LINES]
    only_own = sorted(line for line in telling if not shares[line])
    how_often = "none" if only_own else "fewest"
    basis = f"it runs these lines, which {how_often} of {passing} passing cases run"
    places = [line.place for line in only_own]
    return Suspects(only_own[:_MOST_LINES] or sorted(lines), basis, places)
