"""Compiles terms to Python functions over NumPy lanes.

An n-bit term is an array of n-bit unsigned integers, and a 1-bit term an array of booleans. The
generated source holds only our own templates and numbers, never text from a shader.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from ..terms import Term
from . import numpy_floats
from .numpy_floats import FLOAT, SIGNED, UNSIGNED, Lanes

Compiled: TypeAlias = Callable[..., list[Lanes]]

_TEMPLATES = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "udiv": "{0} // {1}",
    "urem": "{0} % {1}",
    "umulh": "umulh({0}, {1})",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "shl": "{0} << {1}",
    "lshr": "{0} >> {1}",
    "ashr": "({0}.view(i{n}) >> {1}.view(i{n})).view(u{n})",
    "eq": "{0} == {1}",
    "ult": "{0} < {1}",
    "slt": "{0}.view(i{m}) < {1}.view(i{m})",
    "select": "where({0}, {1}, {2})",
    "zext": "{0}.astype(u{n})",
    "sext": "{0}.view(i{m}).astype(u{n})",
    "trunc": "{0}.astype(u{n})",
    "popcount": "popcount({0}).astype(u{n})",
    "clz": "clz({0})",
    "flt": "{0}.view(f{m}) < {1}.view(f{m})",
    "feq": "{0}.view(f{m}) == {1}.view(f{m})",
}


def _umulh(a: Lanes, b: Lanes) -> Lanes:
    low = 0xFFFFFFFF
    middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32)
    carry = (a & low) * (b >> 32) + (middle & low)
    high: Lanes = (a >> 32) * (b >> 32) + (middle >> 32) + (carry >> 32)
    return high


def _clz(a: Lanes) -> Lanes:
    span = 1
    while span < a.itemsize * 8:
        a = a | a >> span
        span *= 2
    zeros: Lanes = np.bitwise_count(~a).astype(a.dtype)
    return zeros


_NAMESPACE = {
    "where": np.where,
    "array": np.array,
    "full": np.full,
    "popcount": np.bitwise_count,
    "umulh": _umulh,
    "clz": _clz,
    "floats": numpy_floats,
    **{f"u{bits}": dtype for bits, dtype in UNSIGNED.items()},
    **{f"i{bits}": dtype for bits, dtype in SIGNED.items()},
    **{f"f{bits}": dtype for bits, dtype in FLOAT.items()},
}


def _expression(term: Term, args: list[str]) -> str:
    source_bits = term.args[0].bits
    if term.op == "trunc" and term.bits == 1:
        return f"({args[0]} & 1).astype(u1)"
    if term.op == "sext" and source_bits == 1:
        return f"-{args[0]}.astype(u{term.bits})"
    if term.op in _TEMPLATES:
        return _TEMPLATES[term.op].format(*args, n=term.bits, m=source_bits)
    return f"floats.{term.op}({', '.join(args)}, bits={term.bits}, detail={term.detail!r})"


def compile_terms(inputs: Sequence[Term], outputs: Sequence[Term]) -> Compiled:
    """A function from one array for each input to a list with one for each output."""
    names = {term: str(term.detail) for term in inputs}
    constants: dict[str, str] = {}
    statements: dict[str, str] = {}

    def name_of(term: Term) -> str:
        if term not in names:
            args = [name_of(arg) for arg in term.args]
            if term.op == "const":
                text = f"array({term.detail}, u{term.bits})"
            else:
                text = _expression(term, args)
            table, prefix = (
                (constants, "k") if all(a[0] == "k" for a in args) else (statements, "t")
            )
            names[term] = table.setdefault(text, f"{prefix}{len(table)}")
        return names[term]

    parameters = [names[term] for term in inputs]
    results = [
        f"full({parameters[0]}.shape, {name})" if name[0] == "k" else name
        for name in map(name_of, outputs)
    ]
    lines = [f"{name} = {text}" for text, name in constants.items()]
    lines.append(f"def kernel({', '.join(parameters)}):")
    lines += [f" {name} = {text}" for text, name in statements.items()]
    lines.append(f" return [{', '.join(results)}]")
    return _load("\n".join(lines))


@lru_cache(maxsize=1024)
def _load(source: str) -> Compiled:
    namespace = dict(_NAMESPACE)
    exec(source, namespace)
    kernel = namespace["kernel"]
    assert callable(kernel)
    return kernel
