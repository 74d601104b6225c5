"""Writes nodes as SMT-LIB. A 1-bit node is a `Bool`, and any other a bit vector.

The text holds only our own names and numbers, never text from a shader.
"""

from collections.abc import Sequence

from ..alu.ieee import DOWN, MANTISSA_BITS, NEAREST, TOWARD_ZERO, UP, quiet_nan_bits
from .nodes import FLOAT_STEPS, Node

_OPERATORS = {
    "add": "bvadd", "sub": "bvsub", "mul": "bvmul", "udiv": "bvudiv", "urem": "bvurem",
    "and": "bvand", "or": "bvor", "xor": "bvxor", "not": "bvnot",
    "shl": "bvshl", "lshr": "bvlshr", "ashr": "bvashr",
    "eq": "=", "ult": "bvult", "slt": "bvslt", "select": "ite",
}  # fmt: skip
_LOGIC = ("and", "or", "xor", "not")
_MODES: dict[int | str, str] = {NEAREST: "RNE", TOWARD_ZERO: "RTZ", UP: "RTP", DOWN: "RTN"}
_FLOAT_OPERATORS = {
    "fadd": "fp.add", "fmul": "fp.mul", "ffma": "fp.fma", "fdiv": "fp.div", "fsqrt": "fp.sqrt",
    "fround": "fp.roundToIntegral", "to_signed": "(_ fp.to_sbv 64)",
    "to_unsigned": "(_ fp.to_ubv 64)",
}  # fmt: skip
_WIDER = {16: (8, 23), 32: (11, 52), 64: (15, 112)}
"""The bits of the exponent and of the mantissa. Bitwuzla has only IEEE's own formats."""


def name_of(node: Node) -> str:
    if node.op != "const":
        return f"n{node.number}"
    return _number(node.least, node.bits) if node.bits > 1 else ("false", "true")[node.least]


def _number(value: int, bits: int) -> str:
    return f"(_ bv{value % (1 << bits)} {bits})"


def _sort(node: Node) -> str:
    return "Bool" if node.bits == 1 else f"(_ BitVec {node.bits})"


def _vector(node: Node) -> str:
    return f"(ite {name_of(node)} #b1 #b0)" if node.bits == 1 else name_of(node)


def _bit(text: str, number: int) -> str:
    return f"((_ extract {number} {number}) {text})"


def _format(bits: int) -> str:
    significand = MANTISSA_BITS[bits] + 1
    return f"{bits - significand} {significand}"


def _float(node: Node) -> str:
    return f"((_ to_fp {_format(node.bits)}) {name_of(node)})"


def _ldexp(node: Node) -> str:
    """Exact in the format of twice the size, and then rounded once."""
    width, point = _WIDER[node.bits]
    exponent, bias = name_of(node.args[1]), (1 << width - 1) - 1
    low, high = _number(-bias // 2, 32), _number(bias // 2, 32)
    clamped = (
        f"(ite (bvslt {exponent} {low}) {low} (ite (bvsgt {exponent} {high}) {high} {exponent}))"
    )
    biased = f"((_ extract {width - 1} 0) (bvadd {clamped} {_number(bias, 32)}))"
    wide = f"((_ to_fp {width} {point + 1}) RNE {_float(node.args[0])})"
    product = f"(fp.mul RNE {wide} (fp #b0 {biased} {_number(0, point)}))"
    return f"((_ to_fp {_format(node.bits)}) RNE {product})"


def _float_step(node: Node) -> str:
    """A float, but for a conversion to an integer."""
    op, mode = node.op, _MODES.get(node.detail, "RNE")
    if op in ("from_signed", "from_unsigned"):
        convert = "to_fp" if op == "from_signed" else "to_fp_unsigned"
        return f"((_ {convert} {_format(node.bits)}) {mode} {name_of(node.args[0])})"
    if op == "ldexp":
        return _ldexp(node)
    operator = _FLOAT_OPERATORS.get(op) or f"(_ to_fp {_format(node.bits)})"
    return f"({operator} {mode} {' '.join(map(_float, node.args))})"


def _bits_of_a_float(node: Node, lines: list[str], is_standard: bool) -> str:
    """The standard has no way from a float to its bits, so a variable must read as it."""
    text, nan = _float_step(node), _number(quiet_nan_bits(node.bits), node.bits)
    if not is_standard:
        return f"(let ((f {text})) (ite (fp.isNaN f) {nan} (fp.to_ieee_bv f)))"
    bits = f"bits{node.number}"
    lines.append(f"(declare-const {bits} {_sort(node)})")
    lines.append(f"(assert (= {text} ((_ to_fp {_format(node.bits)}) {bits})))")
    return f"(ite (fp.isNaN {text}) {nan} {bits})"


def _expression(node: Node) -> str:
    op, bits, args = node.op, node.bits, list(map(name_of, node.args))
    if op in _OPERATORS:
        return f"({op if bits == 1 and op in _LOGIC else _OPERATORS[op]} {' '.join(args)})"
    match op:
        case "extract":
            text = f"((_ extract {int(node.detail) + bits - 1} {node.detail}) {args[0]})"
            return f"(= {text} #b1)" if bits == 1 else text
        case "concat":
            return f"(concat {' '.join(map(_vector, node.args))})"
        case "sext":
            return f"((_ sign_extend {bits - node.args[0].bits}) {_vector(node.args[0])})"
        case "umulh":
            factors = " ".join(f"((_ zero_extend {bits}) {arg})" for arg in args)
            return f"((_ extract {2 * bits - 1} {bits}) (bvmul {factors}))"
        case "popcount":
            ones = " ".join(f"((_ zero_extend 6) {_bit(args[0], n)})" for n in range(bits))
            return f"((_ zero_extend {bits - 7}) (bvadd {ones}))"
        case "clz":
            text = _number(bits, bits)
            for n in range(bits):
                text = f"(ite (= {_bit(args[0], n)} #b1) {_number(bits - 1 - n, bits)} {text})"
            return text
    return _float_step(node)


def definitions(nodes: Sequence[Node], is_standard: bool = False) -> str:
    """Commands that name each of `nodes`, which come operands first."""
    lines, functions = [], dict[tuple[object, ...], str]()
    applied = (node for node in nodes if node.op == "apply")
    indexed = {node.detail for node in applied if any(arg.op != "const" for arg in node.args)}
    for node in nodes:
        if node.op == "const":
            continue
        # Words at constant addresses are plain variables, unless another address may be theirs.
        if node.op == "input" or (node.op == "apply" and node.detail not in indexed):
            lines.append(f"(declare-const {name_of(node)} {_sort(node)})")
            continue
        if node.op in ("apply", "libm"):
            signature = f"({' '.join(map(_sort, node.args))}) {_sort(node)}"
            key = (node.op, node.detail, signature)
            if key not in functions:
                functions[key] = f"{node.op}{len(functions)}"
                lines.append(f"(declare-fun {functions[key]} {signature})")
            text = f"({functions[key]} {' '.join(map(name_of, node.args))})"
        elif node.op in FLOAT_STEPS and node.op not in ("to_signed", "to_unsigned"):
            text = _bits_of_a_float(node, lines, is_standard)
        else:
            text = _expression(node)
        lines.append(f"(define-fun {name_of(node)} () {_sort(node)} {text})")
    return "".join(f"{line}\n" for line in lines)
