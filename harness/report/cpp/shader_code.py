"""Writes a shader as a C++ function that builds it in the fixture's empty shader."""

from ....ir.errors import UnsupportedError
from ....ir.nodes import (
    Alu,
    Block,
    Call,
    Const,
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
    Tex,
    block_at,
    blocks,
)
from ...wire.dialect import Dialect
from .declarations import Declarations
from .instructions import Instructions
from .source_file import SourceFile, enumerator
from .stages import closing_lines
from .text import braced, indented, string


def define_builder(file: SourceFile, dialect: Dialect, shader: Shader, name: str) -> str:
    """Define `void name(nir_builder *b)`, and give the name."""
    lines = _ShaderCode(file, dialect, shader).write()
    if consumer := shader.consumer:
        if consumer.consumer:
            raise UnsupportedError("cannot write more than two linked stages in C++")
        lines += [
            "",
            "nir_builder later =",
            '   nir_builder_init_simple_shader(MESA_SHADER_COMPUTE, b->shader->options, "later");',
            f"{define_builder(file, dialect, consumer, f'{name}_later')}(&later);",
            "ralloc_steal(b->shader, later.shader);",
            f"{file.helper('later_stage')}(b->shader) = later.shader;",
        ]
    return file.add_function(name, "nir_builder *b", lines)


class _ShaderCode:
    def __init__(self, file: SourceFile, dialect: Dialect, shader: Shader) -> None:
        self.file = file
        self.shader = shader
        self.lines: list[str] = []
        self.declarations = Declarations(file, self.lines)
        self.instructions = Instructions(self.declarations, dialect, shader.used_values())
        self._used_variables = {i.var for i in shader.instructions() if isinstance(i, Deref)}
        self._functions: dict[Function, str] = {}
        self._positions: dict[Block, int] = {}
        self._labels: dict[Block, str] = {}
        self._late_phis: list[tuple[Block, Phi]] = []

    def write(self) -> list[str]:
        shader = self.shader
        self.declarations.header(shader)
        for var in shader.variables:
            self.declarations.variable(var, var in self._used_variables)
        self._declare_functions()
        for function in shader.functions:
            if function.body:
                self.lines += [""] * bool(self.lines)
                self._function(function)
        return self.lines + closing_lines(shader)

    def _declare_functions(self) -> None:
        """The fixture has made the entry point already."""
        functions, main = self.shader.functions, self.shader.entrypoint
        if main is None:
            raise UnsupportedError("cannot write a shader without an entry point in C++")
        for function in functions:
            name = "b->impl->function"
            made = f"nir_function_create(b->shader, {string(function.name)})"
            if len(functions) > 1:
                name, made = (
                    self.declarations.new_name(function.name, "function"),
                    (name if function is main else made),
                )
                self.lines.append(f"UNUSED nir_function *{name} = {made};")
            self._functions[function] = name
            if function is not main:
                self.lines += [f"nir_function_impl_create({name});"] * bool(function.body)
            elif function is not functions[0]:
                self.lines += [
                    f"exec_node_remove(&{name}->node);",
                    f"exec_list_push_tail(&b->shader->functions, &{name}->node);",
                ]
            if function is main and function.name != "main":
                self.lines.append(f"{name}->name = ralloc_strdup({name}, {string(function.name)});")
            if function.params:
                shapes = braced(f"{{{width}, {bits}}}" for bits, width in function.params)
                self.lines.append(f"{self.file.helper('set_parameters')}({name}, {shapes});")

    def _function(self, function: Function) -> None:
        if len(self.shader.functions) > 1:
            impl = f"{self._functions[function]}->impl"
            self.lines.append(f"*b = nir_builder_at(nir_after_impl({impl}));")
        for var in function.locals:
            self.declarations.variable(var, var in self._used_variables)
        self._positions = {block: n for n, block in enumerate(blocks(function.body))}
        if function.structured:
            self._list(function.body)
        else:
            self._unstructured(function)
        while self._late_phis:
            block, phi = self._late_phis.pop()
            pairs = zip(phi.preds, self.instructions.arguments(phi.srcs), strict=True)
            srcs = braced(f"{{{self._positions[pred]}, {value}}}" for pred, value in pairs)
            name = self.instructions.names[phi]
            self.lines.append(f"insert_phi(b, {name}, {self._positions[block]}, {srcs});")
        self.lines += ["nir_sort_unstructured_blocks(b->impl);"] * (not function.structured)

    def _unstructured(self, function: Function) -> None:
        self.lines.append("b->impl->structured = false;")
        self._labels[function.end_block] = "b->impl->end_block"
        for block, position in self._positions.items():
            made = (
                f"{self.file.helper('append_block')}(b)" if position else "nir_start_block(b->impl)"
            )
            label = self._labels[block] = self.declarations.new_name(str(position), "block")
            self.lines.append(f"nir_block *{label} = {made};")
        for block in self._positions:
            self.lines += ["", f"b->cursor = nir_after_block({self._labels[block]});"]
            self._block(block, None)

    def _list(self, body: list[Node]) -> None:
        for previous, node in zip([None, *body], body, strict=False):
            if isinstance(node, Block):
                self._block(node, previous)
            elif isinstance(node, If):
                self._if(node)
            else:
                self._loop(node)

    def _nested(self, body: list[Node]) -> None:
        """Indented, but without braces, as values outlive the construct."""
        start = len(self.lines)
        self._list(body)
        self.lines[start:] = indented(self.lines[start:])

    def _if(self, node: If) -> None:
        hint = f"->control = {enumerator('if_hint', node.hint)}" if node.hint else ""
        self.lines.append(f"nir_push_if(b, {self.instructions.values[node.condition]}){hint};")
        self._nested(node.then_body)
        if node.else_body[1:] or block_at(node.else_body, 0).instrs:
            self.lines.append("nir_push_else(b, NULL);")
            self._nested(node.else_body)
        self.lines.append("nir_pop_if(b, NULL);")

    def _loop(self, node: Loop) -> None:
        hint = f"->control = {enumerator('loop_hint', node.hint)}" if node.hint else ""
        if not node.continue_body:
            self.lines.append(f"nir_push_loop(b){hint};")
            self._nested(node.body)
        else:
            name = self.declarations.new_name("", "loop")
            self.lines.append(f"nir_loop *{name} = nir_push_loop(b);")
            self.lines += [f"{name}{hint};"] * bool(hint)
            self.lines.append(f"nir_loop_add_continue_construct({name});")
            self._nested(node.body)
            # Releases differ in whether nir_push_continue adds the construct.
            self.lines.append(f"b->cursor = nir_before_cf_list(&{name}->continue_list);")
            self._nested(node.continue_body)
        self.lines.append("nir_pop_loop(b, NULL);")

    def _block(self, block: Block, previous: Node | None) -> None:
        phis, code = block.phis, self.instructions
        arms = []
        # With several functions, values get the indices that they had in the bridge: some
        # defects take one function's value for another's.
        if isinstance(previous, If) and len(self.shader.functions) == 1:
            arms = [previous.then_body[-1], previous.else_body[-1]]
        joins_arms = bool(arms) and all(phi.preds == arms for phi in phis)
        for phi in phis:
            if joins_arms:
                code.emit(phi, f"nir_if_phi(b, {', '.join(code.arguments(phi.srcs))})")
            else:
                code.emit(phi, f"{self.file.helper('new_phi')}(b, {phi.width}, {phi.bits})", "phi")
                self._late_phis.append((block, phi))
        for instr in block.instrs[len(phis) :]:
            self._instr(instr)

    def _instr(self, instr: Instr) -> None:
        code = self.instructions
        match instr:
            case Const():
                code.const(instr)
            case Alu():
                code.alu(instr)
            case Deref():
                code.deref(instr)
            case Intrinsic():
                code.intrinsic(instr)
            case Tex():
                code.tex(instr)
            case Call():
                self._call(instr)
            case Jump(kind="goto" | "goto_if"):
                first, *others = (self._labels[target] for target in instr.targets)
                arguments = ", ".join([first, *code.arguments(instr.srcs), *others])
                self.lines.append(f"nir_{instr.kind}(b, {arguments});")
            case Jump():
                self.lines.append(f"nir_jump(b, {enumerator('jump', instr.kind)});")
            case _:
                code.emit(
                    instr, f"{self.file.helper('undef_here')}(b, {instr.width}, {instr.bits})"
                )

    def _call(self, call: Call) -> None:
        array = self.declarations.new_name("", "arguments") if call.srcs else "NULL"
        if call.srcs:
            values = braced(self.instructions.arguments(call.srcs))
            self.lines.append(f"nir_def *{array}[] = {values};")
        callee = self._functions[call.callee]
        self.lines.append(f"nir_build_call(b, {callee}, {len(call.srcs)}, {array});")
