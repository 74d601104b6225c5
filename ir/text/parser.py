"""Parses a shader: our own text, or a raw `nir_print` dump in today's syntax."""

from collections import ChainMap
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field
from itertools import chain

from ..errors import ParseError, ValidationError
from ..flags import IF_HINTS, LOOP_HINTS, MODE_NAMES, Mode
from ..limits import MAX_NESTING
from ..nodes import (
    Block,
    Call,
    Deref,
    Function,
    If,
    Instr,
    Loop,
    Node,
    Shader,
    Undef,
    Variable,
    walk,
)
from ..stages import HEADER_PREFIX, facts_of
from ..validator import validate
from .decimals import Rounded
from .declarations import HeaderParser, parse_variable
from .instr_parser import FreeValue, InstrParser
from .scanner import Line, Source
from .syntax import FORMAT_VERSION
from .type_parser import MemberUses, TypeParser

_DIVERGENCE = r"(?:(?:con|div)\s+)?"
_STARTS_A_SNIPPET = (
    rf"(?={_DIVERGENCE}(?:\d+(?:x\d+)?\s+%\d|%\d+\s*=|r\d+\S*\s*=|@\w|block\s+b\d|if\s+%|loop\b))"
)


@dataclass
class Snippet:
    """What is known of the values of bare code, which has no `impl` around it."""

    defined: dict[str, Instr]
    free: dict[str, FreeValue]
    prefix: str
    """What the text puts before a value's number."""


@dataclass
class Parsed:
    """A shader that is not validated yet, and where its parts stand in the text."""

    shader: Shader
    is_raw_dump: bool
    lines: dict[object, Line]
    header_keys: set[str] = field(default_factory=set)
    undeclared: list[Variable] = field(default_factory=list)
    """Variables that only derefs tell of."""
    decimals: list[Rounded] = field(default_factory=list)
    snippet: Snippet | None = None

    def validate(self) -> None:
        """Raise `ParseError`, at the offending line, if the shader is not valid."""
        try:
            validate(self.shader)
        except ValidationError as error:
            line = self.lines.get(error.node) or self.lines[self.shader]
            line.start = 0
            raise line.error(str(error)) from error


def is_raw_dump(source: Source) -> bool:
    """Whether the text lacks our format line. A format from the future is refused."""
    declared = source.declared_format()
    if declared and declared[0] != str(FORMAT_VERSION):
        reason = f"format {declared[0][:20]} is unknown to this nirfuzz, which reads format 1"
        raise ParseError(reason, source.path, *declared[1:])
    return declared is None


def parse_source(source: Source, uses: MemberUses) -> Parsed:
    return _ShaderParser(source, uses).parse()


def _mark_entrypoint(shader: Shader) -> None:
    """Older dumps mark none. It is the function that nothing calls, or `main` among several."""
    if any(function.is_entrypoint for function in shader.functions):
        return
    called = {instr.callee for instr in shader.instructions() if isinstance(instr, Call)}
    roots = [function for function in shader.functions if function.body and function not in called]
    for function in roots:
        function.is_entrypoint = len(roots) == 1 or function.name == "main"


class _ShaderParser:
    """Parses what stands outside function bodies, and hands each body to a `_BodyParser`."""

    def __init__(
        self, source: Source, uses: MemberUses, lines: Iterator[Line] | None = None
    ) -> None:
        """`lines` are what is left of the source, if an earlier stage has been read from it."""
        self.source = source
        self.result = Parsed(Shader(), is_raw_dump(source), {})
        self.lines = lines or source.lines()
        self.types = TypeParser(uses if self.result.is_raw_dump else None)
        self.globals: dict[str, Variable] = {}
        self.functions: dict[str, Function] = {}
        self.undeclared: dict[str, Line] = {}

    @property
    def _may_be_partial(self) -> bool:
        """People shorten what they paste. Our own files, and the dumps in a log, are whole."""
        return self.result.is_raw_dump and not self.source.rows

    @property
    def _has_code(self) -> bool:
        return any(function.body for function in self.result.shader.functions)

    def parse(self) -> Parsed:
        shader = self.result.shader
        header = HeaderParser(shader)
        line = None
        for line in self.lines:
            if not line.text:
                continue
            is_first = self.result.lines.setdefault(shader, line) is line
            if line.take(r"decl_var\b"):
                shader.variables.append(self.variable(line, self.globals, Mode.SHADER_TEMP))
            elif line.take(r"decl_function\b"):
                self._declare_function(line)
            elif line.take(r"impl\b"):
                self._define_function(line)
            elif keyword := line.take(r"(struct|interface)\s"):
                self.types.parse_struct(line, keyword[1], self.lines)
            elif self._may_be_partial and not self._has_code and line.take(_STARTS_A_SNIPPET):
                self._define_snippet(line)
            else:
                what = "a NIR dump, starting at 'shader:'" if is_first else "a declaration"
                key = line.expect(r"([a-zA-Z][\w.\[\] -]{0,60}):", what)[1]
                if key == "shader" and shader.functions:
                    self._parse_consumer(line)
                    break
                header.parse(key, line)
                self.result.header_keys.add(key)
        header.finish()
        if line is None:
            raise ParseError("the file is empty", self.source.path, 1, 1)
        for name, use in self.undeclared.items():
            use.start = 0
            raise use.error(f"the function '{name}' is never declared")
        if not self._has_code:
            line.start = len(line.text)
            raise line.error("the file ends before any function body")
        if self.result.is_raw_dump and shader.entrypoint is None:
            _mark_entrypoint(shader)
        if shader.entrypoint is None or any(
            function.is_entrypoint and not function.body for function in shader.functions
        ):
            raise line.error("exactly one function must be the entry point, and have a body")
        return self.result

    def _parse_consumer(self, line: Line) -> None:
        """Only our own files hold several stages, as a dump may be two pastes of one."""
        shader = self.result.shader
        if self.result.is_raw_dump or not facts_of(shader.stage).consumers:
            raise line.error("a second shader starts here; a file must hold one")
        stage = line.expect(rf"{HEADER_PREFIX}(\w+)", "a stage")[1]
        if stage not in facts_of(shader.stage).consumers:
            raise line.error(f"a {stage} shader cannot follow a {shader.stage} one".lower())
        line.position = 0
        rest = _ShaderParser(self.source, {}, chain([line], self.lines)).parse()
        shader.consumer = rest.shader
        self.result.lines |= rest.lines

    def variable(self, line: Line, scope: dict[str, Variable], default_mode: int) -> Variable:
        var = parse_variable(line, self.types, default_mode, self.result.decimals)
        if scope.setdefault(var.name, var) is not var:
            line.start = 0
            raise line.error(f"the variable '{var.name}' is declared twice")
        self.result.lines[var] = line
        return var

    def undeclared_variable(self, name: str, deref: Line, user: Function) -> Variable | None:
        """One that only a deref tells of, unless the lines for its mode seem to be all there.

        Mesa itself declares only one input or output for each location.
        """
        deref = copy(deref)
        found = deref.take(r"\(([a-z_]+)\s+(?:(?:high|medium|low)p\s+)?")
        if not found or not (mode := MODE_NAMES.get(found[1])):
            return None
        has_peers = any(
            var.mode == mode and var not in self.result.undeclared
            for var in (*self.result.shader.variables, *user.locals)
        )
        is_hidden = has_peers and mode & (Mode.SHADER_IN | Mode.SHADER_OUT)
        if not is_hidden and (has_peers or not self._may_be_partial):
            return None
        var = Variable(name, mode, self.types.parse(deref))
        self.result.lines[var] = deref
        if not is_hidden:
            self.result.undeclared.append(var)
        return var

    def function_named(self, name: str, line: Line) -> Function:
        if name not in self.functions:
            self.functions[name] = Function(name)
            self.undeclared[name] = line
        return self.functions[name]

    def _declared(self, name: str, line: Line) -> Function:
        function = self.function_named(name, line)
        if self.undeclared.pop(name, None):
            self.result.shader.functions.append(function)
        return function

    def _define_snippet(self, line: Line) -> None:
        function = self._declared(next(iter(self.functions), "main"), line)
        self.result.lines[function] = line
        self.result.snippet = _BodyParser(self, function).parse_snippet(line)
        # With no `impl` line before it, a local's declaration looks like that of a global.
        for deref in (i for i in self.result.shader.instructions() if isinstance(i, Deref)):
            if (var := deref.var) and (var.mode, deref.modes) == (
                Mode.SHADER_TEMP,
                Mode.FUNCTION_TEMP,
            ):
                var.mode = Mode.FUNCTION_TEMP
                self.result.shader.variables.remove(var)
                function.locals.append(var)

    def _declare_function(self, line: Line) -> None:
        name = line.word("the function's name")
        if name in self.functions and name not in self.undeclared:
            raise line.error(f"the function '{name}' is declared twice")
        function = self._declared(name, line)
        line.symbol("(")
        while param := line.take(r"(1|8|16|32|64)(?:x([1-58]|16))?\b(?:\s+[^\s,)]+)?,?"):
            function.params.append((int(param[1]), int(param[2] or 1)))
        line.symbol(")")
        while attribute := line.take(r"\((\w+)\)"):
            function.is_entrypoint |= attribute[1] == "entrypoint"
        line.end()

    def _define_function(self, line: Line) -> None:
        function = self._declared(line.word("the function's name"), line)
        if function.body:
            raise line.error(f"the function '{function.name}' has two bodies")
        line.symbol("{")
        line.end()
        self.result.lines[function] = line
        _BodyParser(self, function).parse(line)


class _BodyParser:
    """Parses the control flow of one function.

    Hand-written text may leave out any block label that nothing refers to, and `else`.
    """

    def __init__(self, outer: _ShaderParser, function: Function) -> None:
        self.outer = outer
        self.function = function
        self.locals: dict[str, Variable] = {}
        variables = ChainMap(self.locals, outer.globals)
        self.instrs = InstrParser(outer.types, variables, outer.function_named, self._undeclared)
        self.open: list[tuple[If | Loop | None, list[Node]]] = [(None, function.body)]

    def _undeclared(self, name: str, deref: Line) -> Variable | None:
        if (var := self.outer.undeclared_variable(name, deref, self.function)) is None:
            return None
        if var.mode == Mode.FUNCTION_TEMP:
            self.function.locals.append(var)
            return self.locals.setdefault(name, var)
        self.outer.result.shader.variables.append(var)
        return self.outer.globals.setdefault(name, var)

    def _last_block(self) -> Block:
        body = self.open[-1][1]
        if not body or not isinstance(body[-1], Block):
            body.append(Block())
        assert isinstance(body[-1], Block)
        return body[-1]

    def parse(self, opening: Line) -> None:
        line = opening
        for line in self.outer.lines:
            if line.text:
                self._parse_line(line)
            if not self.open:
                self._finish()
                return
        line.start = len(line.text)
        raise line.error(f"the file ends inside '{self.function.name}': is it truncated?")

    def parse_snippet(self, first: Line) -> Snippet:
        """It may end as its function does, but it must hold the whole of each if and loop."""
        line, self.instrs.is_abridged = first, True
        for line in chain([first], self.outer.lines):
            if not line.text:
                continue
            last_two = [type(node) for node in self.function.body[-2:]]
            ends_the_function = line.text.strip() == "}" and last_two == [Block, Block]
            is_closing = len(self.open) == 1 and line.text.lstrip().startswith("}")
            if not self.open or (is_closing and not ends_the_function):
                raise line.error("the snippet starts inside an if or a loop; paste all of that")
            if line.take(r"(?=%\d+\s*=)"):
                raise line.error("a value needs its size before its name, as in '32x4 %1 = '")
            if line.take(r"(?=r\d+\S*\s*=)"):
                raise line.error("the register's shape is unknown; add its decl_reg line")
            self._parse_line(line)
        if len(self.open) > 1:
            line.start = len(line.text)
            raise line.error("the snippet ends inside an if or a loop: is it truncated?")
        if self.open:
            self._last_block()
        defined = dict(self.instrs.values)
        free = self.instrs.take_free_values()
        self._finish()
        return Snippet(defined, free, "ssa_" if "ssa_" in self.outer.source.text else "%")

    def _parse_line(self, line: Line) -> None:
        places = self.outer.result.lines
        keyword = line.take(rf"{_DIVERGENCE}((?:block|if|loop|decl_var|preamble)\b|\}})")
        if keyword is None:
            places[self.instrs.parse(line, self._last_block())] = line
        elif keyword[1] == "block":
            label = line.expect(r"(b\d+):", "a label such as b0:")[1]
            self.open[-1][1].append(block := self.instrs.declare_block(label, line))
            places[block] = line
            line.end()
        elif keyword[1] == "decl_var":
            self.function.locals.append(self.outer.variable(line, self.locals, Mode.FUNCTION_TEMP))
        elif keyword[1] == "}":
            self._close(line)
        # A preamble is known by what it stores, so the line that names it says nothing new.
        elif keyword[1] != "preamble":
            places[self._open(keyword[1], line)] = line

    def _open(self, keyword: str, line: Line) -> If | Loop:
        if len(self.open) > MAX_NESTING:
            raise line.error(f"control flow nests deeper than the limit of {MAX_NESTING}")
        node = If(self.instrs.source(line), [], []) if keyword == "if" else Loop([])
        if not line.take(r"\{"):
            # Mesa prints a hint as a comment, with the brace after it.
            hint = " ".join(line.comment.removesuffix("{").split())
            if not line.comment.endswith("{") or hint not in (
                IF_HINTS if keyword == "if" else LOOP_HINTS
            ):
                line.symbol("{")
            node.hint = hint
        line.end()
        self._last_block()
        self.open[-1][1].append(node)
        self.open.append((node, node.then_body if isinstance(node, If) else node.body))
        return node

    def _close(self, line: Line) -> None:
        self._last_block()
        owner, body = self.open.pop()
        if isinstance(owner, If) and body is owner.then_body:
            if line.take(r"else\s*\{"):
                self.open.append((owner, owner.else_body))
            else:
                owner.else_body.append(Block())
        elif isinstance(owner, Loop) and body is owner.body and line.take(r"continue\s*\{"):
            self.open.append((owner, owner.continue_body))
        line.end()

    def _finish(self) -> None:
        function, resolve = self.function, self.instrs.resolve
        self.instrs.check_blocks()
        match function.body[-2:]:
            case [Block(), Block(instrs=[]) as end_block]:
                function.end_block = end_block
                function.body.pop()
        for node in walk(function.body):
            if isinstance(node, If):
                node.condition = resolve(node.condition)
            elif isinstance(node, Block):
                if node.jump and node.jump.targets:
                    function.structured = False
                for instr in node.instrs:
                    instr.srcs = [resolve(s) if isinstance(s, Undef) else s for s in instr.srcs]
