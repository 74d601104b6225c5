"""What a log's steps add up to. It keeps counts and a few examples, however long the log is."""

import re
import shlex
import textwrap
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ...ir.stages import HEADER_PREFIX
from ..check.render import outcome_json
from ..model.verdict import Verdict
from ..support.files import make_folder, write_whole
from .doubts import spec_of
from .framing import Dump
from .steps import FirstDump, LogStep

_MOST_REASONS = 100
_PLACE = re.compile(r".*?:(\d+):\d+: ")


@dataclass
class Reason:
    """One cause of steps without a result, and how often it came up."""

    line: int
    """Where it was first met."""
    pass_name: str | None
    count: int = 0


@dataclass
class Tally:
    """The counts of a whole log."""

    verdicts: Counter[Verdict] = field(default_factory=Counter)
    first_dumps: int = 0
    doubted: int = 0
    blamed: dict[str, object] | None = None
    reasons: dict[tuple[Verdict, str], Reason] = field(default_factory=dict)
    """Why steps reached no result."""

    def add(self, step: LogStep) -> None:
        verdict, message = step.outcome.verdict, step.outcome.message
        self.verdicts[verdict] += 1
        self.doubted += step.is_doubted
        if verdict is Verdict.OK or verdict.is_defect or step.is_doubted:
            return
        place = _PLACE.match(message)
        key = verdict, message[place.end() :] if place else message
        if key not in self.reasons and len(self.reasons) >= _MOST_REASONS:
            key = verdict, "other reasons"
        first = Reason(int(place[1]) if place else step.line, step.pass_name)
        self.reasons.setdefault(key, first).count += 1


def describe_shader(dump: Dump) -> str:
    header = dump.header
    stage = header.get("shader", "").removeprefix(HEADER_PREFIX).lower()
    digest = (header.get("source_blake3") or header.get("source_sha1", "")).strip("{")[:10]
    parts = [stage, header.get("name"), header.get("label"), digest * bool(digest.strip("0x"))]
    return " ".join(filter(None, parts)) or "no header"


def step_json(step: LogStep) -> dict[str, object]:
    common = outcome_json(step.outcome)
    return {
        "pass": step.pass_name,
        **{key: common[key] for key in ("verdict", "message", "input", "difference", "notes")},
        "line": step.line,
        "before_line": step.before and step.before.line,
        "after_line": step.after and step.after.line,
        "shader": step.shader,
        "changed": step.changed,
        "doubted": step.is_doubted,
    }


def first_dump_json(first: FirstDump) -> dict[str, object]:
    name = first.dump.name
    return {
        "pass": name and name.text.removeprefix("nir_"),
        "line": first.dump.line,
        "shader": first.shader,
        "description": describe_shader(first.dump),
    }


def save(step: LogStep, folder: Path, options: list[str]) -> tuple[list[str], str]:
    """Write a step's two dumps. Gives the files, and the command that compares them again."""
    assert step.before
    assert step.after
    log = Path(step.after.path).name.partition(".")[0]
    folder /= re.sub(r"[^\w-]", "", f"{log[:60]}-line{step.line}-{step.pass_name or 'unknown'}")
    make_folder(folder)
    paths = []
    for name, dump in (("before.nir", step.before), ("after.nir", step.after)):
        write_whole(folder / name, textwrap.dedent(dump.source().text))
        paths.append(str(folder / name))
    spec = spec_of(step.pass_name or "")
    words = ["nirfuzz", "check", *paths, *(["--pass", spec.name] if spec else []), *options]
    return paths, shlex.join(words)
