"""A Mesa source tree: recognising one, unpacking one, and reading what it declares."""

import os
import re
import shutil
import tarfile
import tempfile
import zlib
from dataclasses import dataclass
from lzma import LZMAError
from pathlib import Path

from ....ir.errors import NirfuzzError
from ...passes.catalogue import RULE_SCRIPT
from ...support.programs import Progress

NIR_FOLDER = "src/compiler/nir"
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


def _code(path: Path) -> str:
    return _COMMENT.sub("", path.read_text(errors="replace")) if path.is_file() else ""


@dataclass(frozen=True)
class MesaTree:
    """A folder of Mesa's source, which is only ever read."""

    root: Path

    @classmethod
    def at(cls, root: Path, shown_as: Path | None = None) -> "MesaTree":
        for part in ("meson.build", "VERSION", f"{NIR_FOLDER}/nir.h"):
            if not (root / part).is_file():
                raise NirfuzzError(f"{shown_as or root} is not a Mesa tree: it has no {part}")
        tree = cls(root.resolve())
        if "decl_reg" not in (root / NIR_FOLDER / "nir.h").read_text(errors="replace") or re.search(
            r"\bnir_ssa_def\b", _code(root / NIR_FOLDER / "nir.h")
        ):
            raise NirfuzzError(f"Mesa {tree.version} is too old: the bridge needs nir_def (23.3)")
        return tree

    @classmethod
    def unpack(cls, tarball: Path, root: Path, progress: Progress) -> "MesaTree":
        """Unpack into `root`, unless it already holds this tarball, perhaps with edits."""
        status = tarball.stat()
        stamp, identity = root / ".nirfuzz-unpacked", f"{tarball.name} {status.st_size}"
        identity += f" {zlib.crc32(tarball.read_bytes())}"
        if not stamp.exists() or stamp.read_text() != identity:
            progress(f"Unpacking {tarball.name}")
            with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
                try:
                    with tarfile.open(tarball) as archive:
                        _extract_files(archive, Path(scratch))
                except (tarfile.TarError, EOFError, LZMAError, zlib.error) as error:
                    reason = str(error).splitlines()[0].rstrip(":")
                    raise NirfuzzError(f"{tarball} is not a whole tarball: {reason}") from error
                entries = list(Path(scratch).iterdir())
                unpacked = cls.at(entries[0] if len(entries) == 1 else Path(scratch), tarball)
                shutil.rmtree(root, ignore_errors=True)
                root.mkdir()
                for entry in unpacked.root.iterdir():
                    entry.rename(root / entry.name)
            stamp.write_text(identity)
        return cls.at(root)

    @property
    def version(self) -> str:
        return (self.root / "VERSION").read_text().strip()

    @property
    def nir_folder(self) -> Path:
        return self.root / NIR_FOLDER

    @property
    def algebraic_rules(self) -> Path:
        return self.root / NIR_FOLDER / RULE_SCRIPT

    def option_flags(self) -> dict[str, int]:
        """The values of the one-bit enumerators that compiler options are made of.

        Read without a compiler, as rules can be proved with no build.
        """
        found = re.findall(
            r"(\w+)\s*=\s*(?:\(?1u?\s*<<\s*|BITFIELD_BIT\()(\d+)", self._option_headers()
        )
        masks = re.findall(r"\b(nir_\w+)\s*=\s*(0x0*[1248]0*)u?\s*,", self._option_headers())
        flags = {name: int(mask, 16) for name, mask in masks}
        return flags | {name: 1 << int(bit) for name, bit in found}

    @property
    def honours_preserve_flags(self) -> bool:
        """For a tree that is not built. The flags came to count when they replaced this field."""
        return "fp_fast_math :" not in _code(self.root / NIR_FOLDER / "nir.h")

    def _option_headers(self) -> str:
        names = ("nir_shader_compiler_options.h", "nir.h")
        return "".join(_code(self.root / NIR_FOLDER / name) for name in names)

    def build_options(self) -> dict[str, str]:
        """The type of each Meson option."""
        files = [self.root / name for name in ("meson.options", "meson_options.txt")]
        text = "".join(path.read_text() for path in files if path.exists())
        return dict(re.findall(r"option\(\s*'([\w-]+)',\s*type\s*:\s*'(\w+)'", text))

    def python_names(self) -> set[str]:
        """The names under which the build looks for Python."""
        text = (self.root / "meson.build").read_text()
        return {"python", "python3", *re.findall(r"'(python3\.\d+)'", text)}


def _extract_files(archive: tarfile.TarFile, folder: Path) -> None:
    """The build needs no links. Debian 12's Python is too old for `tarfile`'s own filters."""
    for member in archive:
        name = Path(member.name)
        if name.is_absolute() or ".." in name.parts:
            raise tarfile.TarError(f"{member.name} lies outside the archive's folder")
        if member.isfile() and (contents := archive.extractfile(member)):
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as copy:
                shutil.copyfileobj(contents, copy)
            path.chmod(member.mode & 0o755 | 0o600)
            os.utime(path, (member.mtime, member.mtime))
