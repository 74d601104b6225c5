"""Fetches Mesa from Debian's source packages, leaving the system's apt set-up alone."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.version import InvalidVersion, Version

from ....ir.errors import NirfuzzError
from ...support.programs import Progress, first_error, run

NEWEST = "newest"

_SUITES = ("oldstable", "oldstable-backports", "stable", "stable-backports", "testing", "unstable")
_CODENAMES = ("bookworm", "bookworm-backports", "trixie", "trixie-backports", "forky", "sid")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def series_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def fetch_tarball(series: str, downloads: Path, progress: Progress) -> Path:
    """The newest upstream tarball of `series` that the mirror serves. It is fetched only once."""
    if not re.fullmatch(rf"\d+\.\d+|{NEWEST}", series):
        raise NirfuzzError(f"'{series}' is not a Mesa series; give one such as 25.0, or {NEWEST}")
    if cached := _tarballs(downloads, series):
        return cached[-1]
    if not shutil.which("apt-get"):
        raise NirfuzzError("--debian needs apt-get; elsewhere, give a Mesa checkout or tarball")
    downloads.mkdir(parents=True, exist_ok=True)
    progress("Reading Debian's source indexes")
    with _private_apt(downloads) as (options, folder):
        listing = run(["apt-cache", *options, "showsrc", "mesa"], folder).stdout
        offered = sorted(set(re.findall(r"^Version: (\S+)", listing, re.MULTILINE)), key=_order)
        wanted = [version for version in offered if series in (NEWEST, series_of(version))]
        if not wanted:
            known = ", ".join(dict.fromkeys(map(series_of, offered)))
            raise NirfuzzError(f"Debian has no Mesa {series}; it lists {known}")
        for version in reversed(wanted):
            progress(f"Downloading Mesa {version}")
            command = ["apt-get", *options, "source", "--download-only", f"mesa={version}"]
            if (result := run(command, folder)).returncode == 0:
                tarball = _tarballs(folder, series_of(version))[-1]
                return tarball.replace(downloads / tarball.name)
            progress(f"Debian lists Mesa {version}, but does not serve its files")
    cause = first_error(result.stdout)
    raise NirfuzzError(f"Debian lists Mesa {', '.join(wanted)}, but the download failed: {cause}")


def tarball_version(tarball: Path) -> str:
    return tarball.name.removeprefix("mesa_").partition(".orig")[0]


def _tarballs(folder: Path, series: str) -> list[Path]:
    found = [path for path in folder.glob(f"mesa_{series}.*.orig.tar.*") if path.suffix != ".asc"]
    return sorted(found, key=lambda path: _order(tarball_version(path)))


def _order(version: str) -> tuple[Version, str]:
    try:
        return Version(version.partition("-")[0].replace("~", "")), version
    except InvalidVersion:
        return Version("0"), version


def _mirror(folder: Path) -> str:
    """The Debian archive that apt is set up to use. That needs no earlier `apt-get update`."""
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"]
    for line in run(command, folder).stdout.splitlines():
        uri, _, release = line.rpartition(" ")
        if release in _SUITES or release in _CODENAMES:
            origin = ["apt-get", "indextargets", "--format", "$(ORIGIN)", f"Repo-URI: {uri}"]
            origins = run(origin, folder).stdout.split()
            if "Debian" in origins or (not origins and "debian" in uri):
                return uri
    raise NirfuzzError("apt has no Debian mirror set up; give a Mesa checkout or tarball instead")


@contextmanager
def _private_apt(parent: Path) -> Iterator[tuple[list[str], Path]]:
    """Options that point apt at fresh source indexes, and the folder that holds them."""
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        for part in ("lists/partial", "cache", "parts"):
            (folder / part).mkdir(parents=True)
        mirror, key = _mirror(folder), f"[signed-by={_KEYRING}]" if _KEYRING.exists() else ""
        lines = [f"deb-src {key} {mirror} {suite} main\n" for suite in _CODENAMES]
        (folder / "sources.list").write_text("".join(lines))
        options = [
            f"-oDir::Etc::sourcelist={folder}/sources.list",
            f"-oDir::Etc::sourceparts={folder}/parts",
            f"-oDir::State::Lists={folder}/lists",
            f"-oDir::Cache={folder}/cache",
        ]
        # One suite may be gone from the mirror, so only getting no index at all is a failure.
        update = run(["apt-get", *options, "update"], folder)
        if not any((folder / "lists").glob("*_Sources*")):
            raise NirfuzzError(f"cannot read Debian's source indexes: {first_error(update.stdout)}")
        yield options, folder
