"""What holds of the source as a whole. `.importlinter` has the layers."""

import ast
import importlib
import re

from nirfuzz.harness.passes.catalogue import BY_ANY_NAME
from support import ROOT

LAYERS = ["ir", "interp", "generators", "harness"]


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


def code_of(path):
    """Without comments and docstrings, which may cite Mesa's source."""
    text = path.read_text()
    if path.suffix != ".py":
        return re.sub(r"/\*.*?\*/|\{#.*?#\}", "", text, flags=re.DOTALL)
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return ast.unparse(tree)


def test_only_the_declarations_name_a_pass():
    # An English word too, in the validator's message, which known-defects files may hold.
    # So is `schedule`. An analysis is also a plain function, which the bridge may call.
    names = [n for n, spec in BY_ANY_NAME.items() if not spec.is_analysis and n != "schedule"]
    name = re.compile(rf"(?<!but a )\b(?:(?:nir_)?(?:{'|'.join(names)})|nir_schedule)\b")
    files = [
        path
        for folder in (*LAYERS, "benchmarks")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".c", ".h", ".jinja")
    ]
    naming = {path.relative_to(ROOT).parts[:2] for path in files if name.search(code_of(path))}
    assert naming == {("harness", "passes"), ("ir", "passes")}


def test_each_package_and_public_class_says_what_it_is_for():
    silent = []
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")):
        module = ast.parse(path.read_text())
        # A campaign resumes only on a target of the same digest, which these files' text decides.
        if path.parent.name == "passes" and path.parents[1].name == "ir":
            continue
        classes = [n for n in module.body if isinstance(n, ast.ClassDef) and n.name[0] != "_"]
        silent += [
            f"{path.relative_to(ROOT)} {getattr(node, 'name', '')}"
            for node in (module, *classes)
            if not ast.get_docstring(node)
        ]
    assert silent == []


def test_each_link_and_path_in_the_docs_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        text = page.read_text()
        for file, heading in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
            goal = page.parent / file if file else page
            titles = (
                re.findall(r"^#+ (.*)", goal.read_text(), re.M) if heading and goal.exists() else []
            )
            anchors = {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
            if not goal.exists() or (heading and heading not in anchors):
                broken.append(f"{page.name}: {file}#{heading}")
        paths = re.findall(r"`((?:ir|interp|generators|harness|tests|benchmarks)/[\w./-]*)`", text)
        broken += [f"{page.name}: {path}" for path in paths if not (ROOT / path).exists()]
    assert broken == []
