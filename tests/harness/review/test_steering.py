import numpy as np

from nirfuzz.generators.choices import SeededChoices
from nirfuzz.generators.profiles import Limits
from nirfuzz.generators.program import generate
from nirfuzz.generators.statements.expressions import is_generated
from nirfuzz.generators.vocabulary import Vocabulary
from nirfuzz.harness.review.steering import Steering
from nirfuzz.ir import ALU_OPS, Alu, Const, validate


def test_the_one_choice_that_reaches_a_block_gets_most_of_the_runs():
    steering, choices, made = Steering([1, 8]), SeededChoices(1), []
    for _ in range(3000):
        made.append(choice := steering.choose(choices, range(30), lambda option: [option]))
        steering.learn([choice], np.array([True, choice == 17 and choices.chance(0.3)]), choice)
    assert made[-1000:].count(17) > 400
    assert len(set(made[-1000:])) == 30
    assert [steering.rare_case(choices) for _ in range(100)].count(17) > 80


def shaders_with(vocabulary, seeds):
    limits = Limits(template=lambda choices, _: vocabulary.expression(choices), favoured=("rule",))
    return (generate(SeededChoices(seed), "default", 40, limits) for seed in seeds)


def test_any_opcodes_give_valid_shaders():
    names = [name for name, op in ALU_OPS.items() if is_generated(op)]
    for seed, name in enumerate(names):
        vocabulary = Vocabulary((name,), (names[seed * 7 % len(names)],), (3, 2.5, 1e30))
        validate(next(shaders_with(vocabulary, [seed])))


def test_the_pattern_that_some_source_names_is_soon_met():
    def is_wanted(alu):
        inner, mask = alu.srcs if alu.op.name == "ixor" else (None, None)
        has_mask = isinstance(mask, Const) and 0x5A5 in mask.values
        return has_mask and isinstance(inner, Alu) and inner.op.name == "urhadd"

    shaders = shaders_with(Vocabulary(("ixor", "urhadd"), (), (0x5A5,)), range(100))
    assert any(isinstance(i, Alu) and is_wanted(i) for s in shaders for i in s.instructions())
