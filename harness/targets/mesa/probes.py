"""Finds out what a tree offers by compiling snippets against it, never by its version number."""

import re
from collections.abc import Mapping
from pathlib import Path

from ...support.programs import failure
from .compile_cache import Compiler

_ERROR = re.compile(r"^probe_(\d+):\d+:\d+: error: (.*)", re.MULTILINE)
_ERROR_IN_MACRO = re.compile(
    r": error: (.*)\n(?:(?!.*: (?:error|warning): ).*\n)*?probe_(\d+):\d+:\d+: note: in expansion"
)


def failing_probes(
    probes: Mapping[str, str], header: str, compiler: Compiler, log: Path
) -> dict[str, str]:
    """The compiler's complaint about each function body in `probes` that does not compile.

    A body sees `shader` and `args`. All share one file, since reading `nir.h` takes most of the
    time. A compiler reports some errors only once, so the rest are compiled until they are clean.
    """
    keys = list(probes)
    failed: dict[str, str] = {}
    while True:
        functions = (
            f'#line 1 "probe_{number}"\n'
            f"int probe_{number}(nir_shader *shader, const uint32_t *args) {{ {probes[key]} }}\n"
            for number, key in enumerate(keys)
            if key not in failed
        )
        source = compiler.file_of("probes.c", header + "".join(functions))
        if (result := compiler.run(source, "-fsyntax-only")).is_clean:
            return failed
        errors = _ERROR.findall(result.messages)
        errors += [(number, text) for text, number in _ERROR_IN_MACRO.findall(result.messages)]
        if not errors:
            raise failure("compiling against NIR", result.messages, log)
        for number, text in errors:
            failed.setdefault(keys[int(number)], re.sub(r"; did you mean.*| \[-W.*", "", text))
