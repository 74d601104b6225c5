"""Finds a program that a Python package brings, however pip laid the package out."""

from importlib.metadata import distribution
from pathlib import Path

from ..ir.errors import NirfuzzError


def packaged_program(package_name: str, name: str) -> Path:
    """That of the installed package, whatever else is on the PATH."""
    package = distribution(package_name)
    listed = [file for file in package.files or () if file.name == name]
    # `pip install --target` moves programs beside the packages, and leaves its record as it was.
    for place in (f"bin/{name}", *map(str, listed)):
        if (path := Path(str(package.locate_file(place)))).is_file():
            return path.resolve()
    raise NirfuzzError(
        f"the {package_name} package lacks its {name} program; install it again with pip"
    )
