import ast
import importlib
import re

import pytest

from support import ROOT

LAYERS = ["ir", "interp", "generators", "harness"]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    files = list((ROOT / layer).rglob("*.py"))
    assert files
    for path in files:
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                top = (node.module or "").partition(".")[0]
                assert top != "nirfuzz", f"{path} must import relatively"
                if node.level == depth:
                    assert top in LAYERS[: LAYERS.index(layer)], f"{path} imports {top}"


def test_the_public_api():
    """A name may join these lists, but never leave."""
    public = {layer: importlib.import_module(f"nirfuzz.{layer}").__all__ for layer in LAYERS}
    assert {layer: " ".join(names) for layer, names in public.items()} == {
        "ir": "ALU_OPS Alu Block Builder Call Const Deref Function If Instr Intrinsic Jump Loop NirfuzzError ParseError Phi Shader Stage Tex Undef UnsupportedError ValidationError Variable blocks clone nir_pass parse print_shader replace_uses validate walk",
        "interp": "",
        "generators": "shaders",
        "harness": "CheckFailedError assert_pass_correct assert_refines",
    }


def test_no_pattern_repeats_a_group_possessively():
    """Debian 12's Python 3.11.2 matches those wrongly. An atomic group does the same job."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    files = (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py"))
    assert [path for path in files if possessive.search(path.read_text())] == []
