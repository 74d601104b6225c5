"""Keeps what it takes to link a target's bridge again, without building anything of Mesa's."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from ....ir.errors import NirfuzzError
from .libraries import Flavour, Toolchain

_FILE_NAME = "relink.json"


class Built(NamedTuple):
    """What it takes to link a target's bridge again."""

    toolchain: Toolchain
    objects: list[Path]

    def save(self, folder: Path) -> None:
        tools = asdict(self.toolchain) | {"flavour": self.toolchain.flavour.value}
        (folder / _FILE_NAME).write_text(json.dumps([tools, self.objects], default=str))

    @classmethod
    def load(cls, folder: Path, sources: Iterable[Path]) -> "Built":
        """Refuses if a part has changed since, as the result would not be the same Mesa."""
        try:
            fields, objects = json.loads((path := folder / _FILE_NAME).read_text())
            fields |= {"folder": Path(fields["folder"]), "flavour": Flavour(fields["flavour"])}
            built = cls(tools := Toolchain(**fields), list(map(Path, objects)))
            archives = (tools.folder / word for word in tools.libraries if word.endswith(".a"))
            newest = max(part.stat().st_mtime for part in (*sources, *built.objects, *archives))
            if newest <= path.stat().st_mtime:
                return built
        except OSError:
            pass
        raise NirfuzzError("the target's tree or its build has changed since it was built")
