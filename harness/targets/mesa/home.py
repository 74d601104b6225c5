"""Where built targets live, and the manifest that describes each."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Final

from ....ir.errors import NirfuzzError
from ...passes.catalogue import CATALOGUE
from ...passes.declaring import HELPERS, found_pass
from ...passes.front_end import BEFORE_EXPORT, PREPARATION
from ...support.home import home
from ...wire.dialect import ENUMERATORS
from .signatures.saved import to_json

BRIDGE_SOURCES: Final = Path(__file__).parent / "bridge"
RULES_FILE: Final = "rules.json"


def is_target_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9_][\w.+-]{0,63}", name, re.ASCII) is not None


def target_folder(name: str) -> Path:
    return home() / "targets" / name


def built_targets() -> list[str]:
    return sorted(path.parent.name for path in home().glob("targets/*/manifest.json"))


@cache
def bridge_fingerprint() -> str:
    """Changes whenever a bridge built earlier would no longer fit this nirfuzz."""
    digest = hashlib.sha256()
    readers = (p for n in ("signatures", "drift") for p in BRIDGE_SOURCES.parent.glob(f"{n}/*.py"))
    for path in sorted(
        [*BRIDGE_SOURCES.glob("*.[ch]"), *HELPERS.glob("*.h"), *readers], key=lambda p: p.parts[-2:]
    ):
        digest.update(path.read_bytes())
    digest.update(Path(__file__).with_name("table_extractor.py").read_bytes())
    calls = to_json((*CATALOGUE.values(), found_pass("", None, {})))
    digest.update(repr((calls, PREPARATION, BEFORE_EXPORT, ENUMERATORS)).encode())
    return digest.hexdigest()


@dataclass
class Manifest:
    """A cache, not a stored format: `mesa build` writes it anew."""

    fingerprint: str
    version: str
    source: str
    rebuild_command: str
    features: list[str]
    options: list[str]
    """The fields of the compiler options, in the bridge's order."""
    option_flags: dict[str, int]
    passes: dict[str, Any]
    """The saved `PassSpec` of each, in the bridge's order."""
    extra_passes: dict[str, str]
    unavailable: dict[str, str]
    omissions: dict[str, Any]
    not_passes: dict[str, str]
    description: dict[str, Any]
    gaps: dict[str, str] = field(default_factory=dict)
    """Why each part of the bridge that the tree defeats was left out."""
    mends: list[Sequence[str]] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        partial = folder / "manifest.partial"
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(folder / "manifest.json")

    @classmethod
    def load(cls, name: str) -> "Manifest":
        try:
            fields = json.loads((target_folder(name) / "manifest.json").read_text())
            if fields["fingerprint"] == bridge_fingerprint():
                return cls(**fields)
            problem = f"was built by another nirfuzz; run: {fields['rebuild_command']}"
        except (OSError, ValueError, KeyError, TypeError):
            problem = "is damaged; build it again with nirfuzz mesa build"
        raise NirfuzzError(f"the target '{name}' {problem}")
