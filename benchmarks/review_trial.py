"""Runs `nirfuzz review` with its defaults on small merge requests, some faulty and some right.

python benchmarks/review_trial.py CHECKOUT [NUMBER ...]

CHECKOUT is a scratch git checkout of Mesa 26.1: each change is made in it, and then undone. A
review of a faulty change is stopped at its first finding. The first review builds the base.
"""

import argparse
import json
import subprocess
import time
import tomllib
from pathlib import Path
from typing import Any

CHANGES = tomllib.loads(Path(__file__).with_name("merge_requests.toml").read_text())["change"]


def edited_files(change: dict[str, Any], folder: Path) -> dict[Path, str]:
    like = [other for other in CHANGES if other["name"] == change.get("like")]
    texts = edited_files(like[0], folder) if like else {}
    for edit in change["edit"]:
        path = folder / edit["file"]
        old = texts.get(path) or (path.read_text() if path.exists() else "")
        if "before" in edit:
            at = old.rindex(edit["before"])
            texts[path] = old[:at] + edit["text"] + old[at:]
        elif "replace" in edit:
            at = old.index(edit["replace"])
            texts[path] = old[:at] + edit["text"] + old[at + len(edit["replace"]) :]
        else:
            texts[path] = edit["text"]
    return texts


def review(tree: Path, stops_early: bool) -> str:
    command = ["nirfuzz", "review", str(tree), "--json"]
    started, first, last_line = time.monotonic(), "", ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout and run.stderr
        has_campaign = False
        for last_line in run.stderr:
            has_campaign |= last_line.startswith("Fuzzing")
            if last_line.startswith("found:") and not first:
                first = f", the first after {time.monotonic() - started:.0f} s"
            if first and has_campaign and stops_early and not last_line.startswith("Fuzzing"):
                run.terminate()
                break
        text = run.communicate()[0]
    if not text:
        return f"exit {run.returncode}: {last_line.strip()}"
    report = json.loads(text)
    verdicts = [f"{finding['verdict']} in {finding['pass']}" for finding in report["findings"]]
    never_ran = f"{len(report['never_ran'])} lines never ran"
    return f"exit {run.returncode}, findings {verdicts}{first}; {never_ran}; in {report['out']}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("numbers", type=int, nargs="*", default=range(len(CHANGES)))
    arguments = parser.parse_args()
    for number in arguments.numbers:
        change = CHANGES[number]
        texts = edited_files(change, arguments.checkout / "src/compiler/nir")
        originals = {path: path.read_bytes() for path in texts if path.exists()}
        try:
            for path, text in texts.items():
                path.write_text(text)
            result = review(arguments.checkout, change["faulty"])
        finally:
            for path in texts:
                path.write_bytes(originals[path]) if path in originals else path.unlink()
        kind = "faulty" if change["faulty"] else "right"
        print(f"{number:>2} {kind:<6} {change['name']}\n   {result}", flush=True)


if __name__ == "__main__":
    main()
