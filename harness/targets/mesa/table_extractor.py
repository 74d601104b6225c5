"""Runs a tree's `nir_opcodes.py` and `nir_intrinsics.py`, and writes their tables as JSON.

    python table_extractor.py FOLDER OUTPUT

It is a program of its own, as those scripts are arbitrary code.
"""

import importlib
import json
import re
import sys
from pathlib import Path
from typing import Any


def _opcode(op: Any) -> dict[str, object]:
    """Its expression is given for each size, if that names the result's type."""
    is_sized = op.output_type[-1].isdigit()
    render = getattr(op, "render", lambda _: op.const_expr)
    texts = {
        size: render(f"{op.output_type}{'' if is_sized else size}_t") for size in (1, 8, 16, 32, 64)
    }
    return {
        "properties": sorted(op.algebraic_properties.split()),
        "has_float_controls": bool(getattr(op, "valid_fp_math_ctrl", "")),
        "expressions": texts if len(set(texts.values())) > 1 else {0: texts[32]},
    }


def _intrinsic(op: Any) -> dict[str, object]:
    return {
        "source_widths": op.src_components,
        "result_width": op.dest_components,
        "result_sizes": op.bit_sizes,
        "sized_by": getattr(op, "bit_size_src", -1),
        "indices": [(i.name, i.c_data_type, getattr(i, "size", 1)) for i in op.indices],
        "flags": sorted(set(re.findall(r"NIR_INTRINSIC_(\w+)", " ".join(op.flags)))),
    }


def main(folder: Path, output: Path) -> None:
    sys.path.insert(0, str(folder))
    opcodes = importlib.import_module("nir_opcodes").opcodes
    intrinsics = importlib.import_module("nir_intrinsics").INTR_OPCODES
    tables = {
        "opcodes": {name: _opcode(op) for name, op in opcodes.items()},
        "intrinsics": {name: _intrinsic(op) for name, op in intrinsics.items()},
    }
    output.write_text(json.dumps(tables))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
