import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.ir import NirfuzzError, ParseError, UnsupportedError, parse, print_shader
from nirfuzz.ir.flags import AluFlag, FloatControl
from nirfuzz.ir.limits import MAX_NESTING
from nirfuzz.ir.nodes import Alu
from nirfuzz.ir.text.loader import load
from nirfuzz.ir.text.scanner import Source
from support import DUMPS, execute, shader, shader_text

UNREADABLE = "phiprec-8bit/after.nir"
READABLE = [path for path in sorted(DUMPS.rglob("*.nir")) if not str(path).endswith(UNREADABLE)]
SAMPLE = (DUMPS / "right/peeled-if/before.nir").read_text()


def raw(text):
    return text.replace("// nirfuzz: format 1\n", "")


@pytest.mark.parametrize("path", READABLE, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_raw_dump_prints_and_parses_again(path):
    text = print_shader(parse(path.read_text()))
    assert print_shader(parse(text)) == text


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        f"\ufeff{SAMPLE}".encode("utf-16-be"),
        SAMPLE.replace("    ", "\t").encode(),
        SAMPLE.replace(" ", "\t").encode(),
        SAMPLE.replace("\n", "  \t\n").encode(),
        SAMPLE.rstrip().encode(),
    ],
    ids=[
        "crlf",
        "bom",
        "utf-16",
        "big-endian",
        "tab indents",
        "only tabs",
        "trailing space",
        "no last newline",
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(saved, tmp_path):
    (path := tmp_path / "saved.nir").write_bytes(saved)
    assert print_shader(load(Source.read(path)).shaders[0]) == print_shader(parse(SAMPLE))


def test_every_truncation_is_refused():
    whole = SAMPLE.rstrip()
    for length in range(0, len(whole), 7):
        with pytest.raises(NirfuzzError):
            parse(whole[:length])


def test_damaged_text_never_gives_another_exception():
    choices, refused = SeededChoices("damage"), 0
    texts = [path.read_text() for path in READABLE]
    for _ in range(600):
        text = choices.pick(texts)
        start, other = choices.choose(len(text)), choices.choose(len(text))
        text = (
            text[:start]
            + text[other : other + choices.choose(6)]
            + text[start + choices.choose(6) :]
        )
        try:
            print_shader(parse(text))
        except NirfuzzError:
            refused += 1
    assert 200 < refused < 600


@pytest.mark.parametrize(
    ("line", "column", "message"),
    [
        ("32 %2 = iaddd %1, %1", 9, "unknown opcode 'iaddd'; did you mean 'iadd'?"),
        ("32 %2 = iadd %1, %7", 18, "%7 is never defined"),
        ("32 %2 = iadd %1", 16, "expected ',' and 1 more for iadd"),
        ("32 %1 = undefined", 1, "%1 is defined twice"),
        ("8 %2 = load_const (0x100)", 20, "0x100 does not fit in 8 bits"),
        ("32 %2 = load_const (1.5)", 22, "its bits in hex"),
        ("32 %2 = deref_var &x (ssbo|ubo uint)", 19, "unknown variable 'x'"),
        ("16 %2 = iadd %1, %1", 1, "iadd gives 32 bits, not 16"),
        ("32 %2 = phi b9: %1", 13, "there is no block b9"),
    ],
)
def test_an_error_has_its_line_and_column(line, column, message):
    with pytest.raises(ParseError) as caught:
        parse(f"impl main {{\n32 %1 = undefined\n{line}\n}}")
    assert (caught.value.line, caught.value.column) == (3, column)
    assert message in caught.value.reason


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("32x2 %2 = @shader_clock", "shader_clock"),
        ("32 %2 = fsin_agx %1", "fsin_agx"),
        ("32 %2 = @load_ssbo (%1, %1) (access=sparse, align_mul=4)", "sparse"),
    ],
)
def test_what_has_no_semantics_is_named(line, name):
    with pytest.raises(UnsupportedError, match=name):
        parse(f"impl main {{\n32 %1 = undefined\n{line}\n}}")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("fadd! %1, %1", AluFlag.EXACT),
        ("fadd %1, %1 // exact, preserve:sz,inf,nan", AluFlag.FLOAT),
        ("fadd %1, %1 // no-contract", AluFlag.NO_CONTRACT | AluFlag.NO_TRANSFORM),
        ("fadd %1, %1 // preserve:nan", AluFlag.PRESERVE_NAN),
        ("fadd %1, %1 // not exact", 0),
        ("iadd.nsw.nuw %1, %1", AluFlag.NO_WRAP),
    ],
)
def test_flags(text, flags):
    parsed = parse(print_shader(shader(f"32 %1 = in 0\n32 %2 = {text}")))
    assert [instr.flags for instr in parsed.instructions() if isinstance(instr, Alu)] == [flags]


def test_float_controls_are_renumbered_by_release():
    old = parse("subgroup_size: 0\nfloat_controls_execution_mode: 0x00000400\nimpl main {\n}")
    new = parse("max_subgroup_size: 128\nfloat_controls_execution_mode: 0x00000400\nimpl main {\n}")
    assert old.float_controls == FloatControl.at(FloatControl.KEEP_DENORMALS, 32)
    assert new.float_controls == FloatControl.at(FloatControl.ROUND_TO_ZERO, 32)


def test_debug_names_hints_and_divergence():
    parsed = shader(
        """
        con 32x2 %1.xy = @load_ssbo (#0, #0) (align_mul=4)
        div 1 %2.same = ieq %1.xy.x, %1.xy.y
        if %2.same  // don't flatten {
            out 0 #5
        }
        """
    )
    assert "// don't flatten {" in print_shader(parsed)
    assert [words[0] for words in execute(parsed, [3, 3], [3, 4])] == [5, 0]


STRUCT_USE = """
    32 %1 = deref_var &buf (ssbo Buf)
    32 %2 = deref_struct &%1->{0} (ssbo uint)
    @store_deref (%2, #1) (wrmask=x)
    32 %3 = deref_struct &%1->{1} (ssbo uint)
    @store_deref (%3, #1) (wrmask=x)
"""
BUFFER = "decl_var ssbo INTERP_MODE_NONE none Buf buf (0, 0, 2)"


def test_two_dumps_agree_on_a_recovered_struct():
    sources = [
        Source(raw(shader_text(STRUCT_USE.format(*names), BUFFER))) for names in ("ab", "ba")
    ]
    first, second = (loaded.variables[0].type for loaded in load(*sources).shaders)
    assert first == second
    assert first.offsets == (0, 4)


@pytest.mark.parametrize(
    "view",
    [
        "32 %4 = deref_cast (uvec2 *)%1 (ssbo uvec2) (ptr_stride=0, align_mul=0, align_offset=0)",
        "@memcpy_deref (%1, %1, #8)",
        "32 %4 = @load_ssbo (#2, #0) (align_mul=4)",
    ],
)
def test_a_layout_that_matters_is_never_guessed(view):
    body = STRUCT_USE.format("a", "b") + view
    with pytest.raises(UnsupportedError, match=r"layout of Buf .* \(offset=0\)"):
        parse(raw(shader_text(body, BUFFER)))
    declared = "struct Buf {\nuint b (offset=0);\nuint a (offset=4);\n}\n" + BUFFER
    assert parse(raw(shader_text(body, declared))).variables[0].type.fields[0].name == "b"


def test_a_natural_stride_is_assumed_aloud():
    loaded = load(Source.read(DUMPS / "right/memcpy-to-copy-deref/before.nir"))
    assert loaded.assumptions == ["assuming that uint[2] has a stride of 4 bytes"]


def test_a_rounded_initialiser_is_not_trusted():
    with pytest.raises(UnsupportedError, match="hex"):
        shader(
            "32 %1 = deref_var &third (shader_temp float)",
            "decl_var INTERP_MODE_NONE none float third = { 0.333333 }",
        )


def test_nesting_up_to_the_limit_runs_and_past_it_is_refused():
    def nested(depth):
        return "32 %1 = in 0\n" + "if %1 {\n" * depth + "out 0 #9\n" + "}\n" * depth

    assert execute(parse(print_shader(shader(nested(MAX_NESTING)))), [1])[0] == 9
    with pytest.raises(ParseError, match="nests deeper than the limit"):
        shader(nested(MAX_NESTING + 1))


@pytest.mark.parametrize("type_text", ["uint[99999999]", "uint" + "[1]" * 40])
def test_a_huge_type_is_refused(type_text):
    with pytest.raises(ParseError, match="limit"):
        shader("", f"decl_var INTERP_MODE_NONE none {type_text} v")


def test_a_newer_format_is_refused():
    with pytest.raises(ParseError, match="format 2 is unknown"):
        parse(shader_text("").replace("format 1", "format 2"))


@pytest.mark.parametrize(
    ("type_name", "variable", "member"),
    [("B", "", "m"), ("B", "b", ""), ("HASHanon_struct", "b", "m"), ("B", "HASH0", "m")],
)
def test_the_names_that_front_ends_leave_empty_or_make_up(type_name, variable, member):
    text = shader_text(
        f"32 %1 = deref_var &{variable} (ssbo {type_name})\n"
        f"32 %2 = deref_struct &%1->{member} (ssbo uint)\n@store_deref (%2, #7) (wrmask=x)",
        f"decl_var ssbo INTERP_MODE_NONE none {type_name} {variable} (0, 0, 1)",
    )
    # `shader_text` would take a real # for a constant.
    source = parse(raw(text).replace("HASH", "#"))
    assert execute(source)[0] == 7
    assert print_shader(parse(print_shader(source))) == print_shader(source)


@pytest.mark.parametrize(
    "name", ["(v[0])", "(v[0][*])", "=", "(a,1,2)", "<script>", "a(b)", "(set=1)"]
)
@pytest.mark.parametrize("mode", ["shared", "ssbo", ""])
def test_any_name_of_a_variable_can_be_read_back(name, mode):
    header = "".join(f"decl_var {mode} INTERP_MODE_NONE none uint {v}\n" for v in "ab")
    source = shader(f"32 %1 = deref_var &a ({mode or 'shader_temp'} uint)", header)
    for var, suffix in zip(source.variables, ("", "2"), strict=True):
        var.name = name + suffix
    text = print_shader(source)
    assert [var.name[1:] for var in parse(text).variables] == [name[1:], f"{name[1:]}2"]
    assert print_shader(parse(text)) == text


@pytest.mark.parametrize("data", [b"impl\nab\xe9 {", b"\x89PNG\r\n", SAMPLE.encode("utf-16")[:-1]])
def test_a_file_that_cannot_be_decoded_is_refused(data, tmp_path):
    (path := tmp_path / "shader.nir").write_bytes(data)
    with pytest.raises(ParseError, match="binary, or not UTF-8"):
        Source.read(path)
