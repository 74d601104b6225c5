"""Checks for the system packages that drivers need, before any is compiled."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from ....ir.errors import NirfuzzError
from ...model.driver import Driver
from ...support.programs import run

NEEDS: Final = {
    "bison": "bison",
    "flex": "flex",
    "libdrm": "libdrm-dev",
    "libdrm_amdgpu": "libdrm-dev",
    "libelf": "libelf-dev",
    "zlib": "zlib1g-dev",
}
"""Debian's package for each program or pkg-config module."""
_OF_EVERY_BUILD = ("libdrm", "zlib")


def _is_met(need: str) -> bool:
    if shutil.which(need):
        return True
    has_pkg_config = shutil.which("pkg-config") is not None
    return has_pkg_config and not run(["pkg-config", "--exists", "--", need], Path.cwd()).returncode


def require_packages(drivers: Iterable[Driver]) -> None:
    needs = {*_OF_EVERY_BUILD, *(need for driver in drivers for need in driver.needs)}
    if not (missing := sorted(need for need in needs if not _is_met(need))):
        return
    names = (need.partition(" ")[0] for need in missing)
    packages = " ".join(sorted({NEEDS.get(name, name) for name in names}))
    # Debian 12's own libdrm is too old.
    newer = " (on Debian 12, with -t bookworm-backports)" * any(">" in need for need in missing)
    raise NirfuzzError(f"drivers need {', '.join(missing)}; run: apt-get install {packages}{newer}")
