"""Compiles exported tests against a target's own tree and libraries, and runs them."""

import re
import subprocess

from nirfuzz.harness.targets.mesa.home import BRIDGE_SOURCES, target_folder
from nirfuzz.harness.targets.mesa.libraries import Flavour, build_libraries
from nirfuzz.harness.targets.mesa.tree import MesaTree

_INCLUDES = re.compile(r'^#include "nir_test.h"\n(?s:.*?)(?=^namespace \{\n\n)', re.MULTILINE)
_STAND_IN = re.compile(r"^enum \{ \w+ = 0 \};\n", re.MULTILINE)


def joined(files):
    """One translation unit, as reading Mesa's and gtest's headers takes most of the time."""
    heads = [_INCLUDES.search(file)[0] for file in files]
    stand_ins = dict.fromkeys(line for head in heads for line in _STAND_IN.findall(head))
    parts = [_STAND_IN.sub("", head) for head in heads]
    parts.append(f"namespace {{\n{''.join(stand_ins)}}}\n")
    for number, (file, head) in enumerate(zip(files, heads, strict=True)):
        parts.append(f"namespace file{number} {{\n{file.replace(head, '')}}}\n")
    return "".join(parts)


class Compiler:
    def __init__(self, target, folder, gtest=None):
        """`gtest` is an object that another compiler built, as it takes long."""
        self.folder = folder
        self.root = target.origin.source
        self.toolchain = build_libraries(
            MesaTree(self.root),
            target_folder(target.name) / "build",
            Flavour.PLAIN,
            lambda *_: None,
        )
        self.gtest = gtest or self._build_gtest()

    def _build_gtest(self):
        source, sources = self.folder / "gtest.cpp", self.root / "src/gtest"
        source.write_text('#include "src/gtest-all.cc"\n#include "src/gtest_main.cc"\n')
        self._run(f"-I{sources}", f"-I{sources}/include", "-c", source, "-o", f"{source}.o")
        return sources / "include", f"{source}.o"

    def _run(self, *arguments):
        command = [self.toolchain.link[0], "-std=c++20", "-O0", *arguments]
        result = subprocess.run(command, cwd=self.toolchain.folder, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr[:6000]

    def bridge_objects(self, *names):
        """Parts of the target's bridge, compiled afresh."""
        objects = [self.folder / f"{name}.o" for name in names]
        for name, output in zip(names, objects, strict=True):
            sources = [f"-I{self.toolchain.folder.parent}/glue", BRIDGE_SOURCES / f"{name}.c"]
            command = [*self.toolchain.compile, "-O0", "-c", *sources, "-o", output]
            subprocess.run(command, cwd=self.toolchain.folder, check=True)
        return objects

    def c_object(self, source):
        output = self.folder / f"{source.stem}.o"
        command = [*self.toolchain.compile, "-O0", "-c", source, "-o", output]
        subprocess.run(command, cwd=self.toolchain.folder, check=True)
        return output

    def build(self, name, text, objects=()):
        source, program = self.folder / f"{name}.cpp", self.folder / name
        source.write_text(text)
        flags = [word for word in self.toolchain.compile if word.startswith(("-I", "-D", "-pth"))]
        headers, gtest = self.gtest
        flags += [f"-I{self.root}/src/compiler/nir/tests", f"-I{headers}"]
        flags += ["-Wall", "-Werror", "-Wno-unused-function"]
        self._run(*flags, source, gtest, *objects, *self.toolchain.libraries, "-o", program)
        return program


def run_test(program, name):
    """Each gets a process, as many end in an abort."""
    return subprocess.run(
        [program, f"--gtest_filter=nir_{name.replace('-', '_')}_test.*"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=60,
    )
