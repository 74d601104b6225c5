"""Decides whether two sets of settings are one campaign: for a resume, and for a merge."""

import math
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from itertools import combinations, product, starmap

from ...ir.errors import NirfuzzError
from ..model.reach import Reach
from .ledger import Ledger
from .settings import Settings
from .store import Store
from .summary import summarise

_NAMES = ("target", "baseline")
"""Builds are compared, and not what they are called."""
_LONGEST_VALUE = 60


def _difference(stored: Settings, given: Settings, ignored: Collection[str]) -> str:
    old, new = asdict(stored), asdict(given)
    for name in ("target_build", "baseline_build", *old):
        if old[name] != new[name] and name not in ignored:
            if name.endswith("_build"):
                role = name.removesuffix("_build")
                sides = [f"{s[role]} build {s[name]}" if s[name] else "none" for s in (old, new)]
                return f"its {role} was {sides[0]}, and not {sides[1]}"
            if name == "seeds":
                return "its --seeds were other shaders"
            if name == "presets":
                return "its --preset was another, or of another build"
            if name == "opcodes":
                return f"its --opcode was {','.join(old[name]) or 'not given'}"
            if name.startswith("shard"):
                return "its --shard was {shard}/{shards}".format(**old)
            value = str(old[name] or "the default" if name == "profile" else old[name])
            shown = value[:_LONGEST_VALUE] + "…" * (len(value) > _LONGEST_VALUE)
            return f"its --{'pass' if name == 'passes' else name} was {shown}"
    return ""


def begin(store: Store, settings: Settings, has_seed: bool) -> Settings:
    """Refuses another campaign's store. Without a seed of the user's, the stored one goes on."""
    if stored := store.settings:
        settings = settings if has_seed else replace(settings, seed=stored.seed)
        # A tree may have been edited since it was built.
        settings = replace(settings, differences=stored.differences, release=stored.release)
        reason = "it is a merge" if store.fact("parts") else _difference(stored, settings, _NAMES)
        if reason:
            raise NirfuzzError(f"cannot resume {store.folder}: {reason}; choose another --out")
    store.settings = settings
    store.restore_cases()
    return settings


def merge(sources: Sequence[Store], into: Store) -> None:
    summaries = list(map(summarise, sources))
    tally, tracebacks, ledger = into.tally(), dict[str, str](), Ledger(into)
    for source, summary in zip(sources, summaries, strict=True):
        tally.add(summary.tally)
        tracebacks |= summary.tracebacks
        ledger.take_in(Ledger(source))
    # The parts ran side by side.
    tally.seconds["wall"] = max(summary.tally.seconds["wall"] for summary in summaries)
    into.settings = replace(summaries[0].settings, shard=1, shards=1)
    into.set_tally(tally)
    into.set_fact("parts", [part for source in sources for part in _parts(source)])
    into.set_fact("tracebacks", tracebacks)
    into.set_fact("finished", all(summary.is_finished for summary in summaries))
    for name in ("description", "known", "omissions", "least_reach"):
        into.set_fact(name, sources[0].fact(name))
    sought = [entry for source in sources for entry in (source.fact("reached") or {}).items()]
    # Of two searches for one finding, the one that got farther stands.
    into.set_fact("reached", dict(sorted(sought, key=lambda e: -Reach(e[1]["reach"]).rank)))
    into.commit()


def _parts(store: Store) -> list[list[int]]:
    """The seed, shard and number of shards of each campaign in it."""
    settings = summarise(store).settings
    return store.fact("parts") or [[settings.seed, settings.shard, settings.shards]]


def check_can_merge(sources: Sequence[Store]) -> None:
    first, *others = map(summarise, sources)
    for other in others:
        ignored = (*_NAMES, "seed", "shard", "shards", "differences")
        if reason := _difference(other.settings, first.settings, ignored):
            raise NirfuzzError(f"cannot merge {other.folder} with {first.folder}: {reason}")
    for one, another in combinations(sources, 2):
        if any(starmap(_overlap, product(_parts(one), _parts(another)))):
            raise NirfuzzError(f"{one.folder} and {another.folder} ran some of the same cases")


def _overlap(part: list[int], other: list[int]) -> bool:
    (seed, shard, shards), (its_seed, its_shard, its_shards) = part, other
    return seed == its_seed and (shard - its_shard) % math.gcd(shards, its_shards) == 0
