import pytest

from nirfuzz.ir import ParseError, ValidationError, validate
from nirfuzz.ir.nodes import Block
from support import shader

HEADER = """
decl_var ubo INTERP_MODE_NONE none uint constant (0, 0, 0)
decl_var INTERP_MODE_NONE none uint[2] pair
"""
PAIR = "32 %1 = deref_var &pair (shader_temp uint[2])\n"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("break", "'break' is outside any loop"),
        ("return\n32 %1 = undefined", "'return' must be last in its block"),
        ("loop {\n} continue {\ncontinue\n}", "'continue' is inside a continue construct"),
        ("32 %1 = iadd %2, %2\n32 %2 = undefined", "does not dominate its use"),
        ("if #1 {\n32 %1 = undefined\n}\nout 0 %1", "defined in block b1 does not dominate"),
        ("if #1 {\nblock b1:\n}\n32 %1 = phi b1: #1", "one source for each predecessor: b1 b2"),
        ("32 %1 = undefined\n32 %2 = phi", "a phi must come before"),
        ("32x2 %1 = undefined\nif %1 {\n}", "condition must be a scalar"),
        ("32x6 %1 = undefined", "1 to 5, 8 or 16 components"),
        ("8 %1 = undefined\n8 %2 = fadd %1, %1", "fadd does not take 8-bit operands"),
        ("16 %1 = undefined\n16 %2 = ishl %1, %1", "source 2 of ishl must have 32 bits"),
        ("32 %1 = mov #1.y", "reads component 1 of only 1"),
        ("32 %1 = @load_ssbo (#0, #0) (align_mul=3)", "align_mul must be a power of two"),
        ("@store_ssbo (#0, #0, #0) (wrmask=xy, align_mul=4)", "names a component"),
        ("32 %1 = @ssbo_atomic (#0, #0, #0) (atomic_op=cmpxchg)", "go with the _swap form"),
        ("32 %1 = @load_deref (#0)", "must be a deref"),
        ("32 %1 = deref_var &constant (ubo uint)\n@store_deref (%1, #0) (wrmask=x)", "read-only"),
        ("32 %1 = deref_var &constant (ssbo uint)", "mode and type must be those of 'constant'"),
        (PAIR + "32 %2 = @load_deref (%1)", "needs a scalar or vector, not uint[2]"),
        (
            PAIR + "32 %2 = deref_array &(*%1)[*] (shader_temp uint)\n32 %3 = @load_deref (%2)",
            "only copy_deref takes a wildcard",
        ),
        (PAIR + "32 %2 = deref_ptr_as_array &(*%1)[0] (shader_temp uint[2])", "cannot follow"),
        (PAIR + "32 %2 = deref_var &constant (ubo uint)\n@copy_deref (%1, %2)", "cannot copy"),
        ("if #1 {\n32 %1 = @decl_reg (num_components=1, bit_size=32)\n}", "in the start block"),
        ("32 %1 = @load_param (param_idx=0)", "has no 32x1 parameter 0"),
        ("call main #1", "arguments do not match"),
        ("goto b1\nblock b1:\n32 %1 = undefined\nblock b2:", "each block must end in goto"),
    ],
)
def test_a_broken_rule_is_named(body, message):
    with pytest.raises(ParseError) as caught:
        shader(body, HEADER)
    assert message in caught.value.reason


@pytest.mark.parametrize(
    "body",
    [
        "loop {\nif #1 {\ncontinue\n}\nbreak\n}",
        "loop {\n} continue {\nif #1 {\nbreak\n}\n}",
        "loop {\n32 %1 = undefined\nbreak\n}\nout 0 %1",
        "return\nif #1 {\n32 %1 = undefined\n}\nout 0 %1",
    ],
    ids=["plain continue", "break in a construct", "use after a loop", "dead tail"],
)
def test_odd_shapes_are_valid(body):
    assert shader(body).entrypoint


def test_a_fault_made_in_python_says_where_it_is():
    broken = shader("32 %1 = in 0\nout 0 %1")
    del broken.entrypoint.body[0].instrs[-2]
    with pytest.raises(
        ValidationError, match=r"not defined .* \(in main, block b0, instruction 3\)"
    ):
        validate(broken)
    broken.entrypoint.body.append(Block())
    with pytest.raises(ValidationError, match="begin and end with a block"):
        validate(broken)
