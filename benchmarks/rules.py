"""Times `nirfuzz rules` with no proof cached, and gives the share of the rules that it decides.

python benchmarks/rules.py --target mesa-26.1 --jobs 2

Its arguments are those of the command.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from nirfuzz.harness.support.home import home

_UNDECIDED = ("ok", "unknown", "unsupported", "vacuous")


def main() -> None:
    command = [Path(sys.executable).with_name("nirfuzz"), "rules", *sys.argv[1:], "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        for folder in filter(Path.is_dir, home().iterdir()):
            Path(scratch, folder.name).symlink_to(folder)
        started = time.monotonic()
        done = subprocess.run(
            command, env=os.environ | {"NIRFUZZ_HOME": scratch}, stdout=subprocess.PIPE
        )
    seconds, rules = time.monotonic() - started, json.loads(done.stdout)["rules"]
    for has_floats, title in ((False, "integer and boolean"), (True, "float")):
        kinds = Counter(
            " ".join(filter(None, (rule["verdict"], rule["verdict"] == "proved" and rule["basis"])))
            for rule in rules
            if rule["floats"] == has_floats
        )
        print(f"{kinds.total()} {title}:", ", ".join(f"{n} {k}" for k, n in kinds.most_common()))
    undecided = [rule for rule in rules if rule["verdict"] in _UNDECIDED]
    for rule in undecided:
        print(f"  {rule['verdict']}: {rule['rule']}: {rule['reason']}")
    print(f"{1 - len(undecided) / len(rules):.1%} of {len(rules)} decided, in {seconds:.0f} s")


if __name__ == "__main__":
    main()
