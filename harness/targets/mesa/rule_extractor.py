"""Runs a file of algebraic rules, and writes its rules as JSON.

    python rule_extractor.py SCRIPT OUTPUT [NIR_FOLDER]

It is a program of its own, as the script is arbitrary code. A stand-in for Mesa's `nir_algebraic`
takes down each list of rules in place of compiling it. It knows only the name `AlgebraicPass`:
whatever else a script makes with that module is passed on by name, for the reader to judge.
"""

import argparse
import ast
import builtins
import importlib.util
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

_MODULE = "nir_algebraic"
_MARK = "__nirfuzz_line__"
_NAMES_A_FOLDER = re.compile("import|include|dir|nir|(?<!out_)(?<!output_)path")


class _Named:
    """Something of `nir_algebraic`, with the arguments that it was called with."""

    def __init__(self, name: str, arguments: tuple[object, ...] | None = None) -> None:
        self._name = name
        self._arguments = arguments

    def __getattr__(self, name: str) -> "_Named":
        if name.startswith("_"):
            raise AttributeError(name)
        return _Named(f"{self._name}.{name}")

    def __call__(self, *arguments: object, **keywords: object) -> "_Named":
        return _Named(self._name, (*arguments, *keywords.values()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Named) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self._name)


def _as_json(value: object) -> object:
    if isinstance(value, _Named):
        return {"name": value._name, "arguments": value._arguments}
    return value.decode() if isinstance(value, bytes) else {"name": type(value).__name__}


class _Pass:
    """Each of its methods renders nothing."""

    def __getattr__(self, name: str) -> Callable[..., str]:
        return lambda *arguments, **keywords: ""


def _is_a_rule(value: object) -> bool:
    return isinstance(value, tuple) and len(value) > 1 and isinstance(value[0], tuple)


class _Lines(ast.NodeTransformer):
    """Finds each rule's line: that of its tuple, or else of what put it into a list."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, int]] = {}

    def of(self, rule: object) -> int:
        return self._seen.get(id(rule), (rule, 0))[1]

    def mark(self, value: Any, line: int, is_literal: bool) -> Any:
        if is_literal and _is_a_rule(value):
            # Python makes one object of equal constants.
            value = (*value[:1], *value[1:])
        for rule in value if isinstance(value, list) else [value]:
            if _is_a_rule(rule):
                self._seen.setdefault(id(rule), (rule, line))
        return value

    @staticmethod
    def _marked(node: ast.expr, is_literal: bool = False) -> ast.expr:
        arguments = [node, ast.Constant(node.lineno), ast.Constant(is_literal)]
        call = ast.Call(ast.Name(_MARK, ast.Load()), arguments, [])
        for part in (call, call.func, *arguments[1:]):
            ast.copy_location(part, node)
        return call

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        is_pair = isinstance(node.ctx, ast.Load) and len(node.elts) > 1
        if not is_pair or isinstance(node.elts[0], ast.Constant | ast.JoinedStr):
            return node
        return self._marked(node, True)

    def visit_Starred(self, node: ast.Starred) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            node.value = self._marked(self.visit(node.value))
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        node.value = self._marked(self.visit(node.value))
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Attribute(_, "extend"), [ast.Call() as made]):
                node.args = [self._marked(made)]
        return node


def _stand_in(folder: Path | None, algebraic_pass: Callable[..., object]) -> ModuleType:
    @cache
    def real() -> ModuleType | None:
        spec = folder and importlib.util.spec_from_file_location("real", folder / f"{_MODULE}.py")
        with suppress(Exception):
            assert spec and spec.loader
            spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
            return module
        return None

    def attribute(name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        # A script may compute with one of the module's tables.
        found = getattr(real(), name, None) if name.islower() else None
        return _Named(name) if found is None or callable(found) else found

    module = ModuleType(_MODULE)
    everything = ["AlgebraicPass", "TestStatus", "TransformCondExpr"]
    vars(module).update(AlgebraicPass=algebraic_pass, __getattr__=attribute, __all__=everything)
    return module


def _command_line(parser: argparse.ArgumentParser, folder: Path, notes: list[str]) -> Iterator[str]:
    """The least that `parser` accepts."""
    groups = parser._mutually_exclusive_groups
    chosen = [group._group_actions[0] for group in groups if group.required]
    for action in parser._actions:
        if not action.required and action not in chosen:
            continue
        if action.choices or action.type in (int, float):
            value = str(next(iter(action.choices or [1])))
            notes.append(f"it was run only with {value} for its argument '{action.dest}'")
        else:
            value = str(folder) if _NAMES_A_FOLDER.search(action.dest) else f"{action.dest}.out"
        yield from action.option_strings[:1]
        yield from [value] * (action.nargs if isinstance(action.nargs, int) else 1)


def _answer_argparse(folder: Path, notes: list[str]) -> None:
    parse: Callable[..., object] = argparse.ArgumentParser.parse_known_args

    def answered(parser: argparse.ArgumentParser, args: object = None, into: object = None) -> Any:
        return parse(parser, list(_command_line(parser, folder, notes)), into)

    argparse.ArgumentParser.parse_known_args = answered  # type: ignore[assignment, method-assign]


def _discard_output() -> None:
    """A script may write its C beside itself."""
    real: Callable[..., object] = open

    def guarded(file: object, mode: str = "r", *arguments: object, **keywords: object) -> Any:
        if not isinstance(file, int) and set(mode) & set("wax+"):
            file, mode = os.devnull, mode.replace("x", "w")
        return real(file, mode, *arguments, **keywords)

    builtins.open = io.open = guarded


def main(script: Path, output: Path, folder: Path | None = None) -> None:
    rules: list[object] = []
    notes: list[str] = []
    opened: set[str] = set()
    lines = _Lines()

    def algebraic_pass(pass_name: str, transforms: Iterable[object], *_: Any, **__: Any) -> _Pass:
        rules.extend([str(pass_name), rule, lines.of(rule)] for rule in transforms)
        return _Pass()

    def note_reads(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike):
            opened.add(str(Path(arguments[0]).absolute()))

    code = compile(lines.visit(ast.parse(script.read_bytes(), script)), script, "exec")
    sys.modules[_MODULE] = _stand_in(folder, algebraic_pass)
    sys.modules["__main__"] = module = ModuleType("__main__")
    vars(module).update({"__file__": str(script), _MARK: lines.mark})
    sys.path[:0] = [str(path) for path in (script.parent, folder) if path]
    sys.argv = [str(script), *(f"{number}.out" for number in range(4))]
    _answer_argparse(folder or script.parent, notes)
    with output.open("w") as result:
        _discard_output()
        sys.addaudithook(note_reads)
        try:
            exec(code, vars(module))
        except SystemExit as stop:
            if stop.code:
                raise RuntimeError(f"it exited with {stop.code!r}") from stop.__context__
        read = [path for path in opened if Path(path).is_file()]
        compiled = {path for path in read if Path(path).parent.name == "__pycache__"}
        read = [importlib.util.source_from_cache(p) if p in compiled else p for p in read]
        result.write(json.dumps({"rules": rules, "notes": notes, "read": read}, default=_as_json))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
