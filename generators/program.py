"""Whole shaders: valid, terminating, and defined on every input, by construction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

from ..ir.builder import Builder
from ..ir.flags import FloatControl, Mode
from ..ir.nodes import Function, Instr, Shader
from ..ir.stages import Stage
from ..ir.traits import Trait
from ..ir.types import Type
from .choices import Choices
from .disguises import disguise
from .gotos import flatten_to_gotos
from .options import draw_options
from .places import Declarations, Place, Places, Root
from .profiles import Limits, profile_named
from .scope import Program, Scope
from .stages.body import StageBody
from .stages.header import StagePlan, draw_io_options, plan_stages
from .stages.results import Results
from .statements.bindings import Bindings
from .statements.control_flow import MAX_DEPTH, ControlFlow
from .statements.conversions import conversion
from .statements.deref_access import DerefAccess
from .statements.duplicates import Duplicates, texture
from .statements.expressions import Expressions
from .statements.formulas import Formulas
from .statements.gathers import gather
from .statements.idioms import Idioms
from .statements.images import Images
from .statements.offset_access import OffsetAccess
from .statements.partial_reads import PartialReads
from .statements.ranges import Ranges
from .statements.requested import Requested
from .statements.subgroups import Subgroups
from .statements.tallies import Tallies
from .statements.workgroup import Workgroup

DEFAULT_SIZE: Final = 100

_MAX_LOOP_DEPTH = 3
_KIND_OF = {
    Trait.CALLS: "call",
    Trait.REGISTERS: "register",
    Trait.CONTINUE_CONSTRUCTS: "loop",
    Trait.WHOLE_COPIES: "copy",
    Trait.INITIALIZERS: "load",
}
_ALWAYS_KEPT = 3
_SHARE_OF_KINDS = 0.7
_SHARE_FOR_STATEMENTS = 0.78
"""The rest of a shader's size goes to the last statement's overrun, and to storing results."""
_SHARE_IN_A_STAGE = 0.65
"""Its outputs take more."""
_ALL_FLOAT_SIZES = 0b111
_FLOAT_CONTROLS = {
    0: 10,
    FloatControl.KEEP_DENORMALS * _ALL_FLOAT_SIZES: 4,
    FloatControl.FLUSH_DENORMALS * _ALL_FLOAT_SIZES: 1,
    FloatControl.ROUND_TO_ZERO * _ALL_FLOAT_SIZES: 1,
}


def generate(
    choices: Choices,
    profile: str = "default",
    size: int = DEFAULT_SIZE,
    limits: Limits | None = None,
    may_stop_early: bool = False,
    stages: Sequence[Stage] = (Stage.COMPUTE,),
) -> Shader:
    """A shader of about `size` instructions, or linked ones. Equal choices give equal shaders.

    With `may_stop_early`, a choice comes before each statement, so that a shrinker can end there.
    """
    skew = profile_named(profile)
    skew = skew.for_spirv() if limits and limits.is_for_spirv else skew
    if Stage.COMPUTE not in stages:
        return _graphics(Program(choices, skew, limits or Limits(), may_stop_early), stages, size)
    if skew.subgroup_share and choices.chance(skew.subgroup_share):
        skew = skew.with_subgroups()
    program = Program(choices, skew, limits or Limits(), may_stop_early)
    if program.profile.statements["exchange"]:
        # Every invocation must reach each barrier.
        program.limits = replace(
            program.limits, avoid=program.limits.avoid | Trait.RETURNS | Trait.HALTS
        )
    shader = program.shader
    shader.float_controls = choices.weighted(_FLOAT_CONTROLS)
    shader.options = draw_options(choices, program.limits)
    shader.functions.append(main := Function("main", is_entrypoint=True))
    _FunctionGenerator(program, Declarations(program), main).fill(int(size * _SHARE_FOR_STATEMENTS))
    if program.allows(Trait.CALLS) and choices.chance(0.3):
        # One that nothing calls, and that gives passes nothing to do.
        shader.functions.append(Builder(Function(program.name("idle"))).function)
    disguise(program, shader)
    if program.wants(Trait.GOTOS):
        flatten_to_gotos(main)
    return shader


def _graphics(program: Program, stages: Sequence[Stage], size: int) -> Shader:
    """One `program` serves each stage in turn, so that they share no name and no binding."""
    choices, skew, limits = program.choices, program.profile, program.limits
    float_controls = choices.weighted(_FLOAT_CONTROLS)
    options = draw_options(choices, limits) | draw_io_options(choices, limits)
    shaders: list[Shader] = []
    for plan in plan_stages(choices, stages, limits):
        # All outputs must be written, and every invocation must reach each barrier.
        must_end = plan.is_linked or plan.stage == Stage.TESS_CTRL
        early_ends = Trait.RETURNS | Trait.HALTS if must_end else Trait.NONE
        program.limits = replace(limits, avoid=limits.avoid | early_ends | Trait.CALLS)
        program.profile = skew.for_graphics(plan.is_alone)
        shader = program.shader = Shader(
            stage=plan.stage,
            info=plan.info,
            float_controls=float_controls,
            options=options,
            num_ssbos=program.shader.num_ssbos,
            num_ubos=program.shader.num_ubos,
            constant_data=program.shader.constant_data,
            functions=[Function("main", is_entrypoint=True)],
        )
        generator = _FunctionGenerator(program, Declarations(program), shader.functions[0], plan)
        generator.fill(int(size * _SHARE_IN_A_STAGE / len(stages)))
        disguise(program, shader)
        if shaders:
            shaders[-1].consumer = shader
        shaders.append(shader)
    shaders[0].constant_data = shaders[-1].constant_data
    return shaders[0]


@dataclass
class _Helper:
    """A function whose last parameter points to a variable of the caller."""

    function: Function
    pointee: Type


class _FunctionGenerator:
    def __init__(
        self,
        program: Program,
        declarations: Declarations,
        function: Function,
        plan: StagePlan | None = None,
    ) -> None:
        self.program = program
        self.choices = program.choices
        self.declarations = declarations
        self.scope = scope = Scope(program, function)
        self.places = Places(scope, declarations)
        self.derefs = derefs = DerefAccess(scope, self.places)
        expressions = Expressions(scope)
        offsets = OffsetAccess(scope, expressions, declarations)
        self.subgroups = Subgroups(scope, expressions)
        self.control = ControlFlow(scope, expressions, self.subgroups, self.statements)
        ranges = Ranges(scope, expressions)
        idioms = Idioms(scope, expressions, ranges)
        images = Images(scope, declarations)
        self.tallies = Tallies(scope, images)
        weights = program.profile.statements
        # What a profile is about always stays.
        heaviest = sorted(weights, key=weights.__getitem__)[-_ALWAYS_KEPT:]
        kept = {kind: weights[kind] for kind in ("alu", *heaviest)}
        self.weights = kept | self.choices.some_of(weights, _SHARE_OF_KINDS)
        wanted = (
            kind for trait, kind in _KIND_OF.items() if program.wants(trait) and weights[kind]
        )
        self.weights |= dict.fromkeys(wanted, sum(weights.values()) // 6)
        self.weights |= dict.fromkeys(program.limits.favoured, sum(weights.values()) // 2)
        if program.limits.requested:
            share = program.limits.requested_weight
            self.weights["requested"] = max(1, round(share * sum(self.weights.values())))
        self.helper: _Helper | None = None
        self.workgroup: Workgroup | None = None
        self.size = 0
        self._loop_depth = _MAX_LOOP_DEPTH - (not self.choices.chance(0.1))
        self.kinds: dict[str, Callable[[], object]] = {
            "alu": expressions.alu,
            "requested": lambda: Requested(scope, expressions).add(self.kinds),
            "near_duplicate": Duplicates(scope).near_duplicate,
            "texture": partial(texture, scope),
            "exchange": self.exchange,
            "conversion": partial(conversion, scope),
            "vector": expressions.vector,
            "undef": expressions.undef,
            "load": derefs.load,
            "store": derefs.store,
            "atomic": derefs.atomic,
            "copy": derefs.copy,
            "memcpy": derefs.memcpy,
            "copy_by_element": derefs.copy_by_element,
            "gather": partial(gather, scope, self.places),
            "load_offset": offsets.load,
            "store_offset": offsets.store,
            "atomic_offset": offsets.atomic,
            "image": images.access,
            "register": offsets.register,
            "barrier": offsets.barrier,
            "if": self.control.if_,
            "loop": self.control.loop,
            "call": self.call,
            "integer_range": ranges.integer,
            "float_range": ranges.float_,
            "formula": Formulas(scope, expressions).add,
            "partial_read": PartialReads(scope).add,
            "system_value": lambda: scope.add(ranges.system_value()),
            "idiom": partial(idioms.any, self.control.branch_on),
            "chain": idioms.chain,
            "rule": idioms.rule,
            "table": derefs.table,
            "ordered_atomics": derefs.ordered_atomics,
            "size": offsets.size,
            "subgroup": self.subgroup,
            "count": self.count,
            "stray": derefs.stray,
            "binding": Bindings(scope, images).access,
            "distant_test": partial(idioms.distant_test, self.control.branch_on),
        }
        self.stage = plan and StageBody(scope, plan, expressions, self.control, derefs)
        if self.stage:
            self.kinds |= self.stage.kinds

    def fill(self, size: int) -> None:
        self.size = size
        if self.program.profile.statements["exchange"]:
            self.workgroup = Workgroup(self.scope)
        results = self.stage and Results(self.scope, self.stage.plan, self.stage.system_values)
        if self.stage:
            self.stage.start()
        self.scope.unused.append(self.scope.fresh(32, self.choices.pick((1, 2, 4))))
        self.statements(size)
        self.scope.publish_unused()
        if self.workgroup:
            self.workgroup.fit_outputs()
        if self.stage and results:
            self.stage.finish()
            results.fit()
        # These refer back to it, and would leave the whole shader to the cycle collector.
        del self.kinds, self.control, self.stage

    def statements(self, count: int) -> None:
        builder, control = self.scope.builder, self.control
        end, first_root = min(builder.count + count, self.size), len(self.places.roots)
        # Some statements find nothing to work on and add nothing, so the attempts are bounded.
        for _ in range(2 * count):
            if builder.count >= end or (
                self.program.may_stop_early and not self.choices.choose(32)
            ):
                break
            self.choices.section()
            kind = self.choices.weighted(self.weights)
            too_deep = control.depth >= MAX_DEPTH or (
                kind == "loop" and len(control.loops) >= self._loop_depth
            )
            self.kinds["alu" if too_deep and kind in ("if", "loop") else kind]()
        self.derefs.read_back(first_root)

    def exchange(self) -> None:
        if self.workgroup and self.control.depth == 0:
            self.workgroup.exchange()

    def subgroup(self) -> None:
        if self.control.may_diverge:
            self.subgroups.operation(all_are_active=self.control.depth == 0)

    def count(self) -> None:
        if self.workgroup and not self.control.loops:
            self.tallies.any(self.workgroup.index)

    def call(self) -> None:
        builder = self.scope.builder
        if not self.program.allows(Trait.CALLS) or not builder.function.is_entrypoint:
            return
        helper = self.helper = self.helper or self._add_helper()
        root = self.places.add_variable(Mode.FUNCTION_TEMP, helper.pointee)
        arguments: list[Instr] = [
            self.scope.value(*shape, safe=True) for shape in helper.function.params[:-1]
        ]
        builder.call(helper.function, *arguments, self.places.deref(Place(root, (), root.type)))

    def _add_helper(self) -> _Helper:
        pointee = self.declarations.explicit_type()
        params = [(32, self.choices.between(1, 2)) for _ in range(self.choices.choose(3))]
        function = Function(self.program.name("helper"), [*params, (32, 1)])
        self.program.shader.functions.append(function)
        callee = _FunctionGenerator(self.program, self.declarations, function)
        *values, pointer = (
            callee.scope.builder.intrinsic("load_param", bits=bits, width=width, param_idx=number)
            for number, (bits, width) in enumerate(function.params)
        )
        for value in values:
            callee.scope.add(value)
        callee.places.roots.append(Root(pointer, Mode.FUNCTION_TEMP, pointee))
        callee.fill(self.size // 5)
        self.scope.builder.count += callee.scope.builder.count
        return _Helper(function, pointee)
