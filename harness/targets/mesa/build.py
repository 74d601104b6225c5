"""Builds a target from a Mesa checkout, a tarball, or Debian's source package."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from filelock import FileLock

from ....ir.builder import Builder
from ....ir.errors import NirfuzzError
from ....ir.nodes import Function, Shader
from ...model.target import NotAcceptedError
from ...passes.own import OWN_TARGETS
from ...support.home import home
from ...support.programs import Progress, failure, require_compilers, run
from ...wire.dialect import Dialect
from ...wire.encode import encode
from ...wire.stream import pack
from .bridge_build import build_bridge
from .debian import fetch_tarball, series_of, tarball_version
from .drift.parts import PARTS
from .home import (
    RULES_FILE,
    Manifest,
    bridge_fingerprint,
    is_target_name,
    target_folder,
)
from .libraries import Flavour, Toolchain, build_libraries
from .process import SANITIZER_SETTINGS, Bridge, BridgeDiedError
from .relinking import Built
from .rule_loader import extract_rules
from .signatures.saved import to_json
from .tree import MesaTree
from .tree_tables import add_tables
from .user_files import as_options, check_user_files, with_earlier


def build_from_debian(
    series: str,
    name: str | None,
    extra_files: Sequence[Path] | None,
    progress: Progress,
    flavour: Flavour = Flavour.PLAIN,
) -> str:
    """Returns the target's name, which by default is `mesa-SERIES` and the flavour's suffix.

    `extra_files` join those of the target's last build. `None` forgets those.
    """
    _check_request(name, extra_files or ())
    with _locked(home() / "downloads"):
        tarball = fetch_tarball(series, home() / "downloads", progress)
    series = series_of(tarball_version(tarball))
    name = name or f"mesa-{series}{flavour.value}"
    _build(tarball, name, extra_files, ["--debian", series], flavour, progress)
    return name


def build_from_path(
    path: Path,
    name: str,
    extra_files: Sequence[Path] | None,
    progress: Progress,
    flavour: Flavour = Flavour.PLAIN,
) -> None:
    if not path.exists():
        raise NirfuzzError(f"{path}: no such file or folder")
    if path.is_dir():
        MesaTree.at(path)
    _check_request(name, extra_files or ())
    _build(path, name, extra_files, [str(path.resolve())], flavour, progress)


def _check_request(name: str | None, extra_files: Sequence[Path]) -> None:
    if name is not None and not is_target_name(name):
        raise NirfuzzError(f"'{name}' cannot name a target: use letters, digits, '.', '_' and '-'")
    if name in OWN_TARGETS:
        raise NirfuzzError(f"the name '{name}' is reserved for nirfuzz's own passes")
    check_user_files(extra_files)
    require_compilers()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.parent / f".{folder.name}.lock"):
        folder.mkdir(exist_ok=True)
        yield


def _build(
    path: Path,
    name: str,
    extra_files: Sequence[Path] | None,
    origin: list[str],
    flavour: Flavour,
    progress: Progress,
) -> None:
    folder = target_folder(name)
    extra_files = with_earlier(name, extra_files, progress)
    extras = as_options(extra_files)
    extras += {Flavour.SANITIZERS: ["--sanitize"], Flavour.COVERAGE: ["--coverage"]}.get(
        flavour, []
    )
    command = shlex.join(["nirfuzz", "mesa", "build", *origin, "--name", name, *extras])
    with _locked(folder):
        tree = (
            MesaTree.at(path) if path.is_dir() else MesaTree.unpack(path, folder / "src", progress)
        )
        toolchain = build_libraries(tree, folder / "build", flavour, progress)
        _install(folder, tree, toolchain, extra_files, command, progress)


def build_in(build: Path, tree: MesaTree, name: str, command: str, progress: Progress) -> Built:
    """With NIR's libraries in `build`, a folder that several targets take turns at."""
    with _locked(folder := target_folder(name)):
        toolchain = build_libraries(tree, build, Flavour.PLAIN, progress)
        return _install(folder, tree, toolchain, (), command, progress)


def _install(
    folder: Path,
    tree: MesaTree,
    toolchain: Toolchain,
    extra_files: Sequence[Path],
    command: str,
    progress: Progress,
) -> Built:
    """The target's old bridge and manifest stay in place until the new ones are complete."""
    progress("Building the bridge")
    bridge = build_bridge(tree, toolchain, extra_files, folder / "glue")
    # Counts of an earlier build would draw a complaint from this one.
    for stale in folder.glob("*/**/*.gcda") if toolchain.flavour is Flavour.COVERAGE else ():
        stale.unlink()
    described = run([bridge.executable], folder, SANITIZER_SETTINGS)
    if described.returncode:
        raise failure("starting the bridge", described.stdout, folder / "build.log")
    description = json.loads(described.stdout)
    dialect = Dialect(description)
    if not _accepts(bridge.executable, dialect, "break"):
        raise NirfuzzError(f"the bridge builds, but Mesa {tree.version} rejects its shaders")
    if _accepts(bridge.executable, dialect, "continue"):
        bridge.features.append("PLAIN_CONTINUES")
    parts = {PARTS[part].title: reason for part, reason in bridge.gaps.items()}
    manifest = Manifest(
        bridge_fingerprint(),
        tree.version,
        str(tree.root),
        command,
        bridge.features,
        bridge.options,
        tree.option_flags() | bridge.roster.interface.option_flags,
        to_json(bridge.roster.specs),
        bridge.roster.extra,
        bridge.roster.unavailable,
        asdict(replace(bridge.roster.omissions, parts=parts)),
        bridge.roster.not_passes,
        description,
        bridge.gaps,
        list(bridge.mends),
    )
    add_tables(manifest, tree, toolchain, bridge.executable, progress)
    try:
        rules = extract_rules(tree.algebraic_rules)
    except NirfuzzError as error:
        progress(f"Shaders will lack the patterns of this tree's rules: {error}")
        rules = "[]"
    (folder / RULES_FILE).write_text(rules)
    bridge.executable.replace(folder / "bridge")
    manifest.save(folder)
    (built := Built(toolchain, bridge.objects)).save(folder)
    return built


def _accepts(executable: Path, dialect: Dialect, jump: str) -> bool:
    """Whether Mesa takes a plain loop that holds `jump`. Only running it can tell."""
    main = Function("main", is_entrypoint=True)
    builder = Builder(main)
    with builder.inside(builder.add_loop().body):
        builder.jump(jump)
    seconds = 10
    with closing(Bridge(executable)) as bridge, suppress(BridgeDiedError, NotAcceptedError):
        bridge.exchange(
            pack([1000 * seconds, 0, 0, 0]) + encode(Shader(functions=[main]), dialect), seconds
        )
        return True
    return False
