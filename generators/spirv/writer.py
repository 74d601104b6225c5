"""Writes one stage as SPIR-V assembly: its control flow, and what only a stage does."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from ...ir.flags import AluFlag, Mode
from ...ir.nodes import (
    Alu,
    Block,
    Const,
    Deref,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Node,
    Phi,
    Shader,
    Tex,
    Undef,
    as_deref,
)
from ...ir.stage_intrinsics import DERIVATIVES
from ...ir.stages import Stage
from ...ir.types import Array, Vector, without_arrays
from .arithmetic import write_alu
from .assembly import Assembly, NotExpressibleError, kind_of
from .memory import Memory
from .textures import Textures
from .values import Values
from .variables import BUILT_INS, Variables

MODELS: Final = {Stage.COMPUTE: "GLCompute", Stage.VERTEX: "Vertex", Stage.FRAGMENT: "Fragment"}
_IF_HINTS = {"flatten": "Flatten", "don't flatten": "DontFlatten"}
_LOOP_HINTS = {"unroll": "Unroll", "don't unroll": "DontUnroll"}
_INTERPOLATIONS = ("interp_deref_at_centroid", "interp_deref_at_sample", "interp_deref_at_offset")
_BY_ADDRESS = Mode.GLOBAL | Mode.IMAGE


def write_spirv(shader: Shader) -> str:
    """Of this stage alone. Raises `NotExpressibleError`."""
    if shader.stage not in MODELS:
        raise NotExpressibleError(f"a {shader.stage.lower()} shader")
    main = shader.entrypoint
    if not main or not main.structured or main.params:
        raise NotExpressibleError("a shader without one structured entry point")
    writer = _Writer(shader)
    # A driver lays out an interface by all that is declared.
    for var in (var for var in shader.variables if var.mode & (Mode.SHADER_IN | Mode.SHADER_OUT)):
        writer.variables.pointer_to(var)
    writer.write_list(main.body)
    writer.end_block("Return")
    _add_modes(writer.assembly, shader)
    return writer.assembly.text(MODELS[Stage(shader.stage)])


def _add_modes(assembly: Assembly, shader: Shader) -> None:
    if shader.stage == Stage.COMPUTE:
        assembly.modes.add("LocalSize {} {} {}".format(*shader.workgroup_size))
    elif shader.stage == Stage.FRAGMENT:
        assembly.modes.add("OriginUpperLeft")
    if shader.float_controls:
        raise NotExpressibleError("float controls")
    # SPIR-V before float controls 2 has these flags only for a whole shader.
    alus = (
        i for i in shader.own_instructions() if isinstance(i, Alu) and i.flags & AluFlag.PRESERVE
    )
    for bits in {value.bits for alu in alus for value in (alu, *alu.srcs)} & {16, 32, 64}:
        if bits == 32 or f"Float{bits}" in assembly.capabilities:
            assembly.capabilities.add("SignedZeroInfNanPreserve")
            assembly.modes.add(f"SignedZeroInfNanPreserve {bits}")


class _Writer:
    def __init__(self, shader: Shader) -> None:
        self.assembly = assembly = Assembly()
        self.variables = Variables(assembly, shader)
        self._shader, self._values = shader, Values(assembly)
        self._memory, self._textures = Memory(self._values, self.variables), Textures(self._values)
        self._is_open = True
        self._exits: dict[str, str] | None = {}
        """Where a break and a continue lead. Nothing leads out of a continue construct."""
        # Each phi is a variable, which is what `spirv_to_nir` would make of it.
        self._phis: dict[Phi, str] = {}
        self._edges = defaultdict[Block, list[tuple[Phi, Instr]]](list)
        for phi in (instr for instr in shader.own_instructions() if isinstance(instr, Phi)):
            self._phis[phi] = assembly.variable("Function", self._values.type_of(phi))
            for pred, src in zip(phi.preds, phi.srcs, strict=True):
                self._edges[pred].append((phi, src))

    def end_block(self, op: str, *operands: str) -> None:
        if self._is_open:
            self.assembly.do(op, *operands)
        self._is_open = False

    def _begin_block(self, label: str) -> None:
        """The open block leads to it."""
        self.end_block("Branch", label)
        self.assembly.label(label)
        self._is_open = True

    def write_list(self, body: list[Node]) -> None:
        for node in body:
            if not self._is_open:
                raise NotExpressibleError("code after a jump")
            if isinstance(node, Block):
                self._block(node)
            elif isinstance(node, If):
                self._if(node)
            else:
                self._loop(node)

    def _if(self, node: If) -> None:
        then, otherwise, merge = (self.assembly.name() for _ in range(3))
        condition = self._values.get(node.condition)
        self.assembly.do("SelectionMerge", merge, _IF_HINTS.get(node.hint, "None"))
        self.end_block("BranchConditional", condition, then, otherwise)
        for label, body in ((then, node.then_body), (otherwise, node.else_body)):
            self._begin_block(label)
            self.write_list(body)
            self.end_block("Branch", merge)
        self._begin_block(merge)

    def _loop(self, node: Loop) -> None:
        header, first, again, merge = (self.assembly.name() for _ in range(4))
        outer, self._exits = self._exits, {"break": merge, "continue": again}
        self._begin_block(header)
        self.assembly.do("LoopMerge", merge, again, _LOOP_HINTS.get(node.hint, "None"))
        self._begin_block(first)
        self.write_list(node.body)
        self._begin_block(again)
        self._exits = None
        self.write_list(node.continue_body)
        self.end_block("Branch", header)
        self._exits = outer
        self._begin_block(merge)

    def _block(self, block: Block) -> None:
        for instr in block.instrs:
            self._instr(instr)
        for phi, src in self._edges[block]:
            self.assembly.do("Store", self._phis[phi], self._values.get(src))
        if jump := block.jump:
            self._jump(jump.kind)

    def _jump(self, kind: str) -> None:
        if self._exits is None:
            raise NotExpressibleError("a jump out of a continue construct")
        if kind in self._exits:
            self.end_block("Branch", self._exits[kind])
        else:
            self.end_block("Return")

    def _instr(self, instr: Instr) -> None:
        values = self._values
        if isinstance(instr, Alu):
            write_alu(values, instr)
        elif isinstance(instr, Phi):
            values.define(
                instr, self.assembly.compute("Load", values.type_of(instr), self._phis[instr])
            )
        elif isinstance(instr, Intrinsic):
            self._intrinsic(instr)
        elif isinstance(instr, Tex):
            self._textures.write(instr)
        elif not isinstance(instr, Const | Undef | Deref | Jump):
            raise NotExpressibleError("a call")

    def _intrinsic(self, instr: Intrinsic) -> None:
        op, memory = instr.op, self._memory
        by_action = {"load": memory.load, "store": memory.store, "copy": memory.copy}
        by_action |= {"atomic": memory.atomic, "size": memory.size, "barrier": memory.barrier}
        if op.action in by_action and not op.mode & _BY_ADDRESS:
            by_action[op.action](instr)
        elif op.name in BUILT_INS:
            self._built_in(instr)
        elif op.name == "load_workgroup_size":
            self._values.define(instr, self.assembly.constant(32, self._shader.workgroup_size))
        elif self._shader.stage == Stage.FRAGMENT:
            self._of_a_fragment(instr)
        else:
            raise NotExpressibleError(op.name)

    def _built_in(self, load: Intrinsic) -> None:
        assembly, (_, type_) = self.assembly, BUILT_INS[load.op.name]
        leaf = without_arrays(type_)
        if not isinstance(leaf, Vector) or (leaf.bits, leaf.width) != (load.bits, load.width):
            raise NotExpressibleError(f"such a {load.op.name}")
        value = assembly.compute(
            "Load", assembly.type_of(type_), self.variables.built_in(load.op.name).name
        )
        if isinstance(type_, Array):
            value = assembly.compute("CompositeExtract", assembly.type_of(leaf), value, 0)
        self._values.define(load, value, kind_of(leaf))

    def _of_a_fragment(self, instr: Intrinsic) -> None:
        assembly, values, name = self.assembly, self._values, instr.op.name
        if name in DERIVATIVES:
            # Ours is coarse unless it says otherwise.
            op = f"DPd{name[2]}{'Fine' if name.endswith('fine') else 'Coarse'}"
            assembly.capabilities.add("DerivativeControl")
            operand = values.get(instr.srcs[0], "f")
            values.define(instr, assembly.compute(op, values.type_of(instr, "f"), operand), "f")
        elif name in _INTERPOLATIONS:
            assembly.capabilities.add("InterpolationFunction")
            pointer = self._memory.pointer_of(as_deref(instr.srcs[0])).name
            places = (values.get(src, "f" if src.width > 1 else "u") for src in instr.srcs[1:])
            op = f"InterpolateAt{name.rpartition('_')[2].title()}"
            values.define(
                instr, assembly.extended(op, values.type_of(instr, "f"), pointer, *places), "f"
            )
        elif name == "is_helper_invocation":
            assembly.capabilities.add("DemoteToHelperInvocation")
            values.define(instr, assembly.compute("IsHelperInvocationEXT", values.type_of(instr)))
        elif instr.op.action == "discard":
            self._discard(instr)
        else:
            raise NotExpressibleError(name)

    def _discard(self, discard: Intrinsic) -> None:
        assembly = self.assembly
        with self._when(
            self._values.get(discard.srcs[0]) if discard.srcs else assembly.constant(1, [1])
        ):
            if discard.op.name.startswith("demote"):
                assembly.capabilities.add("DemoteToHelperInvocation")
                assembly.do("DemoteToHelperInvocation")
            elif self._exits is None:
                raise NotExpressibleError("a jump out of a continue construct")
            else:
                assembly.extensions.add("SPV_KHR_terminate_invocation")
                self.end_block("TerminateInvocation")

    @contextmanager
    def _when(self, condition: str) -> Iterator[None]:
        then, merge = self.assembly.name(), self.assembly.name()
        self.assembly.do("SelectionMerge", merge, "None")
        self.end_block("BranchConditional", condition, then, merge)
        self._begin_block(then)
        yield
        self._begin_block(merge)
