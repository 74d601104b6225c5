"""Finds what differs between two builds of Mesa, where there is no git history to ask."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from ...generators.options import DRAWN_OPTIONS
from ...generators.rules.changes import rules_using
from ..campaign.differences import Differences
from ..model.target import Target
from .aim import LINES_AFTER, LINES_BEFORE, OPTION, numbers_in, opcodes_in
from .c_source import SourceFile
from .changed_operations import changed_operations

_NIR = "src/compiler/nir"
_MOST_FILES, _MOST_NAMES = 12, 100
"""Builds that differ in more are of two releases, and no aim would help."""
_OF_A_STAGE = re.compile(
    r"MESA_SHADER_(?!COMPUTE|KERNEL)|nir_var_shader_(in|out)|nir_texop|"
    r"nir_intrinsic_\w*(input|output|terminate|demote|helper|dd[xy]|emit_vertex|interp|bary)"
)


def _differing_files(ours: Path, theirs: Path) -> Iterator[tuple[SourceFile, SourceFile]]:
    for path in sorted((ours / _NIR).glob("*.[ch]")):
        twin = theirs / _NIR / path.name
        if twin.exists() and path.read_bytes() != twin.read_bytes():
            new, old = (SourceFile(path.name, p.read_text(errors="replace")) for p in (path, twin))
            yield new, old


def _around_differences(file: SourceFile, other: SourceFile) -> Iterator[tuple[str, str]]:
    """For each place where `file` parts from `other`: its function's name, and the lines nearby."""
    ours, theirs = ([line.strip() for line in side.lines] for side in (file, other))
    for _, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        is_code = "".join(ours[start:end]) != "".join(theirs[other_start:other_end])
        if is_code and (inside := file.definition_at(start)):
            first = max(inside.first, start - LINES_BEFORE)
            yield inside.name, "\n".join(file.lines[first : min(inside.last, end + LINES_AFTER)])


def _few(names: tuple[str, ...]) -> tuple[str, ...]:
    return names if len(names) <= _MOST_NAMES else ()


def differences_between(target: Target, baseline: Target) -> Differences:
    """The trees are read as they are now. That they were built otherwise only blunts the aim."""
    if not target.origin or not baseline.origin or target.driver:
        return Differences()
    files = list(_differing_files(target.origin.source, baseline.origin.source))
    if len(files) > _MOST_FILES:
        return Differences()
    # A guard that is gone is named only by the baseline.
    places = [
        p for pair in files for sides in (pair, pair[::-1]) for p in _around_differences(*sides)
    ]
    near = "\n".join(text for _, text in places)
    rules = [key for key in target.rule_keys if key not in baseline.rule_keys]
    if any(new.path.endswith("search_helpers.h") for new, _ in files):
        users = rules_using(target.rule_book().rules, predicates=dict(places))
        rules += (rule.key for rule in users if rule.key in target.rule_keys)
    return Differences(
        _few(tuple(dict.fromkeys(rules))),
        _few(changed_operations(target, baseline)),
        opcodes_in(near),
        numbers_in(near),
        tuple(sorted(DRAWN_OPTIONS.intersection(OPTION.findall(near)))),
        bool(_OF_A_STAGE.search(near)),
    )
