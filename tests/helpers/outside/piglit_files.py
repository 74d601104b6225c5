"""Finds piglit's compute tests. They come from Debian's package, and are never part of nirfuzz."""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from filelock import FileLock

from nirfuzz.harness.support.home import home
from nirfuzz.harness.support.programs import first_error, run

_COMPUTE_SECTION = re.compile(rb"^\[compute shader\]", re.MULTILINE)


class DownloadError(Exception):
    """apt cannot fetch piglit."""


def compute_tests():
    """Each test's file, by a name such as `tests/spec/arb_compute_shader/execution/basic-ssbo`."""
    root = next(Path("/usr/lib").glob("*/piglit/generated_tests"), None)
    root = root.parent if root else _unpacked()
    return {
        str(path.relative_to(root).with_suffix("")): path
        for path in sorted(root.rglob("*.shader_test"))
        if _COMPUTE_SECTION.search(path.read_bytes())
    }


def _unpacked():
    """The package takes 2 GB when it is installed, so only the compute tests are kept."""
    root = home() / "piglit"
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "piglit.lock"):
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=home()) as name:
                partial = Path(name) / "piglit"
                _extract(_download(Path(name)), partial)
                partial.rename(root)
    return root


def _download(folder):
    try:
        result = run(["apt-get", "download", "piglit"], folder)
    except FileNotFoundError:
        raise DownloadError("cannot download piglit without apt-get") from None
    if result.returncode:
        raise DownloadError(f"cannot download piglit: {first_error(result.stdout)}")
    return next(folder.glob("piglit_*.deb"))


def _extract(package, root):
    command = ["dpkg-deb", "--fsys-tarfile", package]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as unpacker:
        with tarfile.open(fileobj=unpacker.stdout, mode="r|") as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(".shader_test"):
                    text = archive.extractfile(member).read()
                    if _COMPUTE_SECTION.search(text):
                        path = root / member.name.partition("/piglit/")[2]
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(text)
        unpacker.communicate()
    if unpacker.returncode:
        raise DownloadError(f"cannot unpack {package.name}")
