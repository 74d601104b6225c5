import ast
import importlib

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
    public = {layer: importlib.import_module(f"nirfuzz.{layer}").__all__ for layer in LAYERS}
    assert public == {
        "ir": [
            "NirfuzzError",
            "ParseError",
            "Shader",
            "UnsupportedError",
            "ValidationError",
            "parse",
            "print_shader",
            "validate",
        ],
        "interp": [],
        "generators": [],
        "harness": [],
    }
