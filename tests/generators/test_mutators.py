from collections import Counter

import pytest

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.mutators import _Mutator, mutate
from nirfuzz.generators.profiles import PROFILES, Limits
from nirfuzz.generators.program import generate
from nirfuzz.ir import Alu, Intrinsic, clone, parse, print_shader, validate
from support import execute, shader

ADD = "32 %1 = in 0\n32 %2 = in 1\n32 %3 = iadd %1, %2\nout 0 %3"
DONOR = "32 %1 = in 0\n32 %2 = umul_high %1, #77\nout 0 %2"
COUNTED_LOOP = """
    32 %1 = in 0
    loop {
        block b1:
        32 %2 = phi b0: #0, b4: %4
        1 %3 = uge %2, #3
        if %3 {
            block b2:
            break
        } else {
            block b3:
        }
        block b4:
        32 %4 = iadd %2, #1
        32 %5 = imul %2, #4
        32 %6 = ixor %1, %2
        @store_ssbo (%6, #1, %5) (wrmask=x, access=restrict, align_mul=4)
    }
"""


def edited(edit, source, count=30, limits=None):
    for seed in range(count):
        mutator = _Mutator(SeededChoices(seed), clone(source), shader(DONOR), limits or Limits())
        getattr(mutator, edit)()
        validate(mutator.shader)
        yield mutator.shader


def operations(source):
    return Counter(i.op.name for i in source.instructions() if isinstance(i, Alu | Intrinsic))


@pytest.mark.slow
@pytest.mark.parametrize("profile", PROFILES)
def test_mutants_of_mutants_are_valid_and_leave_their_parents_alone(profile):
    changed = 0
    for seed in range(6):
        choices = SeededChoices(seed, profile)
        parent, donor = generate(choices, profile, 60), generate(choices, "default", 60)
        donor_text = print_shader(donor)
        for _ in range(4):
            parent_text = print_shader(parent)
            validate(mutant := mutate(choices, parent, donor, Limits()))
            text = print_shader(mutant)
            assert print_shader(parse(text)) == text
            assert print_shader(parent) == parent_text
            changed += text != parent_text
            parent = mutant
        assert print_shader(donor) == donor_text
    assert changed >= 12


def test_a_seed_decides_the_mutant():
    source, donor = (generate(SeededChoices(seed)) for seed in (1, 2))
    first, again, other = (
        print_shader(mutate(SeededChoices(seed), source, donor, Limits())) for seed in (5, 5, 6)
    )
    assert first == again != other


def test_changing_an_operand_changes_results_but_no_operation():
    mutants = list(edited("change_operand", source := shader(ADD)))
    assert all(operations(mutant) == operations(source) for mutant in mutants)
    assert sum(execute(mutant, [100, 23])[0] != 123 for mutant in mutants) >= 15


def test_changing_an_opcode_keeps_to_what_the_target_knows():
    def opcodes(limits):
        mutants = edited("change_opcode", shader(ADD), 60, limits)
        return {i.op.name for m in mutants for i in m.instructions() if isinstance(i, Alu)}

    assert len(opcodes(Limits())) > 10
    known = opcodes(Limits(knows=lambda name: name.startswith("i")))
    assert len(known) > 3
    assert {name[0] for name in known} == {"i"}


def test_a_splice_brings_in_the_donors_expression():
    for mutant in edited("splice", source := shader(ADD)):
        assert operations(mutant) - operations(source) == {"umul_high": 1}
        (graft,) = (i for i in mutant.instructions() if isinstance(i, Alu) and i.op.name != "iadd")
        assert any(graft in instr.srcs for instr in mutant.instructions())


def test_an_access_is_repeated_only_where_it_cannot_race():
    source = shader(ADD)
    added = Counter()
    for mutant in edited("repeat_access", source):
        added += operations(mutant) - operations(source)
        assert execute(mutant, [100, 23])[0] == 123
    assert added.keys() == {"load_ssbo", "store_ssbo"}
    group = shader(ADD, "workgroup_size: 4, 1, 1")
    assert {print_shader(m) for m in edited("repeat_access", group)} == {print_shader(group)}


def test_addresses_and_loop_bounds_are_left_alone():
    source, results = shader(COUNTED_LOOP), set()
    untouched = execute(source, [0x100])[3]
    for seed in range(60):
        mutant = mutate(SeededChoices(seed), source, shader(DONOR), Limits())
        words = execute(mutant, [0x100])
        assert isinstance(words, list), words
        assert words[3] == untouched
        assert operations(mutant)["uge"] >= 1
        results.add(tuple(words))
    assert len(results) > 20
