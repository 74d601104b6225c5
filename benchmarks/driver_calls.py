"""How many of the pairs of a core pass and a driver that calls it the default set covers.

python benchmarks/driver_calls.py --target mesa-26.1

A driver is a folder of `src/` or `src/gallium/drivers/`. It calls a pass if its source names it.
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path

from nirfuzz.harness.targets.registry import open_target

_NOT_DRIVERS = ("compiler", "gallium", "mesa", "util", "vulkan")
_SOURCES = (".c", ".cpp", ".rs")
_MOST_SHOWN = 20


def driver_of(path: Path) -> str | None:
    """`path` starts inside `src/`."""
    if path.parts[:2] == ("gallium", "drivers"):
        return path.parts[2]
    return None if path.parts[0] in _NOT_DRIVERS else path.parts[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", default="mesa-26.1")
    with open_target(parser.parse_args().target) as target:
        root, specs = target.origin.source / "src", list(target.passes.values())
        is_default = dict.fromkeys(target.unavailable, False)
        is_default |= {spec.name: spec.in_default_set for spec in specs if not spec.is_analysis}
    callers = defaultdict[str, set[str]](set)
    for path in (path for path in root.rglob("*") if path.suffix in _SOURCES):
        if driver := driver_of(path.relative_to(root)):
            for name in re.findall(r"\bnir_(\w+)", path.read_text(errors="replace")):
                callers[name].add(driver)
    pairs = Counter({name: len(callers[name]) for name in is_default})
    left = Counter({name: count for name, count in pairs.items() if not is_default[name]})
    covered = pairs.total() - left.total()
    print(f"{covered} of {pairs.total()} pairs, or {100 * covered / pairs.total():.1f}%")
    print("most called of the rest:", *(f"{n}:{c}" for n, c in left.most_common(_MOST_SHOWN)))


if __name__ == "__main__":
    main()
