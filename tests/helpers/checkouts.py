"""Git checkouts for tests: a tiny one that only looks like Mesa, and one of a real release."""

import shutil
import subprocess

from nirfuzz.harness.support.home import home

NIR = "src/compiler/nir"


def git(root, *arguments):
    identity = ["-c", "user.name=nirfuzz", "-c", "user.email=nirfuzz@example.invalid"]
    settings = ["-c", "core.compression=0", "-c", "gc.auto=0", "-c", "commit.gpgsign=false"]
    command = ["git", *identity, *settings, *arguments]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def commit(root, files, subject="A change"):
    write(root, files)
    git(root, "add", "--all", "--force")
    git(root, "commit", "--quiet", "-m", subject)


def tiny_checkout(root, files=()):
    root.mkdir()
    git(root, "init", "--quiet", "--initial-branch=main")
    skeleton = {"meson.build": "", "VERSION": "26.1.0\n", f"{NIR}/nir.h": "int decl_reg;\n"}
    commit(root, skeleton | dict(files), "The start")
    return root


def real_checkout(target):
    """It is kept with the builds, as making it takes a while. Any edit to it is undone."""
    root = home() / f"checkout-{target.origin.version}"
    if not (root / ".git/whole").exists():
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(target.origin.source, root, ignore=shutil.ignore_patterns(".nirfuzz-*"))
        git(root, "init", "--quiet", "--initial-branch=main")
        commit(root, {}, "A release")
        (root / ".git/whole").touch()
    git(root, "checkout", "--quiet", ".")
    git(root, "clean", "--quiet", "-d", "--force")
    return root
