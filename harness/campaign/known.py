"""The known-defects file: buckets that must not fail a nightly job."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Final

import tomli_w

from ...ir.errors import NirfuzzError, nearest_hint
from ...ir.text.scanner import Source
from ..check.failing import Symptom
from ..check.replay import run_case
from ..model.case import Case
from ..model.target import Target
from ..model.verdict import Verdict
from ..passes.catalogue import BY_ANY_NAME
from ..reduction.shape import (
    PLAIN,
    explains,
    needs_unreachable_code,
    only_moves_stage_values,
    with_hidden_branch,
    without_details,
)
from ..support.files import read_toml, write_whole
from .buckets import is_echo
from .kinds import is_of_kind, may_run
from .tasks import Sample

FORMAT: Final = 1
_KINDS = {"pass": str, "verdict": str, "signature": str, "shape": list, "note": str, "case": str}


@dataclass(frozen=True)
class KnownDefect:
    """A field that is `None` matches anything."""

    pass_name: str
    verdict: str | None = None
    signature: str | None = None
    shape: list[str] | None = None
    note: str = ""
    case: str = ""
    is_gone: bool = False
    """Whether its case has been seen to pass. It then excuses nothing."""
    is_shipped: bool = False
    """Whether it comes from nirfuzz's corpus, and not from the user's file."""
    cause: str = ""
    """Of a shipped one: the name that it shares with the other symptoms of its cause."""

    def matches(self, sample: Sample) -> bool:
        name, verdict, signature = sample.symptom
        shape = frozenset(self.shape or ())
        if self.is_gone:
            return False
        is_within = may_run(name, self.pass_name) if self.is_shipped else name == self.pass_name
        if is_within and is_echo(sample, self.verdict, shape):
            return True
        own = Symptom(self.pass_name, Verdict(self.verdict or verdict), self.signature or signature)
        if self.is_shipped:
            if needs_unreachable_code(shape):
                return needs_unreachable_code(sample.shape)
            # A contract's signature says what a plain case has no words for.
            is_bare = verdict is Verdict.CONTRACT or only_moves_stage_values(sample.shape)
            seen = sample.shape | {PLAIN} if is_bare else sample.shape
            return is_of_kind(sample.symptom, own) and explains(shape, with_hidden_branch(seen))
        words = without_details(sample.shape)
        # Tonight's reduction may have got rid of one more thing than the one in the file.
        is_plainer = explains(words, shape) and len(shape - words) == 1
        has_no_shape = verdict is Verdict.CONTRACT and not words
        return sample.symptom == own and (
            explains(shape, sample.shape) or is_plainer or has_no_shape
        )

    def retried_on(self, target: Target) -> "KnownDefect":
        if not self.case:
            return self
        verdict = run_case(Case.parse(Source(self.case)), target).verdict
        return replace(self, is_gone=verdict is Verdict.OK)


def read_known(path: Path) -> list[KnownDefect]:
    table = read_toml(path)
    version, entries = table.pop("format", None), table.pop("defect", [])
    if type(version) is not int or version < 1:
        raise NirfuzzError(f"{path}: a known-defects file starts with 'format = {FORMAT}'")
    if version > FORMAT:
        raise NirfuzzError(f"{path} has format {version}, and this nirfuzz reads up to {FORMAT}")
    if table or not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
        raise NirfuzzError(f"{path}: after the format, there may only be [[defect]] tables")
    return [read_entry(fields, f"{path}: defect {n}") for n, fields in enumerate(entries, 1)]


def read_entry(fields: dict[str, Any], place: str) -> KnownDefect:
    for key, value in fields.items():
        if key not in _KINDS:
            raise NirfuzzError(f"{place}: unknown key '{key}'{nearest_hint(key, _KINDS)}")
        if not isinstance(value, _KINDS[key]) or not all(isinstance(part, str) for part in value):
            kind = "a list of strings" if key == "shape" else "a string"
            raise NirfuzzError(f"{place}: {key} must be {kind}")
    if "pass" not in fields:
        raise NirfuzzError(f"{place} names no pass")
    if (verdict := fields.get("verdict", Verdict.CRASH)) not in list(Verdict):
        raise NirfuzzError(f"{place}: unknown verdict '{verdict}'{nearest_hint(verdict, Verdict)}")
    if fields.get("case"):
        case = Case.parse(Source(fields["case"], f"{place}, case"))
        if not case.passes:
            raise NirfuzzError(f"{place}: its case names no pass")
    name = fields.pop("pass").removeprefix("nir_")
    return KnownDefect(BY_ANY_NAME[name].name if name in BY_ANY_NAME else name, **fields)


def add_known(path: Path, samples: Sequence[Sample], note: str) -> None:
    """Appends, so that the comments in the file stay."""
    text = Source.read(path).text if path.exists() else f"format = {FORMAT}\n"
    for sample in samples:
        name, verdict, signature = sample.symptom
        fields: dict[str, object] = {"pass": name, "verdict": str(verdict), "signature": signature}
        fields |= {"shape": sorted(words)} if (words := without_details(sample.shape)) else {}
        fields |= {"note": note, "case": sample.text}
        text = f"{text.rstrip()}\n\n[[defect]]\n{tomli_w.dumps(fields, multiline_strings=True)}"
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise NirfuzzError(f"{path}: to add to it, write its list as [[defect]] tables") from None
    write_whole(path, text)
