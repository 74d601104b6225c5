"""Checks that a shader is valid NIR: declarations, control flow and SSA.

Both loop forms pass: a `continue` in a plain loop, and continue constructs.
"""

from .cfg import Cfg
from .errors import ValidationError
from .flags import Mode
from .instr_rules import instruction_fault
from .nodes import (
    Block,
    Call,
    ConditionUse,
    Deref,
    Function,
    If,
    Instr,
    Intrinsic,
    Jump,
    Loop,
    Node,
    Phi,
    Shader,
    Variable,
    walk,
)
from .ownership import reachable
from .stages import facts_of
from .types import Image, leaves, without_arrays


def validate(shader: Shader) -> None:
    """Raise `ValidationError` for the first broken rule."""
    for part in reachable(shader):
        if part.released:
            what = "an if's condition" if isinstance(part, ConditionUse) else type(part).__name__
            raise ValidationError(f"{what} is still in use, but a sweep has released it", part)
    for var in shader.variables:
        _check_variable(var, is_local=False)
    for function in shader.functions:
        if function.body:
            _FunctionValidator(shader, function).run()
    if consumer := shader.consumer:
        if consumer.stage not in facts_of(shader.stage).consumers:
            stages = f"a {consumer.stage} shader cannot follow a {shader.stage} one"
            raise ValidationError(stages.lower(), consumer)
        validate(consumer)


def _check_variable(var: Variable, is_local: bool) -> None:
    fault = None
    if var.mode.bit_count() != 1:
        fault = "must have exactly one mode"
    elif (var.mode == Mode.FUNCTION_TEMP) != is_local:
        fault = "must be function_temp if, and only if, a function declares it"
    elif var.mode == Mode.IMAGE and not isinstance(without_arrays(var.type), Image):
        fault = "has the mode image, but no image type"
    elif var.initializer is not None:
        expected = [leaf.width for _, leaf in leaves(var.type)]
        if [len(values) for values in var.initializer] != expected:
            fault = "has an initialiser that does not fit its type"
    if fault:
        raise ValidationError(f"variable '{var.name}' {fault}", var)


class _FunctionValidator:
    def __init__(self, shader: Shader, function: Function) -> None:
        self.function = function
        self.functions = set(shader.functions)
        self.variables = {*shader.variables, *function.locals}
        self.places: dict[Instr, tuple[Block, int]] = {}
        self.numbers: dict[Block, int] = {}

    def fail(self, node: object, reason: str) -> ValidationError:
        where = self.function.name
        if isinstance(node, Instr) and node in self.places:
            block, position = self.places[node]
            where += f", block b{self.numbers[block]}, instruction {position + 1}"
        elif isinstance(node, Block) and node in self.numbers:
            where += f", block b{self.numbers[node]}"
        return ValidationError(f"{reason} (in {where})", node)

    def run(self) -> None:
        function = self.function
        for var in function.locals:
            _check_variable(var, is_local=True)
        self._number()
        if function.end_block.instrs:
            raise self.fail(function.end_block, "the end block must be empty")
        if function.structured:
            self._check_list(function.body, function, in_loop=False, in_continue=False)
        else:
            self._check_unstructured()
        cfg = Cfg(function)
        # SSA comes first, since the rules for instructions follow their sources.
        for node in walk(function.body):
            if isinstance(node, Block):
                self._check_ssa(node, cfg)
            elif isinstance(node, If):
                self._check_condition(node, cfg)
        for instr in self.places:
            if fault := self._scope_fault(instr) or instruction_fault(instr, function):
                raise self.fail(instr, fault)

    def _number(self) -> None:
        for block in walk(self.function.body):
            if not isinstance(block, Block):
                continue
            if block in self.numbers:
                raise self.fail(block, "the block appears twice")
            self.numbers[block] = len(self.numbers)
            for position, instr in enumerate(block.instrs):
                if instr in self.places:
                    raise self.fail(instr, "the instruction appears twice")
                self.places[instr] = (block, position)
                if isinstance(instr, Jump) and position != len(block.instrs) - 1:
                    raise self.fail(instr, f"'{instr.kind}' must be last in its block")

    def _check_list(
        self, body: list[Node], owner: object, in_loop: bool, in_continue: bool
    ) -> None:
        if len(body) % 2 == 0:
            raise self.fail(owner, "a control-flow list must begin and end with a block")
        for position, node in enumerate(body):
            if isinstance(node, Block) != (position % 2 == 0):
                raise self.fail(node, "blocks must alternate with ifs and loops")
            if isinstance(node, If):
                self._check_list(node.then_body, node, in_loop, in_continue)
                self._check_list(node.else_body, node, in_loop, in_continue)
            elif isinstance(node, Loop):
                self._check_list(node.body, node, in_loop=True, in_continue=False)
                if node.continue_body:
                    self._check_list(node.continue_body, node, in_loop=True, in_continue=True)
            elif jump := node.jump:
                if jump.kind not in ("break", "continue", "return", "halt"):
                    raise self.fail(jump, f"'{jump.kind}' is not valid in structured control flow")
                if jump.kind in ("break", "continue") and not in_loop:
                    raise self.fail(jump, f"'{jump.kind}' is outside any loop")
                if in_continue and jump.kind != "break":
                    raise self.fail(jump, f"'{jump.kind}' is inside a continue construct")

    def _check_unstructured(self) -> None:
        for node in self.function.body:
            if not isinstance(node, Block):
                raise self.fail(node, "a function that uses goto cannot hold an if or a loop")
            jump = node.jump
            if jump is None or jump.kind in ("break", "continue"):
                raise self.fail(node, "each block must end in goto, return or halt")
            if len(set(jump.targets)) != {"goto": 1, "goto_if": 2}.get(jump.kind, 0):
                raise self.fail(jump, f"'{jump.kind}' has the wrong number of distinct targets")
            for target in jump.targets:
                if not self.numbers.get(target) and target is not self.function.end_block:
                    raise self.fail(jump, "a goto must lead to a later block than the start block")

    def _check_use(self, user: object, value: Instr, block: Block, before: int, cfg: Cfg) -> None:
        if value not in self.places:
            state = "has been released" if value.released else "is not defined in this function"
            raise self.fail(user, f"a source {state}")
        if not value.width:
            raise self.fail(user, "a source is an instruction without a result")
        home, position = self.places[value]
        if position >= before if home is block else not cfg.dominates(home, block):
            raise self.fail(
                user, f"a source defined in block b{self.numbers[home]} does not dominate its use"
            )

    def _check_ssa(self, block: Block, cfg: Cfg) -> None:
        leading_phis = len(block.phis)
        for position, instr in enumerate(block.instrs):
            if not isinstance(instr, Phi):
                for src in instr.srcs:
                    self._check_use(instr, src, block, position, cfg)
                continue
            if position >= leading_phis:
                raise self.fail(instr, "a phi must come before the other instructions of its block")
            preds = cfg.predecessors[block]
            if set(instr.preds) != set(preds) or not len(preds) == len(instr.preds) == len(
                instr.srcs
            ):
                names = " ".join(f"b{self.numbers[pred]}" for pred in preds) or "none"
                raise self.fail(instr, f"a phi needs one source for each predecessor: {names}")
            for pred, src in zip(instr.preds, instr.srcs, strict=True):
                self._check_use(instr, src, pred, len(pred.instrs), cfg)

    def _check_condition(self, node: If, cfg: Cfg) -> None:
        first_arm = node.then_body[0]
        assert isinstance(first_arm, Block)
        before = cfg.blocks[cfg.index[first_arm] - 1]
        self._check_use(node, node.condition, before, len(before.instrs), cfg)
        if node.condition.width != 1 or isinstance(node.condition, Deref):
            raise self.fail(node, "an if's condition must be a scalar, and not a deref")

    def _scope_fault(self, instr: Instr) -> str | None:
        if isinstance(instr, Deref):
            if instr.kind == "var" and instr.var not in self.variables:
                return "the variable is not declared in this shader or function"
            parent = instr.srcs[0] if instr.srcs else None
            # Unreachable code escapes dominance, and could otherwise tie a chain into a ring.
            if isinstance(parent, Deref) and self.function.structured:
                here, there = self.places[instr][0], self.places[parent][0]
                if self.numbers[there] > self.numbers[here]:
                    return "a deref must come after its parent"
        elif isinstance(instr, Call) and instr.callee not in self.functions:
            return f"the function '{instr.callee.name}' is not in this shader"
        elif (
            isinstance(instr, Intrinsic)
            and instr.op.name == "decl_reg"
            and self.numbers[self.places[instr][0]]
        ):
            return "decl_reg must be in the start block"
        return None
