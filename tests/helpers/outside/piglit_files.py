"""Finds piglit's shader tests. They come from Debian's package, and are never part of nirfuzz."""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from filelock import FileLock

from nirfuzz.harness.support.home import home
from nirfuzz.harness.support.programs import first_error, run

_COMPUTE_SECTION = re.compile(rb"^\[compute shader\]", re.MULTILINE)
_NOT_PLAYED = re.compile(rb"^\[(compute shader|vertex data)\]", re.MULTILINE)


class DownloadError(Exception):
    """apt cannot fetch piglit."""


def compute_tests():
    """Each test's file, by a name such as `tests/spec/arb_compute_shader/execution/basic-ssbo`."""
    return _tests("piglit", _COMPUTE_SECTION.search)


def graphics_tests():
    """Less those that bring vertex data, which are most of the package and cannot be played."""
    return _tests("piglit-graphics", lambda text: not _NOT_PLAYED.search(text))


def _tests(folder, is_wanted):
    root = next(Path("/usr/lib").glob("*/piglit/generated_tests"), None)
    root = root.parent if root else _unpacked(home() / folder, is_wanted)
    return {
        str(path.relative_to(root).with_suffix("")): path
        for path in sorted(root.rglob("*.shader_test"))
        if is_wanted(path.read_bytes())
    }


def _unpacked(root, is_wanted):
    """The package takes 2 GB when it is installed, so only the wanted tests are kept."""
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(home() / "piglit.lock"):
        if not root.exists():
            with tempfile.TemporaryDirectory(dir=home()) as name:
                partial = Path(name) / "piglit"
                _extract(_download(Path(name)), partial, is_wanted)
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


def _extract(package, root, is_wanted):
    command = ["dpkg-deb", "--fsys-tarfile", package]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as unpacker:
        with tarfile.open(fileobj=unpacker.stdout, mode="r|") as archive:
            for member in archive:
                if member.isfile() and member.name.endswith(".shader_test"):
                    text = archive.extractfile(member).read()
                    if is_wanted(text):
                        path = root / member.name.partition("/piglit/")[2]
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(text)
        unpacker.communicate()
    if unpacker.returncode:
        raise DownloadError(f"cannot unpack {package.name}")
