"""Makes up for the `decl_var` lines that a pasted dump leaves out.

A deref gives a variable's name, mode and type. It does not give its binding, its location, its
qualifiers or its initialiser.
"""

import re
from collections.abc import Sequence
from typing import Final

from ..errors import UnsupportedError
from ..flags import Access, Mode
from ..nodes import Variable
from .old_names import SYSTEM_VALUES
from .parser import Parsed
from .syntax import listed

UNKNOWN_SET: Final = 31
"""The last that NIR can hold. It keeps a made-up binding apart from all that a dump can name."""
_BOUND = Mode.SSBO | Mode.UBO | Mode.IMAGE
_DECLARED = ("access", "descriptor_set", "binding", "driver_location", "format", "slot")


def declare_variables(versions: Sequence[Parsed]) -> list[str]:
    """Gives each undeclared variable the same facts in all versions, and says what it assumed."""
    undeclared = [var for version in versions for var in version.undeclared]
    if not undeclared:
        return []
    declared = {
        (var.name, var.mode): var
        for version in versions
        for var in version.shader.all_variables()
        if var not in version.undeclared
    }
    _refuse_numbered(versions)
    borrowed, made_up = [], []
    bindings: dict[str, int] = {}
    for version in versions:
        for var in version.undeclared:
            if twin := declared.get((var.name, var.mode)):
                _borrow(var, twin, version, versions)
                borrowed.append(f"'{var.name}'")
                continue
            made_up.append(var)
            if var.mode & _BOUND:
                var.descriptor_set = UNKNOWN_SET
                var.binding = bindings.setdefault(var.name, len(bindings))
                var.access = Access.RESTRICT * (var.mode != Mode.UBO)
            elif var.mode == Mode.SYSTEM and var.name in SYSTEM_VALUES:
                var.location = f"SYSTEM_VALUE_{SYSTEM_VALUES[var.name]}"
            elif var.mode == Mode.CONSTANT:
                raise UnsupportedError(
                    f"the text does not give the values of the constant '{var.name}'; "
                    "add its decl_var line"
                )
    notes = [f"assuming that both files declare {listed(borrowed)} alike"] * bool(borrowed)
    if made_up:
        names = listed(f"'{var.name}'" for var in made_up)
        notes.append(
            f"the text has no decl_var line for {names}, so each is assumed to be the same "
            "variable wherever it has that name, with no initialiser and overlapping no other"
        )
    return notes


def _borrow(var: Variable, twin: Variable, version: Parsed, versions: Sequence[Parsed]) -> None:
    for name in _DECLARED:
        setattr(var, name, getattr(twin, name))
    if var.type == twin.type:
        var.initializer = twin.initializer
        version.decimals += [
            value._replace(var=var) for v in versions for value in v.decimals if value.var is twin
        ]


def _refuse_numbered(versions: Sequence[Parsed]) -> None:
    """Each dump numbers its unnamed variables afresh, and only a declaration ties them together."""
    internal = Mode.TEMPS | Mode.SHARED
    numbered = [
        {
            v.name
            for v in version.shader.variables
            if re.search(r"#\d+$", v.name) and v.mode & ~internal
        }
        for version in versions
    ]
    undeclared = {var.name for version in versions for var in version.undeclared}
    for name in sorted((set.union(*numbered) - set.intersection(*numbered)) & undeclared):
        raise UnsupportedError(
            f"cannot tell which variable of the other file '{name}' is; add the decl_var lines"
        )
