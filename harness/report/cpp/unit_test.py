"""Puts a test together: the shader, the chain, and the assertion that its verdict calls for."""

from collections.abc import Sequence

from ....ir.clone import clone
from ....ir.errors import UnsupportedError
from ....ir.loop_forms import add_continue_constructs
from ....ir.nodes import Shader
from ....ir.text.printer import print_shader
from ....ir.traits import Trait, traits_of
from ...check.contracts.settling import ENDLESS_PROGRESS, ROUNDS, rounds_with
from ...check.subject import Subject
from ...model.outcome import Outcome
from ...model.pass_spec import PassCall
from ...model.step import (
    FALSE_PROGRESS,
    LOST_IN_CLONING,
    LOST_IN_SERIALISING,
    NEEDS_NO_METADATA,
    NO_RETURN,
    STALE_METADATA,
    UNDECLARED_METADATA,
)
from ...model.target import NotAcceptedError, Target
from ...model.verdict import Verdict
from ...passes.catalogue import LOWERINGS
from ...wire.dialect import dialect_of
from ...wire.encode import encode
from .declarations import option_lines
from .foldable import CannotFoldError
from .pass_calls import PassCalls
from .shader_code import define_builder
from .source_file import SourceFile
from .stored_values import StoredValues
from .text import comment, identifier

_HANG_SECONDS = 10
_MAX_ROUNDS = 100
EXTRA_FILES_NOTE = "Add to the sources of nir_tests:"
_PROGRESS_ASSERTIONS = {FALSE_PROGRESS: "progress", UNDECLARED_METADATA: "declared_metadata"}


def cpp_test(target: Target, shader: Shader, outcome: Outcome, name: str) -> str:
    """A file for Mesa's `src/compiler/nir/tests/`, which fails while the defect is there.

    `outcome` is the failure that `Checker` found for `shader` on `target`. Raises
    `UnsupportedError` if no test could tell the defect from its absence.
    """
    if target.origin is None:
        raise UnsupportedError(f"a C++ test needs a Mesa target, and {target.name} is not one")
    if not outcome.verdict.is_defect:
        raise UnsupportedError(f"the verdict '{outcome.verdict}' is not a defect to test for")
    if not outcome.chain:
        raise UnsupportedError("a C++ test needs the passes that made the result")
    try:
        return _Test(target, shader, outcome).text(name)
    except NotAcceptedError as refusal:
        raise UnsupportedError(f"cannot write a C++ test: {refusal}") from refusal


class _Test:
    """The test of one finding. Each kind of assertion has a file in `templates/assertions/`."""

    def __init__(self, target: Target, shader: Shader, outcome: Outcome) -> None:
        dialect = dialect_of(target)
        assert dialect and target.origin
        self.target, self.dialect, self.version = target, dialect, target.origin.version
        self.outcome = outcome
        self.subject = Subject(target, shader)
        self.file = SourceFile(target.origin.mends)
        self.passes = PassCalls(self.file, target, self.subject.stages)
        self.notes: list[str] = []
        self._is_memory_error = False

    def text(self, name: str) -> str:
        outcome, suite = self.outcome, identifier(name, "nir") + "_test"
        body = [*self._build(), "", *self._assertion()]
        test = self.file.render(
            "test",
            suite=suite,
            verdict=outcome.verdict,
            options=option_lines(self.file, self.subject.shader),
            rounds=_MAX_ROUNDS if self._is_memory_error else 0,
            body=body,
        )
        chain = ", ".join(dict.fromkeys(map(str, outcome.chain)))
        heading = [
            f"Found by nirfuzz in Mesa {self.version}. Verdict: {outcome.verdict}",
            f"Passes: {chain}\n{outcome.message}",
            *self.notes,
        ]
        if files := self.passes.extra_files:
            heading.append(f"{EXTRA_FILES_NOTE} {', '.join(sorted(files))}")
        return self.file.text(comment("\n\n".join(heading)), test)

    def _builder(self, shader: Shader, name: str) -> str:
        # It refuses what the tree lacks, with the reason.
        encode(shader, self.dialect)
        return define_builder(self.file, self.dialect, shader, name)

    def _build(self) -> list[str]:
        shader = self.subject.shader
        builder, modern = self._builder(shader, "build_shader"), []
        if Trait.PLAIN_CONTINUES in Trait(self.subject.traits):
            add_continue_constructs(other := clone(shader))
            modern = [f"{self._builder(other, 'build_with_continue_constructs')}(b);"]
            if any(Trait.CONTINUE_CONSTRUCTS in call.spec.rejects for call in self.outcome.chain):
                modern += self.passes.run(LOWERINGS[Trait.CONTINUE_CONSTRUCTS].with_defaults())
        return self.file.render("source_shader", builder=builder, modern=modern)

    def _run(self, chain: Sequence[PassCall]) -> list[str]:
        return [line for call in chain for line in self.passes.run(call)]

    def _assert(self, template: str, lead: Sequence[PassCall], **fields: object) -> list[str]:
        """Run the passes of `lead`, and then make the assertion."""
        return [*self._run(lead), *self.file.render(f"assertions/{template}", **fields)]

    def _assertion(self) -> list[str]:
        outcome, signature = self.outcome, self.outcome.signature
        *earlier, last = outcome.chain
        is_of_metadata = signature.startswith((NEEDS_NO_METADATA, STALE_METADATA))
        if signature.startswith((LOST_IN_CLONING, LOST_IN_SERIALISING)):
            is_clone = signature.startswith(LOST_IN_CLONING)
            if not is_clone:
                self.file.include("nir_serialize.h")
            return self._assert("round_trip", outcome.chain, is_clone=is_clone)
        if is_of_metadata and not self.subject.run(outcome.chain)[-1].failure:
            return self._assert("kept_metadata", earlier, run=self.passes.run(last))
        if signature in _PROGRESS_ASSERTIONS:
            run = self.passes.run_for_progress(last, "bool progress =")
            return self._assert(_PROGRESS_ASSERTIONS[signature], earlier, run=run)
        if signature == NO_RETURN:
            self.file.include("unistd.h")
            run = self.passes.run(last)
            return self._assert("in_time", earlier, run=run, seconds=_HANG_SECONDS)
        if outcome.facts:
            if self.subject.stages[1:]:
                raise UnsupportedError("cannot write a fact of two stages in C++")
            run = self.passes.run(last)
            return self._assert("false_fact", earlier, run=run, fact=outcome.facts.numbers[0])
        if outcome.verdict in (Verdict.CRASH, Verdict.INVALID) or is_of_metadata:
            return self._survival()
        if outcome.verdict is Verdict.HANG and outcome.witness is None:
            return self._driver_loop()
        try:
            values = StoredValues(self.target, self.subject.shader, outcome)
        except CannotFoldError as reason:
            return self._faulty_result(str(reason))
        return values.assertion(self.file, self.passes)

    def _survival(self) -> list[str]:
        message = self.outcome.message
        has_reason = "Assertion" in message or "validation failed" in message
        again = self.subject.run(self.outcome.chain)[-1].failure
        if has_reason and again and again.signature == self.outcome.signature:
            self.notes.append("The test aborts, in a build with assertions (b_ndebug=false).")
        else:
            self._is_memory_error = True
            self.notes.append(
                "The test dies. A memory error may need b_sanitize=address,undefined to show."
            )
        return self._run(self.outcome.chain)

    def _driver_loop(self) -> list[str]:
        chain = self.outcome.chain
        if self.outcome.signature == ENDLESS_PROGRESS:
            loop = next(rounds_with(chain[-1], self.subject.target)) * ROUNDS
            chain = self.subject.plan([*chain[:-1], *loop, chain[-1]])
        repeats = [n for n, call in enumerate(chain[:-1]) if call == chain[-1]]
        # A pass may come twice in one round, so the nearest repeat need not span a whole one.
        for start in reversed(repeats):
            lead, round_ = chain[: start + 1], chain[start + 1 :]
            steps = self.subject.run([*lead, *round_ * 8])
            if not steps[-1].failure and any(step.progress for step in steps[-len(round_) :]):
                break
        else:
            raise UnsupportedError("no round of the chain keeps reporting progress")
        body = [
            line for call in round_ for line in self.passes.run_for_progress(call, "progress |=")
        ]
        return self._assert("settling", lead, run=body, rounds=_MAX_ROUNDS)

    def _faulty_result(self, reason: str) -> list[str]:
        """A fix may do anything but give this very shader, so no looser test would be sound."""
        wrong = self.outcome.after or self.outcome.before
        if wrong is None:
            raise UnsupportedError(f"{reason}, and the outcome does not hold the faulty result")
        if self.outcome.after and print_shader(wrong) == print_shader(self.subject.shader):
            raise UnsupportedError(f"{reason}, and the result reads the same as the source")
        self.notes.append(
            f"The test cannot fold the result, as {reason}. So it fails if the passes give the "
            "shader of build_faulty_result, and it cannot see another wrong result."
        )
        return self.file.render(
            "assertions/faulty_result",
            run=self._run(self.outcome.chain),
            builder=self._builder(wrong, "build_faulty_result"),
            has_plain_continues=Trait.PLAIN_CONTINUES in traits_of(wrong),
            is_linked=bool(wrong.consumer),
            message=self.outcome.message,
        )
