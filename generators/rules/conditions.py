"""Finds compiler options and a float mode under which a rule is on."""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations, islice, product

from ...ir.flags import FloatControl

_ALL_SIZES = 0b111
STRICTEST_MODE = FloatControl.KEEP_DENORMALS * _ALL_SIZES
MODES = (
    STRICTEST_MODE,
    0,
    FloatControl.FLUSH_DENORMALS * _ALL_SIZES,
    STRICTEST_MODE | FloatControl.ROUND_TO_EVEN * _ALL_SIZES,
    STRICTEST_MODE | FloatControl.ROUND_TO_ZERO * _ALL_SIZES,
)
MODE_TESTS = {
    "nir_is_denorm_preserve": FloatControl.KEEP_DENORMALS,
    "nir_is_denorm_flush_to_zero": FloatControl.FLUSH_DENORMALS,
    "nir_is_rounding_mode_rtne": FloatControl.ROUND_TO_EVEN,
    "nir_is_rounding_mode_rtz": FloatControl.ROUND_TO_ZERO,
}
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_MOST_SWITCHES = 4
_MOST_GUESSES = 256


@dataclass(frozen=True)
class Setting:
    """The compiler options and float mode that a rule's condition is judged under."""

    options: Mapping[str, int]
    float_controls: int
    given: Mapping[str, int] = field(default_factory=dict)
    """A value for each other part of the condition, such as a driver's `gpu->arch`."""

    @property
    def guessed(self) -> list[str]:
        """Those parts that may never have such a value: all but the pass's own parameters."""
        return [text for text in self.given if re.search(r"[(A-Z]|^(nir_|info\b|shader\b)", text)]


class _UnreadableError(Exception):
    pass


def has_mode(controls: int, test: str, bits: int) -> bool:
    return bool(controls & FloatControl.at(MODE_TESTS[test], bits))


def _evaluate(node: ast.expr, setting: Setting, names: Mapping[str, int]) -> int:
    def value(part: ast.expr) -> int:
        return _evaluate(part, setting, names)

    match node:
        case ast.Constant(int(number)):
            return number
        case ast.Name("true" | "false" as truth):
            return truth == "true"
        case ast.Name(name) if name in names:
            return names[name]
        case ast.Name(name) if name.startswith("MESA_SHADER_"):
            return name == "MESA_SHADER_COMPUTE"
        case ast.Attribute(ast.Name("info"), "stage"):
            return True
        case ast.Attribute(ast.Name("options"), name):
            return setting.options.get(name, 0)
        case ast.Call(ast.Name(name), [_, bits]) if name in MODE_TESTS:
            return has_mode(setting.float_controls, name, value(bits))
        case ast.UnaryOp(ast.USub(), operand):
            return not value(operand)
        case ast.BoolOp(op, operands):
            return (all if isinstance(op, ast.And) else any)(map(value, operands))
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            type(op) in _OPERATORS
        ):
            return _OPERATORS[type(op)](value(left), value(right))
    if setting.given and (text := ast.unparse(node)) in setting.given:
        return setting.given[text]
    raise _UnreadableError(node)


def _candidates(
    condition: str, flags: Mapping[str, int], modes: Iterable[int]
) -> Iterator[Setting]:
    """With as few options on as possible, so that few other rules come into play."""
    switches = {}
    for option, mask in re.findall(r"options->(\w+)((?:\s*&\s*\(?\w[\w |]*)?)", condition):
        bits = [flags[name] for name in re.findall(r"\w+", mask) if name in flags]
        switches.update(dict.fromkeys((option, bit) for bit in bits or [1]))
    for mode in modes:
        for count in range(_MOST_SWITCHES + 1):
            for chosen in combinations(switches, count):
                options: dict[str, int] = {}
                for option, bit in chosen:
                    options[option] = options.get(option, 0) | bit
                yield Setting(options, mode)


@cache
def _parsed(condition: str) -> ast.expr:
    # Python's minus binds as tightly as C's not.
    text = re.sub(r"!(?!=)", "-", condition.replace("->", "."))
    return ast.parse(text.replace("&&", " and ").replace("||", " or "), mode="eval").body


def is_met(condition: str, setting: Setting, flags: Mapping[str, int]) -> bool:
    """In a compute shader. C text that is beyond us counts as false. It is never run."""
    try:
        return bool(_evaluate(_parsed(condition), setting, flags))
    except (SyntaxError, ValueError, _UnreadableError):
        return False


def enabling_setting(
    condition: str, flags: Mapping[str, int], modes: Iterable[int] = MODES
) -> Setting | None:
    candidates = _candidates(condition, flags, modes)
    return next((setting for setting in candidates if is_met(condition, setting, flags)), None)


def _unreadable_parts(node: ast.expr, flags: Mapping[str, int]) -> Iterator[str]:
    is_operator = isinstance(node, ast.BoolOp | ast.UnaryOp | ast.BinOp | ast.Compare)
    for part in ast.iter_child_nodes(node) if is_operator else ():
        if isinstance(part, ast.expr):
            yield from _unreadable_parts(part, flags)
    try:
        _evaluate(node, Setting({}, 0), flags)
    except (_UnreadableError, ValueError) as error:
        if error.args[0] is node:
            yield ast.unparse(node)


def possible_setting(
    condition: str, flags: Mapping[str, int], modes: Iterable[int] = MODES
) -> Setting | None:
    """As `enabling_setting`, where the parts that we cannot evaluate may have any value."""
    try:
        parts = list(dict.fromkeys(_unreadable_parts(_parsed(condition), flags)))
    except (SyntaxError, ValueError):
        return None
    numbers = [int(digits) for digits in re.findall(r"\b\d+\b", condition)]
    values = dict.fromkeys([1, 0, *(n + step for n in numbers for step in (0, 1, -1))])
    for setting in _candidates(condition, flags, modes):
        for guess in islice(product(values, repeat=len(parts)), _MOST_GUESSES):
            given = dict(zip(parts, guess, strict=True))
            tried = Setting(setting.options, setting.float_controls, given)
            if is_met(condition, tried, flags):
                return tried
    return None
