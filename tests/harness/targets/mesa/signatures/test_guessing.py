"""What is read from preprocessed C, and what is guessed from names."""

import pytest

from nirfuzz.harness.model.parameters import OneOf
from nirfuzz.harness.targets.mesa.signatures import values
from nirfuzz.harness.targets.mesa.signatures.c_types import CType, Kind
from nirfuzz.harness.targets.mesa.signatures.declarations import prototypes, top_level
from nirfuzz.harness.targets.mesa.signatures.drawing import Drawer

UNSIGNED = CType(Kind.INTEGER, "unsigned", size=32)


def test_prototypes_are_found_whatever_surrounds_them():
    text = """
# 1 "/usr/include/x.h" 1 3 4
_Bool of_the_system(nir_shader *s);
# 2 "nir.h" 2
static inline _Bool inlined(nir_shader *s) { const char *t = "};"; if ('{') { } return 0; }
typedef _Bool (*callback)(nir_shader *s);
struct holder { _Bool (*field)(nir_shader *s); };
_Bool reads(const nir_shader *s);
_Bool
# 9 "nir.h"
one(struct nir_shader *, unsigned int, const foo *, int (*size)(int a, int b), short t[][4])
   __attribute__((warn_unused_result));
__attribute__((noinline)) void two(nir_shader *s, const enum e mode) { }
"""
    assert [(p.name, p.parameter_names) for p in prototypes(top_level(text))] == [
        ("one", ["", "", "size", "t"]),
        ("two", ["mode"]),
    ]


@pytest.mark.parametrize(
    ("spelling", "numbers", "is_one"),
    [
        ("x_mode", (0, 1, 2), True),
        ("x_mode", (1, 2, 3), True),
        ("x_mode", (0, 1, 2, 3, 4), True),
        ("x_flags", (0, 1, 2), False),
        ("x_thing", (1, 2), False),
        ("x_thing", (0, 1, 2, 4, 7), False),
    ],
)
def test_flags_are_told_from_alternatives(spelling, numbers, is_one):
    c_type = CType(Kind.ENUM, spelling, enumerators={f"x_v{n}": n for n in numbers})
    assert isinstance(values.enumeration("x", c_type, False), OneOf) == is_one


def test_the_source_adds_numbers_and_limits_modes():
    assert {99, 100, 101} <= {*values.number("limit", UNSIGNED, "o->limit > 100", False).choices}
    assert {*values.number("bit_size", UNSIGNED, "bit_size <= 32", False).choices} == {
        8,
        16,
        32,
        64,
    }
    every = values.EVERY_MODE.enumerators.values()
    c_type = CType(Kind.ENUM, "", enumerators={name: 1 << n for n, name in enumerate(every)})
    source = "assert(!(modes & ~(nir_var_mem_ssbo | nir_var_mem_shared)));"
    assert values.variable_modes("modes", c_type, source, False).default == {"ssbo", "shared"}


def test_an_array_behind_a_pointer_has_one_element():
    rule = CType(Kind.STRUCT, "rule", members={"limit": UNSIGNED})
    taken = {"num_rules": UNSIGNED, "rules": CType(Kind.POINTER, "rule *", target=rule)}
    assert Drawer("mine", "").arguments(taken)[0] == 1
