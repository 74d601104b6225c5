"""Sets of traits, of which a night's campaign meets millions."""

import pickle
import weakref

from nirfuzz.ir.traits import Trait


def test_a_set_is_not_kept_once_it_is_unused():
    reference = weakref.ref(Trait.GOTOS | Trait.HALTS | Trait.CAPTURES)
    assert reference() is None


def test_sets_go_by_their_members():
    both = Trait.GOTOS | Trait.CALLS
    assert {both: 1}[pickle.loads(pickle.dumps(Trait.CALLS | Trait.GOTOS))] == 1
    assert both & ~Trait.GOTOS is Trait.CALLS
    assert both & ~both is Trait.NONE
    assert Trait.HALTS in ~both
    assert both.describe() == "gotos and calls"
