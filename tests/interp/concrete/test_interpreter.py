import pytest

from nirfuzz.interp.concrete.inputs import Input
from nirfuzz.ir import UnsupportedError
from support import GOTOS, execute, shader

CAST = "(ptr_stride=4, align_mul=0, align_offset=0)"
ARRAYS = """
decl_var INTERP_MODE_NONE none uint[2,stride=4] a = { { 0x1 }, { 0x2 } }
decl_var INTERP_MODE_NONE none uint[2,stride=8] wide
"""
A = "32 %10 = deref_var &a (shader_temp uint[2,stride=4])\n"
WIDE = "32 %11 = deref_var &wide (shader_temp uint[2,stride=8])\n"


def test_lanes_leave_a_loop_at_different_times():
    counted = shader(
        """
        32 %1 = in 0
        loop {
            block b1:
            32 %2 = phi b0: #0, b4: %4
            32 %3 = imul %2, #10
            1 %5 = uge %2, %1
            if %5 {
                break
            }
            block b4:
            32 %4 = iadd %2, #1
        }
        out 0 %3
        """
    )
    results = execute(counted, [0], [3], [1], [100_000])
    assert [words[0] for words in results[:3]] == [0, 30, 10]
    assert "loop iterations" in results[3]


def test_phis_read_before_any_writes():
    swapping = shader(
        """
        loop {
            block b1:
            32 %1 = phi b0: #1, b4: %2
            32 %2 = phi b0: #2, b4: %1
            1 %3 = ieq %1, #2
            if %3 {
                break
            }
            block b4:
        }
        out 0 %1
        out 1 %2
        """
    )
    assert execute(swapping)[:2] == [2, 1]


def test_a_continue_runs_the_construct():
    skipping = shader(
        """
        loop {
            block b1:
            32 %1 = phi b0: #0, b9: %2
            32 %3 = iand %1, #1
            if %3 {
                continue
            }
            32 %4 = @ssbo_atomic (#1, #0, %1) (atomic_op=iadd)
        } continue {
            32 %2 = iadd %1, #1
            1 %5 = ieq %2, #6
            if %5 {
                break
            }
            block b9:
        }
        """
    )
    assert execute(skipping)[0] == 0 + 2 + 4


def test_calls_returns_and_halts():
    helper = """
    decl_function helper (32, 32)
    impl helper {
        32 %1 = @load_param (param_idx=0)
        32 %2 = @load_param (param_idx=1)
        32 %3 = load_const (1)
        1 %4 = ieq %1, %3
        if %4 {
            return
        }
        if %1 {
            halt
        }
        32 %5 = deref_cast (uint *)%2 (shader_temp uint) (ptr_stride=0, align_mul=0, align_offset=0)
        @store_deref (%5, %1) (wrmask=x)
    }
    """
    body = f"""{A}
        32 %1 = in 0
        32 %2 = deref_array &(*%10)[1] (shader_temp uint)
        out 0 #7
        call helper %1, %2
        32 %3 = @load_deref (%2)
        out 1 %3
        out 2 #7
    """
    results = execute(shader(body, ARRAYS, helper), [0], [1], [2])
    assert [words[:3] for words in results] == [[7, 0, 7], [7, 2, 7], [7, 0, 0]]


def test_gotos():
    assert [words[0] for words in execute(shader(GOTOS), [0], [5])] == [2, 6]


def test_registers():
    registers = shader(
        """
        32 %1 = @decl_reg (num_components=2, num_array_elems=3, bit_size=32)
        32 %2 = in 0
        32x2 %3 = load_const (5, 6)
        @store_reg_indirect (%3, %1, %2) (base=1, wrmask=y)
        32x2 %4 = @load_reg (%1) (base=2)
        32 %5 = mov %4.x
        32 %6 = mov %4.y
        out 0 %5
        out 1 %6
        """
    )
    hit, miss, outside = execute(registers, [1], [0], [2])
    assert (hit[:2], miss[:2]) == ([None, 6], [None, None])
    assert "out of bounds" in outside


def test_memory_is_bytes_and_write_masks_leave_it_alone():
    bytewise = shader(
        """
        out 0 #0x44332211
        8x3 %1 = load_const (0xaa, 0xbb, 0xcc)
        @store_ssbo (%1, #1, #1) (wrmask=xz, align_mul=1)
        16 %2 = @load_ssbo (#1, #2) (align_mul=2)
        32 %3 = u2u32 %2
        out 1 %3
        """
    )
    assert execute(bytewise)[:2] == [0xCC33AA11, 0xCC33]


@pytest.mark.parametrize(
    ("operation", "old", "new"),
    [
        ("iadd", -1, 4),
        ("isub", 7, 2),
        ("imin", -1, 2**32 - 1),
        ("umin", -1, 5),
        ("xchg", 9, 5),
        ("ixor", 6, 3),
        ("inc_wrap", 5, 0),
        ("inc_wrap", 4, 5),
        ("dec_wrap", 0, 5),
    ],
)
def test_atomics(operation, old, new):
    body = f"32 %1 = @ssbo_atomic (#0, #0, #5) (atomic_op={operation})\n32 %2 = in 0\nout 0 %1\nout 1 %2"
    assert execute(shader(body), [old])[:2] == [old % 2**32, new]


def test_a_swap_takes_the_comparand_first():
    body = "32 %1 = @ssbo_atomic_swap (#0, #0, #5, #8) (atomic_op=cmpxchg)\n32 %2 = in 0\nout 0 %2"
    assert [words[0] for words in execute(shader(body), [5], [8], [1])] == [8, 8, 1]


def test_a_copy_uses_each_sides_layout_and_a_memcpy_neither():
    read = """
        32 %1 = deref_array &(*%11)[1] (shader_temp uint)
        32 %2 = @load_deref (%1)
        out 0 %2
    """
    assert execute(shader(f"{A}{WIDE}@copy_deref (%11, %10)\n{read}", ARRAYS))[0] == 2
    assert execute(shader(f"{A}{WIDE}@memcpy_deref (%11, %10, #8)\n{read}", ARRAYS))[0] is None
    assert "out of bounds" in execute(
        shader(f"{A}{WIDE}@memcpy_deref (%11, %10, #12)\n{read}", ARRAYS)
    )


def test_a_column_of_a_row_major_matrix_is_strided():
    matrix = shader(
        """
        32 %1 = deref_var &m (ssbo mat2x8a0BRM)
        32 %2 = deref_array &(*%1)[1] (ssbo vec2x8a0B)
        32x2 %3 = load_const (5, 6)
        @store_deref (%2, %3) (wrmask=xy)
        """,
        "decl_var ssbo INTERP_MODE_NONE none mat2x8a0BRM m (0, 0, 1)",
    )
    assert execute(matrix) == [0, 5, 0, 6]


def test_pointers_pass_through_selects_and_step_as_arrays():
    chosen = shader(
        f"""{A}
        32 %1 = in 0
        1 %2 = ine %1, #0
        32 %3 = deref_array &(*%10)[0] (shader_temp uint)
        32 %4 = deref_array &(*%10)[1] (shader_temp uint)
        32 %5 = bcsel %2, %3, %4
        32 %6 = deref_cast (uint *)%5 (shader_temp uint) {CAST}
        32 %7 = deref_ptr_as_array &(*%6)[1] (shader_temp uint)
        32 %8 = @load_deref (%7)
        out 0 %8
        """,
        ARRAYS,
    )
    inside, outside = execute(chosen, [1], [0])
    assert inside[0] == 2
    assert "out of bounds" in outside


def test_an_index_out_of_range_only_matters_when_it_is_used():
    formed = f"{A}32 %1 = in 0\n32 %2 = deref_array &(*%10)[%1] (shader_temp uint)\nout 0 #1\n"
    assert execute(shader(formed, ARRAYS), [2])[0] == 1
    assert "out of range" in execute(shader(formed + "32 %3 = @load_deref (%2)", ARRAYS), [2])


def test_global_addresses_are_equal_only_when_all_their_bits_are():
    through_memory = shader(
        f"""
        64 %1 = @load_ssbo (#0, #0) (align_mul=8)
        64 %2 = load_const (0x100000040)
        @store_global (#7, %2) (wrmask=x, align_mul=4)
        64 %3 = deref_cast (uint *)%1 (global uint) {CAST}
        32 %4 = @load_deref (%3)
        out 0 %4
        """
    )
    same, distant, unaligned = execute(through_memory, [0x40, 1], [0x40, 2], [0x41, 1])
    assert (same[0], distant[0]) == (7, 0)
    assert "misaligned" in unaligned


def test_buffers_can_alias():
    body = "@store_ssbo (#7, #2, #0) (wrmask=x, align_mul=4)\n32 %1 = in 1\nout 0 %1"
    apart, together = execute(shader(body), Input(), Input(aliases={"ssbo2": ("ssbo0", 4)}))
    assert (apart[0], together[0]) == (0, 7)


def test_images():
    image = shader(
        """
        32 %1 = deref_var &img (image uimage2D)
        32 %2 = in 0
        32 %3 = undefined
        32x4 %4 = vec4 %2, #1, %3, %3
        32 %5 = @image_deref_atomic (%1, %4, %3, #9) (image_dim=2D, atomic_op=iadd)
        32x4 %6 = @image_deref_load (%1, %4, %3, #0) (image_dim=2D)
        @store_ssbo (%6, #1, #0) (wrmask=xyzw, align_mul=4)
        """,
        "decl_var image INTERP_MODE_NONE none r32_uint uimage2D img (0, 0, 0)",
    )
    inside, outside = execute(image, [3], [4])
    assert inside == [9, 0, 0, 1]
    assert "out of bounds" in outside


def test_read_only_memories_shared_and_scratch():
    windows = shader(
        """
        32 %1 = @load_ubo (#0, #4) (align_mul=4, range=-1)
        32 %2 = @load_push_constant (#4) (base=4, range=8)
        32 %3 = @load_constant (#4) (align_mul=4, range=8)
        @store_shared (%1, #0) (base=4, wrmask=x, align_mul=4)
        @store_scratch (%2, #4) (wrmask=x, align_mul=4)
        32 %4 = @load_shared (#4) (align_mul=4)
        32 %5 = @load_scratch (#4) (align_mul=4)
        32 %6 = @load_scratch (#0) (align_mul=4)
        out 0 %4
        out 1 %5
        out 2 %3
        out 3 %6
        """,
        "shared_size: 8\nscratch: 8\nconstant_data: 0000000003000000",
    )
    assert execute(windows, Input({"ubo0": {4: 1}, "push_const": {8: 2}})) == [1, 2, 3, None]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("32 %1 = undefined\nif %1 {\n}", "condition is undefined"),
        ("32 %1 = undefined\n32 %2 = @load_ssbo (#0, %1) (align_mul=1)", "address is undefined"),
        ("32 %1 = @load_ssbo (#0, #4) (align_mul=8)", "breaks its alignment"),
        ("32 %1 = @load_ssbo (#1, #0) (access=readonly, align_mul=4)\nout 0 #1", "marks readonly"),
        (
            f"{A}32 %1 = deref_array &(*%10)[0] (shader_temp uint)\n"
            "@store_deref (%1, #1) (wrmask=x, access=reorderable)",
            "store is marked reorderable",
        ),
        (
            f"{A}32 %1 = deref_array &(*%10)[0] (shader_temp uint)\n"
            "32 %2 = deref_cast (uint8_t *)%1 (shader_temp uint8_t) (ptr_stride=1, align_mul=0, align_offset=0)\n"
            "32 %3 = deref_ptr_as_array &(*%2)[1] (shader_temp uint8_t)\n@memcpy_deref (%1, %3, #4)",
            "overlaps itself",
        ),
    ],
)
def test_a_run_without_meaning_is_dropped(body, reason):
    assert reason in execute(shader(body, ARRAYS))


def test_recursion_is_unsupported():
    with pytest.raises(UnsupportedError, match="recursive function 'main'"):
        execute(shader("call main"))


@pytest.mark.parametrize("opcode", ["irem", "imod"])
def test_the_remainder_of_an_overflowing_division_is_open_only_at_small_sizes(opcode):
    body = f"""32 %1 = {opcode} #0x80000000, #-1
        out 0 %1
        16 %2 = u2u16 #0x8000
        16 %3 = u2u16 #0xffff
        16 %4 = {opcode} %2, %3
        32 %5 = u2u32 %4
        out 1 %5"""
    assert execute(shader(body))[:2] == [0, None]


@pytest.mark.parametrize("size", [2, 64])
def test_a_word_that_all_invocations_load_is_each_inputs_own(size):
    source = shader(
        "32 %1 = in 0\n32 %2 = @load_local_invocation_index\n32 %3 = ishl %2, #2\n"
        "32 %4 = iadd %1, %2\n@store_ssbo (%4, #1, %3) (wrmask=x, access=restrict, align_mul=4)",
        f"shader: MESA_SHADER_COMPUTE\nworkgroup_size: {size}, 1, 1",
    )
    assert [words[:2] for words in execute(source, [10], [20])] == [[10, 11], [20, 21]]
