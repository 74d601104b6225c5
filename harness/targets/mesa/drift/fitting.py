"""Compiles the bridge's own C for one tree, mending what has moved and leaving out what cannot be.

The C is written for one release, and is its own probe. What another tree needs goes into
`probed.h`, which every file includes: a header, a macro for a name or a call, or `WITHOUT_PART`.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from .....ir.errors import NirfuzzError
from ....model.target import Mend
from ....passes.declaring import HELPERS
from ....support.programs import failure
from .. import glue
from ..compile_cache import Compiled, Compiler
from ..home import BRIDGE_SOURCES
from ..probes import failing_probes
from .complaints import Complaint, first_complaint
from .expected_calls import EXPECTED_CALLS
from .prototypes import ZERO, Parameter, bind, prototypes_in
from .spelling import respellings

_FEATURES = {
    "ATOMIC_ACCESS": "return ACCESS_ATOMIC;",
    "BOUND_CONFIG": "return sizeof(nir_unsigned_upper_bound_config);",
    "DIVERGENCE_ACROSS_SUBGROUPS": "return nir_divergence_across_subgroups;",
    "FLOAT_CLASSES": "return nir_analyze_fp_class(NULL, NULL);",
    "LOW_ZEROS": "return nir_def_num_lsb_zero(NULL, (nir_scalar){ 0 });",
    "PARENT_INSTR": "return !((nir_def *)args)->parent_instr;",
    "PREAMBLE_CLASSES": "return nir_preamble_num_classes;",
    "SUBGROUP_SIZE_ENUM": "return shader->info.subgroup_size;",
    "EXACT_FIELD": "return ((nir_alu_instr *)args)->exact;",
    "FP_FAST_MATH": "return ((nir_alu_instr *)args)->fp_fast_math;",
    "FP_MATH_CTRL": "return ((nir_alu_instr *)args)->fp_math_ctrl;",
    "GRADED_EXACTNESS": "return nir_fp_no_contract | nir_fp_no_reassoc | nir_fp_no_transform;",
    "IO_SIGNED_ZERO": "return ((nir_io_semantics *)args)->no_signed_zero;",
    "PAIRED_SHUFFLES": "return nir_intrinsic_shuffle_up_intel;",
    "RALLOC_TOTAL_SIZE": "return ralloc_total_size(shader);",
    "SPLIT_BARRIERS": "return NIR_MEMORY_CONTROL_ARRIVE | NIR_MEMORY_CONTROL_WAIT;",
    "VALID_FP_MATH_CTRL": "return nir_op_infos[0].valid_fp_math_ctrl;",
}
_INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)
_NAME = re.compile(r"[A-Za-z_]\w*")
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_HEADER_FOLDERS = ("compiler/nir", "compiler/spirv", "compiler", "util")
_OURS = (BRIDGE_SOURCES, HELPERS)


class Fitting:
    """The bridge's objects for one tree, and what it took to compile them."""

    def __init__(self, root: Path, compiler: Compiler, log: Path, given: Sequence[str]) -> None:
        """`given` are features that need no probe."""
        self._root, self._compiler, self._log, self._given = root, compiler, log, given
        self._sources = sorted(BRIDGE_SOURCES.glob("*.c"))
        texts = [path.read_text() for folder in _OURS for path in sorted(folder.glob("*.[ch]"))]
        self._own_names = set(_NAME.findall(_COMMENT.sub("", "".join(texts))))
        included = dict.fromkeys(["nir.h", *_INCLUDE.findall("".join(texts))])
        wanted = [n for n in included if not any((folder / n).exists() for folder in _OURS)]
        wanted.remove("probed.h")
        self._headers = [name for name in wanted if self._can_include(name)]
        self._gone = [name for name in wanted if name not in self._headers]
        self._read_headers()
        self.mends = [Mend(name, f"{name} is gone") for name in self._gone]
        self.features: list[str] = []
        self.gaps: dict[str, str] = {}
        """Why each part is left out."""
        self.lost_helpers: dict[str, str] = {}
        """Why each helper of a pass is."""
        self.objects: list[Path] = []

    def fit(self, enumerators: Sequence[str]) -> list[str]:
        """Gives those of `enumerators` that the tree has."""
        self._own_names.update(enumerators)
        self._mend_calls()
        for name in enumerators:
            if name not in self._names and len(found := self._respellings(name)) == 1:
                self.mends.append(_renaming(name, found[0]))
        probes = _FEATURES | {name: f"return {name};" for name in enumerators}
        while True:
            self.features = []
            failed = failing_probes(probes, self.prelude, self._compiler, self._log)
            self.features = [*(name for name in _FEATURES if name not in failed), *self._given]
            if self._compile_all():
                return [name for name in enumerators if name not in failed]

    @property
    def files(self) -> dict[str, str]:
        """`probed.h`, and an empty stand-in for each header that is gone."""
        lines = ["#pragma once", *(f'#include "{name}"' for name in self._headers)]
        lines += [f"#define HAVE_{name} 1" for name in self.features]
        lines += [f"#define WITHOUT_{name} 1" for name in (*self.gaps, *self.lost_helpers)]
        lines += [f"#define {ZERO} 0", *(mend.macro for mend in self.mends if mend.macro), ""]
        return {"probed.h": "\n".join(lines)} | dict.fromkeys(self._gone, "")

    @property
    def prelude(self) -> str:
        """What gives a file of generated C the tree's headers, as mended."""
        return f'#include "{self._compiler.folder_of(self.files)}/probed.h"\n'

    def compile(self, source: Path, mode: str = "-c") -> Compiled:
        return self._compiler.run(source, f"-I{self._compiler.folder_of(self.files)}", mode)

    def _compile_all(self) -> bool:
        """Whether all of it compiled as it was. If not, it has been mended."""
        text = f'#include "probed.h"\n{glue.header()}'
        sources = [*self._sources, self._compiler.file_of("helpers.c", text)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            results = list(pool.map(self.compile, sources))
        self.objects = [result.product for result in results[:-1]]
        for source, result in zip(sources, results, strict=True):
            while not result.is_clean and (complaint := self._complaint(source)):
                self._answer(complaint, source)
        return all(result.is_clean for result in results)

    def _complaint(self, source: Path) -> Complaint | None:
        if (result := self.compile(source)).is_clean:
            return None
        if complaint := first_complaint(result.messages, self._compiler.toolchain.folder, _OURS):
            self._log.write_text(result.messages)
            return complaint
        raise failure(f"compiling {source.name}", result.messages, self._log)

    def _answer(self, complaint: Complaint, source: Path) -> None:
        is_new = complaint.missing and all(m.symbol != complaint.missing for m in self.mends)
        if is_new and not complaint.is_about_a_field and self._find_header(complaint.missing):
            return
        for name in self._respellings(complaint.missing) if is_new else ():
            self.mends.append(_renaming(complaint.missing, name))
            later = self._complaint(source)
            if not later or (later[:2] != complaint[:2] and later.missing != name):
                return
            self.mends.pop()
        if complaint.file.parent == HELPERS:
            self.lost_helpers[complaint.file.stem] = complaint.reason
        elif complaint.part:
            self.gaps[complaint.part] = complaint.reason
        else:
            raise NirfuzzError(
                f"the bridge cannot be built: {complaint.reason}, which {complaint.file.name}:"
                f"{complaint.line} cannot do without (the compiler's output is in {self._log})"
            )

    def _mend_calls(self) -> None:
        names = {name: name for name in EXPECTED_CALLS}
        for name in EXPECTED_CALLS:
            if name not in self._names and not self._find_header(name):
                found = self._respellings(name)
                names[name] = found[0] if len(found) == 1 else name
        prototypes = prototypes_in(self._code, names.values())
        for name, new_name in names.items():
            ours, theirs = EXPECTED_CALLS[name], prototypes.get(new_name)
            bound = None if theirs is None else bind(ours, theirs)
            if theirs is not None and bound is not None and bound != [own.name for own in ours]:
                self.mends.append(_recalling(name, ours, new_name, theirs, bound))
            elif new_name != name:
                self.mends.append(_renaming(name, new_name))

    def _respellings(self, name: str) -> list[str]:
        return [other for other in respellings(name, self._names) if other not in self._own_names]

    def _can_include(self, header: str) -> bool:
        tools = self._compiler.toolchain
        folders = (word[2:] for word in tools.compile if word.startswith("-I"))
        return any((tools.folder / folder / header).is_file() for folder in folders)

    def _read_headers(self) -> None:
        text = "".join(f'#include "{name}"\n' for name in self._headers)
        result = self._compiler.run(self._compiler.file_of("headers.c", text), "-E", "-dD", "-P")
        if not result.is_clean:
            raise failure("compiling against NIR", result.messages, self._log)
        code = result.product.read_text(errors="replace")
        self._names = set(_NAME.findall(code))
        self._code = re.sub(r"(?m)^#.*", "", code)

    def _find_header(self, symbol: str) -> bool:
        """Includes the header that `symbol` has moved to, if there is one."""
        declaration = re.compile(
            rf"^(?:\w[\w *]*[ *])?{symbol}\(|^#define {symbol}\b"
            rf"|^\}} {symbol};|^ +{symbol}(?: =|,$)",
            re.MULTILINE,
        )
        for header, text in self._other_headers.items():
            if header not in self._headers and symbol in text and declaration.search(text):
                self._headers.append(header)
                self._read_headers()
                if symbol in self._names:
                    self.mends.append(Mend(symbol, f"{symbol} is now in {header}", header=header))
                    return True
                self._headers.pop()
                self._read_headers()
        return False

    @cached_property
    def _other_headers(self) -> Mapping[str, str]:
        def found() -> Iterator[tuple[str, str]]:
            for folder in _HEADER_FOLDERS:
                for path in sorted((self._root / "src" / folder).glob("*.h")):
                    if "private" not in path.name:
                        yield f"{folder}/{path.name}", path.read_text(errors="replace")

        return dict(found())


def _renaming(name: str, new_name: str) -> Mend:
    return Mend(name, f"{name} is now {new_name}", f"#define {name} {new_name}")


def _recalling(
    name: str,
    ours: Sequence[Parameter],
    new_name: str,
    theirs: Sequence[Parameter],
    bound: Sequence[str],
) -> Mend:
    own = {p.name: f"{p.name}_" for p in ours}
    # An argument that is lost may still read the stream.
    lost = "".join(f"(void)({macro}), " for p, macro in own.items() if p not in bound)
    call = f"{new_name}({', '.join(own.get(argument, argument) for argument in bound)})"
    said = (p.name + " = 0" * (given == ZERO) for p, given in zip(theirs, bound, strict=True))
    return Mend(
        name,
        f"{name} is now called as {new_name}({', '.join(said)})",
        f"#define {name}({', '.join(own.values())}) ({lost}{call})",
    )
