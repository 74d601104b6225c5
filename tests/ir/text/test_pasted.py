import html

import pytest

from nirfuzz.harness.model.case import Case
from nirfuzz.ir import ParseError, parse, print_shader
from nirfuzz.ir.text.scanner import Source
from pasting import MARGINS, dressed
from support import DUMPS, ROOT, nirfuzz, shader_text

NEW = (DUMPS / "right/peeled-if/before.nir").read_text()
OLD = (DUMPS / "old/calls-and-atomics.nir").read_text()
CASE = (ROOT / "corpus/opt_dead_write_vars-atomic-reads.nir").read_text()
GLSL = "#version 450\nstruct S {\n  uint a;\n};\nvoid main() {\n}\n"

SURROUNDINGS = {
    "fence": lambda text: (
        f"It breaks:\n\n```glsl\n{GLSL}```\n\nNote: here\n```nir\n{text}```\n\n```c\n}}\n```\nBye"
    ),
    "glued fence": lambda text: f"```\n{text.rstrip()}```\nAny idea? }}",
    "glued at both ends": lambda text: f"It is: ```{text.rstrip()}``` on my machine",
    "glued without an opening": lambda text: f"{text.rstrip()}```",
    "html": lambda text: f"<pre><code>{html.escape(text.rstrip())}</code></pre>",
    "open fence": lambda text: f"~~~\n{text}",
    "fence in a list": lambda text: "1. Dump:\n" + dressed(f"```\n{text}```", "   {}"),
    "prose": lambda text: f"Hi all,\n\n{GLSL}\ngives this:\n{text}\nThanks,\n-- \nA. Developer\n",
    "pass names": lambda text: f"nir_opt_dce\nnir_opt_cse\n{text}nir_opt_if\n",
    "mail": lambda text: f"On Monday, A wrote:\n{dressed(text, '> {}')}\n\nLooks wrong.\n",
    "reply in between": lambda text: dressed(text, "> {}").replace("> impl", "\nNow:\n\n> impl"),
    "quoted fence": lambda text: dressed(f"See:\n```\n{text}```\nOdd?", ">> {}"),
    "web archive": lambda text: html.escape(dressed(text, "> {}")),
    "terminal reset": lambda text: dressed(text, "\x1b]0;title\x07{}\x1b(B\x1b[m"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "serial console": lambda text: text.replace("\n", "\r\r\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "highlighted words": lambda text: text.replace("load", "\x1b[01;31m\x1b[Kload\x1b[m\x1b[K"),
    **{name: lambda text, form=form: dressed(text, form) for name, form in MARGINS.items()},
}


@pytest.mark.parametrize("name", SURROUNDINGS)
@pytest.mark.parametrize("clean", [NEW, OLD, CASE], ids=["25.0", "22.3", "case"])
def test_what_surrounds_a_dump_changes_nothing(clean, name):
    pasted = SURROUNDINGS[name](clean)
    assert Case.parse(Source(pasted)).text() == Case.parse(Source(clean)).text()


@pytest.mark.parametrize("name", [*MARGINS, "fence", "mail", "highlighted words", "serial console"])
@pytest.mark.parametrize("clean", [NEW, OLD], ids=["25.0", "22.3"])
def test_an_error_points_into_the_pasted_text(clean, name):
    pasted = SURROUNDINGS[name](clean.replace("load_const (0x", "load_const (?0x", 1))
    with pytest.raises(ParseError, match="hexadecimal") as caught:
        parse(pasted)
    assert pasted.split("\n")[caught.value.line - 1][caught.value.column - 1 :].startswith("?0x")


def test_a_variable_is_no_entity():
    assert "&regs" in print_shader(parse(dressed(CASE.replace("buf ", "regs "), "> {}")))


def test_a_line_that_gitlab_split_is_joined():
    stamp = "2026-01-02T03:04:05.678901Z 01O"
    pasted = dressed(NEW, f"{stamp} {{}}").replace("align_mul", f"ali\n{stamp}+gn_mul")
    assert print_shader(parse(pasted)) == print_shader(parse(NEW))


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (dressed(NEW, "> {}").replace(" (access", "\n(access"), "did a mailer wrap"),
        (NEW.replace("    loop {", "    [...]\n    loop {"), "left out"),
        (f"Before:\n```\n{NEW}```\nAfter:\n```\n{NEW}```\n", "a second shader"),
        (f"{NEW}nir_opt_if\n{NEW}", "`log` reads many"),
        (NEW.replace("    loop {", "}\n    loop {"), "expected a declaration"),
        (f"```\n{NEW[: NEW.index('    loop {')]}```\nand so on", "truncated"),
        (CASE.replace("&buf", "&zzz"), "lacks its decl_var"),
        ("```\nno dump\n```\n", "expected a NIR dump"),
    ],
    ids=["wrapped", "elided", "two", "log", "stray brace", "cut", "no variables", "none"],
)
def test_damage_is_named_and_never_skipped(pasted, cause):
    with pytest.raises(ParseError, match=cause):
        parse(pasted)


@pytest.mark.parametrize("start", ["impl main", "decl_function"])
@pytest.mark.parametrize("cut", [("before",), ("after",), ("before", "after")])
def test_a_pair_without_headers_gets_the_same_verdict(start, cut, tmp_path):
    for name in ("before", "after"):
        text = (DUMPS / f"wrong/alg-iabs-ishr/{name}.nir").read_text()
        (tmp_path / name).write_text(text[text.index(start) if name in cut else 0 :])
    assert nirfuzz("check", tmp_path / "before", tmp_path / "after").out.startswith("miscompile")


def test_a_size_that_only_the_header_gives_is_borrowed_or_asked_for(tmp_path):
    def write(name, body, header=""):
        text = shader_text(body, header).replace("// nirfuzz: format 1", "")
        (path := tmp_path / name).write_text(text)
        return path

    asks = "32x3 %1 = @load_workgroup_size\n32 %2 = mov %1.z\n32 %3 = iadd %2, #5\n"
    elected = "32 %8 = @load_local_invocation_index\n1 %9 = ieq %8, #0\nif %9 {{\nout 0 {}\n}}"
    header = "shader: MESA_SHADER_COMPUTE\nworkgroup_size: 1, 1, 2"
    after = write("after", elected.format("#7"))
    assert nirfuzz("check", write("whole", asks + elected.format("%3"), header), after).code == 0
    result = nirfuzz("check", write("cut", asks + elected.format("%3")), after)
    assert result.code == 3
    assert "no header, and load_workgroup_size depends on it" in result.out


def test_the_code_shows_the_stage():
    output = "decl_var shader_out INTERP_MODE_NONE none vec4 o ({}.xyzw, 0, 0)\nimpl main {{\n}}"
    assert parse(output.format("FRAG_RESULT_DATA0")).stage == "FRAGMENT"
    assert parse(output.format("VARYING_SLOT_POS")).stage == "VERTEX"


@pytest.mark.parametrize("unit", ["&amp;", "/*", "r0, "])
def test_an_error_in_a_long_rewritten_line_is_placed(unit):
    line = f"\tvec1 32 ssa_999 = iadd {unit * 5000}?"
    pasted = OLD.replace("\tintrinsic control_barrier", f"{line}\n\tintrinsic control_barrier")
    with pytest.raises(ParseError) as caught:
        parse(pasted)
    assert pasted.split("\n")[caught.value.line - 1] == line
