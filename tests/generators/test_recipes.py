"""A shader's relatives, by changes to the seeds of its statements."""

from nirfuzz.generators.choices import SectionedChoices, SeededChoices
from nirfuzz.generators.program import generate
from nirfuzz.generators.recipes import Recipe
from nirfuzz.ir import print_shader, validate


def made(sections):
    shader = generate(choices := SectionedChoices(sections), "default", 40)
    return shader, tuple(choices.used)


def test_the_seeds_that_were_used_give_the_same_shader_again():
    for seed in range(20):
        shader, used = made((seed,))
        again, used_again = made(used)
        assert (print_shader(again), used_again) == (print_shader(shader), used)


def test_a_section_decides_alike_whatever_those_before_it_drew():
    def last_of(seeds, draws):
        choices = SectionedChoices(seeds)
        choices.section()
        for _ in range(draws):
            choices.bits(32)
        choices.section()
        return choices.bits(32)

    assert last_of((1, 2, 3), 1) == last_of((4, 5, 3), 9) != last_of((1, 2, 4), 1)


def test_every_relative_is_valid_and_most_are_new():
    choices, texts = SeededChoices(0), set()
    recipe = donor = Recipe(made((0,))[1], 0)
    for _ in range(60):
        varied = recipe.varied(choices, donor)
        shader, used = made(varied.sections)
        validate(shader)
        texts.add((print_shader(shader), varied.edits))
        recipe, donor = varied._replace(sections=used), recipe
    assert len(texts) > 45
