"""What sets a target apart from its baseline, in terms that the generator can aim at."""

import json
from dataclasses import asdict, dataclass
from typing import Self


@dataclass(frozen=True)
class Differences:
    """Half of a campaign's shaders are made for these."""

    rules: tuple[str, ...] = ()
    """The keys of those that differ, or whose predicates do."""
    operations: tuple[str, ...] = ()
    """Opcodes and intrinsics that are defined otherwise."""
    opcodes: tuple[str, ...] = ()
    """Those that the C code names beside its differing lines. So too the numbers and options."""
    numbers: tuple[float, ...] = ()
    options: tuple[str, ...] = ()
    is_about_stages: bool = False
    """Whether that code names something that only a graphics stage has."""

    def text(self) -> str:
        return json.dumps(asdict(self)) if self != type(self)() else ""

    @classmethod
    def read(cls, text: str) -> Self:
        fields = json.loads(text or "{}")
        return cls(**fields | {n: tuple(v) for n, v in fields.items() if isinstance(v, list)})
