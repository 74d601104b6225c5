"""What a target leaves out of campaigns, which every report must own up to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

LACKED: Final = "this Mesa does not have it"


@dataclass(frozen=True)
class Omissions:
    """Passes that do not run, and arguments that are not drawn. It is plain JSON."""

    dropped: Mapping[str, str] = field(default_factory=dict)
    """Known passes, new ones and headers that should work and do not, each with the reason."""
    lacked: Sequence[str] = ()
    """Known passes of other releases."""
    undrawable: Mapping[str, str] = field(default_factory=dict)
    """Released passes that nirfuzz does not know and cannot call, each with the reason."""
    only_by_name: Sequence[str] = ()
    """Passes that can run, but are not in the default set."""
    partly_drawn: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By pass, a note on each argument that keeps one value."""
    parts: Mapping[str, str] = field(default_factory=dict)
    """What the bridge cannot take or check in this tree, each with the reason."""

    def for_campaign(self, passes: Collection[str]) -> "Omissions":
        return replace(
            self,
            only_by_name=[name for name in self.only_by_name if name not in passes],
            partly_drawn={n: notes for n, notes in self.partly_drawn.items() if n in passes},
        )

    def lines(self) -> list[str]:
        """A line for each surprise, and one for each kind of thing that is usual."""
        lines = [f"left out {name}: {reason}" for name, reason in self.dropped.items()]
        lines += [f"left out {part}: {reason}" for part, reason in self.parts.items()]
        lines += [f"{name}: {note}" for name, notes in self.partly_drawn.items() for note in notes]
        if self.lacked:
            lines.append(f"known passes that this Mesa lacks: {', '.join(self.lacked)}")
        if self.undrawable:
            names = ", ".join(self.undrawable)
            lines.append(f"passes that cannot be called (`nirfuzz passes` says why): {names}")
        if self.only_by_name:
            count = len(self.only_by_name)
            lines.append(f"passes that run only when named (`nirfuzz passes` lists them): {count}")
        return lines
