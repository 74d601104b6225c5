"""Stands in for glslang while drivers are built, and makes each of their own shaders empty.

Those are for ray tracing, ASTC and soft floats, which no pipeline of ours uses. They need a newer
glslang than stable distributions have.
"""

import argparse
from pathlib import Path

_MAGIC = "0x07230203"


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--version", action="version", version="Glslang Version: 11:15.0.0")
    parser.add_argument("-o", type=Path)
    parser.add_argument("--variable-name")
    parser.add_argument("--depfile", type=Path)
    given, _ = parser.parse_known_args()
    name = given.variable_name
    given.o.write_text(
        f"#pragma once\nconst uint32_t {name}[] = {{{_MAGIC}}};\n" if name else _MAGIC
    )
    if given.depfile:
        given.depfile.write_text(f"{given.o}:\n")


if __name__ == "__main__":
    main()
