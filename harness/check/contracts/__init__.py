"""The promises that a pass is held to, one to a module. `contract.py` says what one is."""

from functools import lru_cache
from importlib import import_module
from typing import Final

from ....ir.errors import NirfuzzError, nearest_hint
from ...model.pass_spec import PassSpec
from .contract import Contract

_MODULES = (
    "survival",
    "refinement",
    "ordering",
    "obligations",
    "float_flags",
    "progress",
    "settling",
    "zeroing",
    "postconditions",
    "bases",
    "facts",
    "cycles",
    "qualifiers",
)
"""In the order in which they judge a step, and under the names that a `PassSpec` uses."""

CONTRACTS: Final[dict[str, Contract]] = {
    name: import_module(f".{name}", __name__).CONTRACT for name in _MODULES
}


@lru_cache(maxsize=1024)
def contracts_of(spec: PassSpec) -> tuple[Contract, ...]:
    """Those that bind the pass. No mistake in its declaration may leave a promise unchecked."""
    for name, terms in spec.contracts.items():
        declares = f"{spec.name} declares the"
        if (contract := CONTRACTS.get(name)) is None:
            raise NirfuzzError(
                f"{declares} unknown contract '{name}'{nearest_hint(name, CONTRACTS)}"
            )
        if not contract.binds(spec):
            raise NirfuzzError(f"{declares} contract '{name}', which its other facts decide")
        if set(terms) - set(contract.optional_terms) != set(contract.terms):
            known = contract.terms + contract.optional_terms
            raise NirfuzzError(f"{declares} contract '{name}', whose terms are {known}")
    return tuple(contract for contract in CONTRACTS.values() if contract.binds(spec))
