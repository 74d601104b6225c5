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
from ...model.step import FALSE_PROGRESS, NO_RETURN, UNDECLARED_METADATA
from ...model.target import NotAcceptedError
from ...model.verdict import Verdict
from ...passes.catalogue import LOWERINGS
from ...targets.mesa.postmortem import CONTRACTS
from ...targets.mesa.target import MesaTarget
from ...wire import stream
from ...wire.encode import encode
from .declarations import option_lines
from .evaluator import CannotFoldError
from .listing import listing
from .pass_calls import PassCalls
from .shader_code import define_builder
from .source_file import SourceFile
from .stored_values import StoredValues
from .text import INDENT, comment, identifier, indented, string

_HANG_SECONDS = 10
_MAX_ROUNDS = 100


def cpp_test(target: MesaTarget, shader: Shader, outcome: Outcome, name: str) -> str:
    """A file for Mesa's `src/compiler/nir/tests/`, which fails while the defect is there.

    `outcome` is the failure that `Checker` found for `shader` on `target`. Raises
    `UnsupportedError` if no test could tell the defect from its absence.
    """
    if not isinstance(target, MesaTarget):
        raise UnsupportedError(f"a C++ test needs a Mesa target, and {target.name} is not one")
    if not outcome.verdict.is_defect:
        raise UnsupportedError(f"the verdict '{outcome.verdict}' is not a defect to test for")
    if not outcome.chain:
        raise UnsupportedError("a C++ test needs the passes that made the result")
    try:
        return _Test(target, shader, outcome).text(name)
    except NotAcceptedError as refusal:
        raise UnsupportedError(f"cannot write a C++ test: {refusal}") from refusal


def _repeated(body: list[str]) -> list[str]:
    fresh = [
        "ralloc_free(b->shader);",
        '*b = nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, &options, "again");',
    ]
    return [
        *comment("One stray write may go unnoticed."),
        f"for (unsigned round = 0; round < {_MAX_ROUNDS}; round++) {{",
        *indented([*fresh, *body]),
        "}",
    ]


class _Test:
    def __init__(self, target: MesaTarget, shader: Shader, outcome: Outcome) -> None:
        self.target = target
        self.outcome = outcome
        self.subject = Subject(target, shader)
        self.file = SourceFile()
        self.passes = PassCalls(self.file, target)
        self.notes: list[str] = []
        self._is_memory_error = False

    def text(self, name: str) -> str:
        outcome, suite = self.outcome, identifier(name, "nir") + "_test"
        body = [*self._build(), "", *self._assertion()]
        if self._is_memory_error:
            body = _repeated(body)
        body = [*option_lines(self.file, self.subject.shader), *body]
        chain = ", ".join(dict.fromkeys(map(str, outcome.chain)))
        heading = [
            f"Found by nirfuzz in Mesa {self.target.manifest.version}. Verdict: {outcome.verdict}",
            f"Passes: {chain}\n{outcome.message}",
            *self.notes,
        ]
        return self.file.text(
            comment("\n\n".join(heading)),
            [
                f"class {suite} : public nir_test {{",
                "protected:",
                f"{INDENT}{suite}()",
                f"{2 * INDENT}: nir_test({string(suite)}) {{}}",
                "};",
                "",
                f"TEST_F({suite}, {outcome.verdict})",
                "{",
                *indented(body),
                "}",
            ],
        )

    def _builder(self, shader: Shader, name: str) -> str:
        # It refuses what the tree lacks, with the reason.
        encode(shader, self.target.client.dialect)
        return define_builder(self.file, self.target.client.dialect, shader, name)

    def _build(self) -> list[str]:
        shader = self.subject.shader
        lines = [f"{self._builder(shader, 'build_shader')}(b);"]
        if Trait.PLAIN_CONTINUES in Trait(self.subject.traits):
            add_continue_constructs(other := clone(shader))
            modern = [f"{self._builder(other, 'build_with_continue_constructs')}(b);"]
            if any(Trait.CONTINUE_CONSTRUCTS in call.spec.rejects for call in self.outcome.chain):
                modern += self.passes.run(LOWERINGS[Trait.CONTINUE_CONSTRUCTS].with_defaults())
            test = f"if ({self.file.helper('continue_needs_construct')}()) {{"
            lines = [test, *indented(modern), "} else {", *indented(lines), "}"]
        validation = 'nir_validate_shader(b->shader, "before the passes");'
        return [*lines, validation]

    def _run(self, chain: Sequence[PassCall]) -> list[str]:
        return [line for call in chain for line in self.passes.run(call)]

    def _assertion(self) -> list[str]:
        outcome, signature = self.outcome, self.outcome.signature
        *earlier, last = outcome.chain
        stages = (stage for stage, broken in CONTRACTS.items() if signature.startswith(broken))
        if (stage := next(stages, None)) in (stream.STAGE_CLONE, stream.STAGE_SERIALISE):
            return [*self._run(outcome.chain), *self._round_trip(stage == stream.STAGE_CLONE)]
        if stage and not self.subject.run(outcome.chain)[-1].failure:
            return [*self._run(earlier), *self._with_metadata(last)]
        if signature == FALSE_PROGRESS:
            return [*self._run(earlier), *self._progress(last)]
        if signature == UNDECLARED_METADATA:
            return [*self._run(earlier), *self._declared_metadata(last)]
        if signature == NO_RETURN:
            return [*self._run(earlier), *self._in_time(last)]
        if outcome.verdict in (Verdict.CRASH, Verdict.INVALID) or stage:
            return self._survival()
        if outcome.verdict is Verdict.HANG and outcome.witness is None:
            return self._driver_loop()
        try:
            values = StoredValues(self.file, self.target, self.subject.shader, outcome)
        except CannotFoldError as reason:
            return self._rewrite(str(reason))
        return values.assertion(self.passes)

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

    def _in_time(self, call: PassCall) -> list[str]:
        self.file.include("unistd.h")
        start, stop = (["#ifndef _WIN32", f"alarm({n});", "#endif"] for n in (_HANG_SECONDS, 0))
        return [*start, *self.passes.run(call), *stop]

    def _progress(self, call: PassCall) -> list[str]:
        return [
            f"std::string before = {listing(self.file)};",
            *self.passes.run_for_progress(call, "bool progress ="),
            "if (!progress) {",
            f'{INDENT}EXPECT_EQ({listing(self.file)}, before) << "it reported no progress";',
            "}",
        ]

    def _declared_metadata(self, call: PassCall) -> list[str]:
        return [
            "nir_metadata_set_validation_flag(b->shader);",
            *self.passes.run_for_progress(call, "bool progress ="),
            "if (progress)",
            f"{INDENT}nir_metadata_check_validation_flag(b->shader);",
        ]

    def _with_metadata(self, call: PassCall) -> list[str]:
        return [
            *comment("The validator recomputes the analyses that the pass says it kept."),
            f"{self.file.helper('require_metadata')}(b->shader);",
            *self.passes.run(call),
        ]

    def _round_trip(self, is_clone: bool) -> list[str]:
        lines = ["nir_shader *copy = nir_shader_clone(NULL, b->shader);"]
        if not is_clone:
            self.file.include("nir_serialize.h")
            lines = [
                "blob data;",
                "blob_reader reader;",
                "blob_init(&data);",
                "nir_serialize(&data, b->shader, false);",
                "blob_reader_init(&reader, data.data, data.size);",
                "nir_shader *copy = nir_deserialize(NULL, &options, &reader);",
                "blob_finish(&data);",
            ]
        return [
            *lines,
            'nir_validate_shader(copy, "in the copy");',
            f"EXPECT_EQ({listing(self.file, 'copy')}, {listing(self.file)});",
            "ralloc_free(copy);",
        ]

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
        return [
            *self._run(lead),
            "bool progress = true;",
            f"for (unsigned round = 0; progress && round < {_MAX_ROUNDS}; round++) {{",
            *indented(["progress = false;", *body]),
            "}",
            'EXPECT_FALSE(progress) << "the passes never settle";',
        ]

    def _rewrite(self, reason: str) -> list[str]:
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
        skip = []
        if Trait.PLAIN_CONTINUES in traits_of(wrong):
            skip = [
                f"if ({self.file.helper('continue_needs_construct')}())",
                f'{INDENT}GTEST_SKIP() << "this release cannot hold the faulty result";',
            ]
        return [
            *self._run(self.outcome.chain),
            "",
            *skip,
            "nir_builder faulty =",
            f'{INDENT}nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, &options, "faulty");',
            f"{self._builder(wrong, 'build_faulty_result')}(&faulty);",
            f"EXPECT_FALSE({listing(self.file)} == {listing(self.file, 'faulty.shader')})",
            f"{INDENT}<< {string(self.outcome.message)};",
            "ralloc_free(faulty.shader);",
        ]
