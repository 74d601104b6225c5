"""Turns signatures and what is made of them into JSON and back, for a target's folder."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from .....ir import traits
from ....model import c_call, parameters, pass_spec
from . import c_types

_CLASSES = {
    name: value
    for module in (c_call, parameters, pass_spec, traits, c_types)
    for name, value in vars(module).items()
    if isinstance(value, type) and value.__module__ == module.__name__
}


def to_json(value: object) -> Any:
    """A list is a tag, and then the contents."""
    if isinstance(value, Enum):
        return [type(value).__name__, value.value]
    if is_dataclass(value):
        return [type(value).__name__, *(to_json(getattr(value, f.name)) for f in fields(value))]
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return ["tuple", *map(to_json, value)]
    if isinstance(value, frozenset):
        return ["set", *sorted(value)]
    return value


def from_json(saved: Any) -> Any:
    if isinstance(saved, dict):
        return {key: from_json(item) for key, item in saved.items()}
    if not isinstance(saved, list):
        return saved
    tag, contents = saved[0], map(from_json, saved[1:])
    if tag in ("tuple", "set"):
        return tuple(contents) if tag == "tuple" else frozenset(contents)
    return _CLASSES[tag](*contents)
