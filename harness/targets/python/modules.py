"""Loads a user's own module of passes."""

import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from ....ir.errors import NirfuzzError
from ....ir.ownership import Pass


def names_a_module(name: str) -> bool:
    """Whether `name` is the path of a Python file, or a module that can be imported."""
    if name.endswith(".py"):
        return True
    if not all(part.isidentifier() for part in name.split(".")):
        return False
    if "" not in sys.path:
        sys.path.append("")
    return importlib.util.find_spec(name.partition(".")[0]) is not None


def _import(name: str) -> ModuleType:
    if not name.endswith(".py"):
        return importlib.import_module(name)
    path = Path(name).resolve()
    spec = importlib.util.spec_from_file_location(f"nirfuzz_target_{path.stem}", path)
    assert spec
    assert spec.loader
    # As for a script, the file's neighbours can be imported.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _declared(functions: Mapping[str, Pass]) -> dict[str, Pass]:
    return {name: found for name, found in functions.items() if hasattr(found, "is_nir_pass")}


def passes_in(name: str) -> Mapping[str, Pass]:
    """Its functions declared with `nir_pass` or, if none is, its public ones of one argument."""
    try:
        with redirect_stdout(sys.stderr):
            module = _import(name)
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
        place = f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames else ""
        raise NirfuzzError(
            f"cannot load the target {name}: {type(error).__name__}: {error}{place}"
        ) from error
    public = {
        function_name: function
        for function_name, function in inspect.getmembers(module, inspect.isfunction)
        if not function_name.startswith("_")
    }
    own = {n: function for n, function in public.items() if function.__module__ == module.__name__}
    # A package may only gather its passes. One that has its own imports others as helpers.
    declared = _declared(own or public)
    found = declared or {n: f for n, f in own.items() if len(inspect.signature(f).parameters) == 1}
    if not found:
        raise NirfuzzError(f"{name} defines no pass: expected a function that takes one shader")
    return found
