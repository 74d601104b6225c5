import hashlib
from collections import Counter

import pytest

from nirfuzz.generators.choices import Choices, SeededChoices
from nirfuzz.generators.inputs.drawn import draw_inputs
from nirfuzz.generators.profiles import PROFILES, Limits
from nirfuzz.generators.program import generate
from nirfuzz.interp.concrete.refinement import severities
from nirfuzz.interp.concrete.run import run_source, run_target
from nirfuzz.interp.interface import Interface
from nirfuzz.interp.policy import Policy
from nirfuzz.ir import parse, print_shader, validate
from nirfuzz.ir.clone import clone
from nirfuzz.ir.edit import remove_dead_code
from nirfuzz.ir.loop_forms import add_continue_constructs
from nirfuzz.ir.nodes import Const, Deref, Intrinsic
from nirfuzz.ir.traits import Trait, traits_of
from support import shader

RARE_OPCODES = Trait.REPLICATED_DOT_PRODUCTS | Trait.ODD_SIZED_REVERSALS
"""The generator does not steer clear of these. A pass that rejects one skips that shader."""


def shaders(count, profile=None, **options):
    for seed in range(count):
        yield generate(
            SeededChoices(seed), profile or list(PROFILES)[seed % len(PROFILES)], **options
        )


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_shaders_are_valid_defined_and_refine_themselves(profile):
    finished = 0
    for seed, generated in enumerate(shaders(40, profile)):
        validate(generated)
        text = print_shader(generated)
        assert print_shader(parse(text)) == print_shader(clone(generated)) == text
        inputs = draw_inputs(generated, Interface(generated), 32, seed)
        source = run_source(generated, inputs, Policy.BY_FLAGS)
        add_continue_constructs(converted := clone(generated))
        validate(converted)
        assert not severities(source, run_target(converted, source)).any()
        finished += source.finished.sum()
    assert finished > 0.98 * 40 * 32


@pytest.mark.slow
def test_a_lane_does_not_depend_on_the_others():
    for seed, generated in enumerate(shaders(40)):
        inputs = draw_inputs(generated, Interface(generated), 16, seed)
        together = run_target(generated, run_source(generated, inputs, Policy.BY_FLAGS))
        alone = run_target(generated, run_source(generated, inputs.take([11]), Policy.BY_FLAGS))
        assert not alone.finished[0] or (alone.memory[0] == together.memory[11]).all()


def test_the_generator_reaches_every_kind_of_memory_and_control_flow():
    seen, traits = Counter(), Trait.NONE
    for generated in shaders(600):
        traits |= traits_of(generated)
        instrs = list(generated.instructions())
        seen.update(instr.op.name for instr in instrs if isinstance(instr, Intrinsic))
        seen.update(instr.kind for instr in instrs if isinstance(instr, Deref))
    wanted = (
        "load_ssbo store_global load_ubo load_push_constant store_shared load_scratch "
        "image_deref_store image_deref_atomic deref_atomic_swap global_atomic copy_deref "
        "memcpy_deref barrier load_reg array array_wildcard struct cast ptr_as_array "
        "image_store bindless_image_load image_heap_atomic quad_broadcast shuffle_up ballot"
    )
    assert [name for name in wanted.split() if not seen[name]] == []
    of_stages = Trait.IO_VARIABLES | Trait.LOWERED_IO | Trait.INDEXED_COMPONENTS
    of_stages |= Trait.SYSTEM_VARIABLES | Trait.OUTPUT_READS | Trait.HIGH_HALVES | Trait.CAPTURES
    of_stages |= Trait.SAMPLER_VARIABLES | Trait.EXPLICIT_INPUTS | Trait.MIXED_INTERPOLATION
    assert (
        ~(traits | RARE_OPCODES | of_stages)
        == Trait.GOTOS | Trait.WIDE_BOOLEANS | Trait.REGISTER_ARRAYS
    )


def test_some_constant_indices_lie_past_the_end():
    overshoots = {
        link.srcs[1].values[0] - link.srcs[0].type.length
        for generated in shaders(150, "variables")
        for link in generated.instructions()
        if isinstance(link, Deref) and link.kind == "array" and isinstance(link.srcs[1], Const)
        if link.srcs[0].type.length
    }
    assert {-1, 0, 1} <= overshoots


def test_limits_are_kept():
    for generated in shaders(200, limits=Limits(~Trait.NONE)):
        assert traits_of(generated) in RARE_OPCODES


def test_size_is_about_as_asked_and_little_is_dead():
    total = live = 0
    for generated in shaders(100):
        total += len(list(generated.instructions()))
        for function in generated.functions:
            remove_dead_code(function)
        live += len(list(generated.instructions()))
    assert 95 < total / 100 < 115
    assert live > 0.9 * total


@pytest.mark.parametrize("extreme", [0, -1])
def test_any_stream_of_choices_gives_a_valid_shader(extreme):
    class Constant(Choices):
        def choose(self, count):
            return extreme % count

    for profile in PROFILES:
        generated = generate(Constant(), profile)
        validate(generated)
        assert generated.entrypoint


def test_a_seed_gives_the_same_shader_and_inputs_everywhere():
    """Change the digest only together with the generator."""
    digest = hashlib.sha256()
    for generated in shaders(16):
        digest.update(print_shader(generated).encode())
        digest.update(draw_inputs(generated, Interface(generated), 8, 5).data.tobytes())
    assert digest.hexdigest()[:16] == "e772fd0f6c460aa3"


def test_inputs_include_edges_and_the_shaders_own_constants():
    source = shader("32 %1 = in 0\n32 %2 = ixor %1, #0x12345678\nout 0 %2")
    interface = Interface(source)
    inputs = draw_inputs(source, interface, 1024, 0)
    firsts = {inputs.lane(lane).words.get("ssbo0", {}).get(0, 0) for lane in range(inputs.count)}
    assert {0, 1, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x3F800000, 0x12345678, 0x12345679} <= firsts
    assert len(firsts) > 200
