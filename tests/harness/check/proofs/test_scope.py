"""A proof covers more than the interpreter can set up, or says that it does not."""

from nirfuzz.harness.check.oracle import Oracle
from nirfuzz.interp.policy import Policy
from support import shader

COPY = "32 %1 = in 0\nout 0 %1"


def prove(prover, before, after, header="", notes=()):
    oracle = Oracle(shader(before, header), 0, 8)
    return prover.prove(oracle, shader(after, header), Policy.BIT_EXACT, notes=notes)


def test_notes_are_kept_and_one_of_a_gap_leaves_no_proof(prover):
    kept = prove(prover, COPY, COPY, notes=["a layout was assumed"])
    assert (kept.verdict, kept.notes) == ("proved", ["a layout was assumed"])
    gap = prove(prover, COPY, COPY, notes=["not checked: a promise"])
    assert (gap.verdict, gap.basis) == ("unknown", None)
    assert gap.message.endswith("left open: a promise")


def test_a_source_that_stores_nothing_is_vacuous(prover):
    assert prove(prover, "32 %1 = in 0", "32 %1 = in 1").verdict == "vacuous"


def test_a_workgroup_of_no_stated_size_is_not_taken_for_one_invocation(prover):
    index = "32 %1 = @load_local_invocation_index\nout 0 %1"
    assert prove(prover, index, "out 0 #0", "workgroup_size: 1, 1, 1").verdict == "proved"
    assert prove(prover, index, "out 0 #0", "workgroup_size: 0, 0, 0").verdict == "unknown"


def test_a_texture_may_be_larger_than_the_interpreters(prover):
    size = "32 %5 = load_const (0x0)\n32 %1 = (int32)txs %5 (lod), 0 (texture), 1D\n"
    assert prove(prover, size + "out 0 %1", size + "out 0 %1").verdict == "proved"
    assert prove(
        prover, size + "out 0 %1", size + "32 %2 = iand %1, #255\nout 0 %2"
    ).verdict.exit_code


def test_the_defined_half_of_a_word_counts(prover):
    half = "16 %1 = load_const ({:#x})\n@store_shared (%1, #0) (wrmask=x, align_mul=4)\n32 %2 = @load_shared (#0) (align_mul=4)\nout 0 %2\nout 1 #1"
    assert prove(prover, half.format(1), half.format(1)).verdict == "proved"
    assert prove(prover, half.format(1), half.format(2)).verdict.exit_code
