"""Where a target's built drivers live, and what each is made of."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Final

from ....ir.errors import NirfuzzError, nearest_hint
from ...model.driver import Driver
from ...support.files import write_whole
from ..mesa.home import Manifest, bridge_fingerprint, target_folder
from .roster import driver_from, shipped_drivers

NATIVE_SOURCES: Final = Path(__file__).parent / "native"
_RECORD, _WANTED = "driver.json", "drivers.json"


def driver_folder(target: str, driver: str) -> Path:
    return target_folder(target) / "drivers" / "built" / driver


def fingerprint(target: str) -> str:
    """Changes with nirfuzz's own C, and with the NIR that the target was built from."""
    return hashlib.sha256(_own_code() + (target_folder(target) / "bridge").read_bytes()).hexdigest()


@cache
def _own_code() -> bytes:
    sources = (path.read_bytes() for path in sorted(NATIVE_SOURCES.glob("*.[ch]")))
    return b"".join([bridge_fingerprint().encode(), *sources])


@dataclass(frozen=True)
class BuiltDriver:
    """A cache, not a stored format. Its files lie beside it."""

    driver: Driver
    fingerprint: str
    build: str
    """A short digest of its compiler's code."""
    passes: list[str]
    """All that its code calls through `NIR_PASS`."""
    library: str
    loader: str
    shim: str

    def save(self, folder: Path) -> None:
        write_whole(folder / _RECORD, json.dumps(asdict(self)))

    @classmethod
    def read(cls, folder: Path) -> "BuiltDriver":
        fields = json.loads((folder / _RECORD).read_text())
        record = fields.pop("driver")
        return cls(driver_from(record.pop("name"), record), **fields)


def built_drivers(target: str) -> dict[str, BuiltDriver]:
    built = {}
    for record in sorted(driver_folder(target, "").glob(f"*/{_RECORD}")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            built[record.parent.name] = BuiltDriver.read(record.parent)
    return built


def want_drivers(target: str, drivers: Sequence[Driver]) -> None:
    """So that a build that fails or is interrupted does not forget them."""
    # One that ships goes by its name, and so follows nirfuzz's upgrades.
    records = [d.name if d == shipped_drivers().get(d.name) else asdict(d) for d in drivers]
    write_whole(target_folder(target) / _WANTED, json.dumps(records))


def wanted_drivers(target: str) -> list[Driver]:
    if not (path := target_folder(target) / _WANTED).exists():
        return []
    return [
        shipped_drivers()[each] if isinstance(each, str) else driver_from(each.pop("name"), each)
        for each in json.loads(path.read_text())
    ]


def load_driver(target: str, name: str) -> BuiltDriver:
    built, command = built_drivers(target), Manifest.load(target).rebuild_command
    if name not in built:
        advice = nearest_hint(name, built) or f"; it has: {', '.join(built) or 'none'}"
        if shipped_drivers().keys() >= {*built, name}:
            advice = f"; build it with: {command} --drivers {','.join([*built, name])}"
        raise NirfuzzError(f"the target '{target}' has no driver '{name}'{advice}")
    if built[name].fingerprint != fingerprint(target):
        raise NirfuzzError(f"the driver '{name}' is older than its target; run: {command}")
    return built[name]
