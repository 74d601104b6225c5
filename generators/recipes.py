"""The few numbers that a shader follows from, and the changes that lead to its relatives."""

from typing import NamedTuple, Self

from .choices import Choices

_MOST_EDITS = 4
_LONGEST_SPLICE = 6
_CHANGES = {"replace": 4, "insert": 3, "delete": 1, "repeat": 2, "splice": 3, "end": 1}


class Recipe(NamedTuple):
    """Whatever is done to one, the generator still makes a valid shader of it."""

    sections: tuple[int, ...]
    """For `SectionedChoices`: the seed of the shader's frame, and one for each statement."""
    arguments: int
    """The seed of its inputs, and of the passes' arguments."""
    edits: tuple[int, ...] = ()
    """The seed of each `mutate` that the generated shader then undergoes."""

    @classmethod
    def fresh(cls, choices: Choices) -> Self:
        return cls((choices.bits(32),), choices.bits(32))

    def varied(self, choices: Choices, donor: "Recipe") -> "Recipe":
        arguments = choices.bits(32) if choices.chance(0.3) else self.arguments
        if choices.chance(0.3):
            edits = (*self.edits[: _MOST_EDITS - 1], choices.bits(32))
            return Recipe(self.sections, arguments, edits)
        frame, *statements = self.sections
        for _ in range(choices.between(1, 3)):
            _change(statements, choices, donor.sections[1:])
        # The frame holds the options, the stage and the kinds of statement.
        frame = choices.bits(32) if choices.chance(0.05) else frame
        return Recipe((frame, *statements), arguments)


def _change(statements: list[int], choices: Choices, donated: tuple[int, ...]) -> None:
    place = choices.between(0, len(statements))
    match choices.weighted(_CHANGES):
        case "replace":
            statements[place : place + 1] = [choices.bits(32)]
        case "insert":
            statements.insert(place, choices.bits(32))
        case "delete":
            del statements[place : place + 1]
        case "repeat" if statements:
            statements.insert(place, choices.pick(statements))
        case "splice" if donated:
            start = choices.choose(len(donated))
            statements[place:place] = donated[start : start + choices.between(1, _LONGEST_SPLICE)]
        case _:
            del statements[place:]
