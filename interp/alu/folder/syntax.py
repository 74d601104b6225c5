"""Parses a folder's C, one declaration at a time, so that what it never calls cannot stop it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Final, TypeAlias

from .numbers import (
    BOOL,
    DOUBLE,
    FLOAT,
    LONG,
    SIZE,
    Number,
    Scalar,
    UntranslatableError,
    integer,
    real,
)

Syntax: TypeAlias = Any
"""A node of pycparser's."""

TYPE_NAMES: Final = {
    **{f"int{bits}_t": Scalar("i", max(8, bits)) for bits in (1, 8, 16, 32, 64)},
    **{f"uint{bits}_t": Scalar("u", max(8, bits)) for bits in (1, 8, 16, 32, 64)},
    **dict.fromkeys(("bool", *(f"bool{bits}_t" for bits in (1, 8, 16, 32, 64))), BOOL),
    **dict.fromkeys(("size_t", "uintptr_t", "uintmax_t"), SIZE),
    **dict.fromkeys(("ssize_t", "intptr_t", "intmax_t"), LONG),
    "float16_t": FLOAT,
    "float32_t": FLOAT,
    "float64_t": DOUBLE,
}


@lru_cache(maxsize=4096)
def _parse(text: str, type_names: tuple[str, ...]) -> Syntax:
    # Most commands never need it.
    from pycparser import c_parser

    prelude = "".join(f"typedef int {name};" for name in type_names)
    try:
        return c_parser.CParser().parse(f"{prelude}\n{text}").ext[len(type_names)]
    except c_parser.ParseError as error:
        raise UntranslatableError(f"C that does not parse ({error})") from error


def parse(text: str, helpers: Mapping[str, str]) -> Syntax:
    """The first declaration of `text`."""
    names = (
        name
        for name in sorted(set(re.findall(r"[A-Za-z_]\w*", text)))
        if name in TYPE_NAMES or re.match(rf"(?s)typedef\b.*\b{name}\s*;$", helpers.get(name, ""))
    )
    return _parse(text, tuple(names))


def basic_type(words: list[str]) -> Scalar:
    """Of keywords, as a 64-bit Linux has them."""
    if "double" in words or "float" in words:
        if "long" in words:
            raise UntranslatableError("a long double")
        return DOUBLE if "double" in words else FLOAT
    if "_Bool" in words:
        return BOOL
    if unknown := set(words) - {"char", "short", "int", "long", "signed", "unsigned"}:
        raise UntranslatableError(f"the type {min(unknown)}")
    bits = 8 if "char" in words else 16 if "short" in words else 64 if "long" in words else 32
    return Scalar("u" if "unsigned" in words else "i", bits)


def literal(node: Syntax) -> Number:
    text = node.value.lower()
    if node.type == "string":
        # It only ever counts as true, in an assertion.
        return integer(1)
    if node.type in ("float", "double"):
        digits = text.removesuffix("f")
        value = float.fromhex(digits) if text.startswith("0x") else float(digits)
        return real(value, FLOAT if digits != text else DOUBLE)
    if not (found := re.fullmatch(r"(0x[\da-f]+|0b[01]+|\d+)([ul]*)", text)):
        raise UntranslatableError(f"the constant {node.value}")
    digits, suffix = found.groups()
    number = int(digits, 8) if re.fullmatch(r"0\d+", digits) else int(digits, 0)
    kinds = "u" if "u" in suffix else "iu" if digits[0] == "0" else "i"
    types = (Scalar(kind, bits) for bits in (32, 64)["l" in suffix :] for kind in kinds)
    return integer(number, next((t for t in types if number < 1 << t.bits - (t.kind == "i")), SIZE))
