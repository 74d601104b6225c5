"""Reads the records of drivers: those that ship, and those of a user's file."""

import re
import tomllib
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from ....ir.errors import NirfuzzError, nearest_hint
from ....ir.text.scanner import Source
from ...model.driver import Api, Driver

_KINDS = {"meson": dict, "environment": dict, "needs": list, "lacks": list}
_REQUIRED = ("api", "meson", "library")


def driver_from(name: str, table: Any) -> Driver:
    """Raises `ValueError` for a table that is no record."""
    if not re.fullmatch(r"[a-z0-9_]{1,32}", name) or not isinstance(table, dict):
        raise ValueError("a driver is a table whose name has small letters, digits and '_'")
    keys = [field.name for field in fields(Driver)[1:]]
    for key, value in table.items():
        if key not in keys:
            raise ValueError(f"unknown key '{key}'{nearest_hint(key, keys)}")
        kind = _KINDS.get(key, str)
        parts = value.values() if isinstance(value, dict) else value
        if not isinstance(value, kind) or not all(isinstance(part, str) for part in parts):
            form = {dict: "a table of strings", list: "a list of strings", str: "a string"}[kind]
            raise ValueError(f"'{key}' must be {form}")
    for key in (key for key in _REQUIRED if key not in table):
        raise ValueError(f"it lacks '{key}'")
    if table["api"] not in tuple(Api):
        raise ValueError(f"'api' must be {' or '.join(Api)}")
    return replace(Driver(name, **table), api=Api(table["api"]))


def _drivers_in(path: Path) -> dict[str, Driver]:
    drivers, place = {}, ""
    try:
        for name, table in tomllib.loads(Source.read(path).text).items():
            place = f"[{name}]: "
            drivers[name] = driver_from(name, table)
    except ValueError as error:
        raise NirfuzzError(f"{path}: {place}{error}") from error
    return drivers


@cache
def shipped_drivers() -> dict[str, Driver]:
    return _drivers_in(Path(__file__).with_name("shipped.toml"))


def read_drivers(text: str) -> list[Driver]:
    """As `--drivers` takes them: names, and TOML files."""
    drivers: dict[str, Driver] = {}
    for word in filter(None, map(str.strip, text.split(","))):
        if word.endswith(".toml"):
            drivers |= _drivers_in(Path(word))
        elif word.lower() in shipped_drivers():
            drivers[word.lower()] = shipped_drivers()[word.lower()]
        else:
            known = ", ".join(shipped_drivers())
            hint = nearest_hint(word, shipped_drivers()) or f"; give {known} or a .toml file"
            raise NirfuzzError(f"unknown driver '{word}'{hint}")
    return list(drivers.values())
