"""Compiles the VM for one Mesa tree's numbering, unless that has been done."""

import hashlib
import os
import platform
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from ....ir.errors import NirfuzzError
from ...support.home import home
from ...support.programs import failure, run
from ...wire.dialect import Dialect
from .tables import headers

SOURCES = Path(__file__).parent / "native"
# Floats must round at each operation, and in the mode that is set at the time.
_FLAGS = ("-std=gnu11", "-ffp-contract=off", "-frounding-math", "-fno-math-errno")
_FAST = ("-O3", "-flto")
_WIDE_VECTORS = ("avx2", "bmi2", "fma", "popcnt")


def _processor_flags() -> list[str]:
    """Not `-march=native`, so that nearly all machines that share a build can share this too."""
    info = Path("/proc/cpuinfo")
    has_all = info.exists() and set(_WIDE_VECTORS) <= set(info.read_text().split())
    return [f"-m{name}" for name in _WIDE_VECTORS if has_all]


def build_vm(dialect: Dialect, flags: Sequence[str] = _FAST) -> Path:
    """The library. Its name follows from all that goes into it, so it is never out of date."""
    generated = headers(dialect)
    flags = [*_FLAGS, *flags, *_processor_flags()]
    sources = [path.read_bytes() for path in sorted(SOURCES.glob("*.[ch]"))]
    digest = hashlib.sha256(repr((generated, flags, sources, platform.machine())).encode())
    library = home() / "vm" / f"{digest.hexdigest()[:16]}.so"
    if not library.exists():
        library.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(library.parent / ".lock"):
            if not library.exists():
                _compile(generated, flags, library)
    return library


def _compile(generated: dict[str, str], flags: Sequence[str], library: Path) -> None:
    compiler = shlex.split(os.environ.get("CC", ""))
    compiler = compiler or [next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")]
    if not shutil.which(compiler[0]):
        raise NirfuzzError(
            f"the native VM is not built for this machine, and '{compiler[0]}' does not exist; "
            "install a C compiler, or pass --interpreter numpy"
        )
    with tempfile.TemporaryDirectory(dir=library.parent) as name:
        folder = Path(name)
        for header, text in generated.items():
            (folder / header).write_text(text)
        command = [*compiler, *flags, "-shared", "-fPIC", "-fvisibility=hidden", "-I.", "-ovm.so"]
        result = run([*command, *sorted(SOURCES.glob("*.c")), "-lm"], folder)
        if result.returncode:
            raise failure("compiling the native VM", result.stdout, library.parent / "build.log")
        (folder / "vm.so").replace(library)
