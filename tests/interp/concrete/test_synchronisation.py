"""What barriers order: a pass may add to it, and may take away only what cannot matter."""

import pytest

from support import nirfuzz, shader_text

ALONE, GROUP = "", "workgroup_size: 4, 1, 1\nshared_size: 32"
RELEASED, ACQUIRED = "no longer released", "no longer waits for an acquire"
AVAILABLE, VISIBLE = "no longer made available", "no longer preceded by a make-visible"


def fence(semantics, modes="ssbo|global", scope="DEVICE", meeting="NONE"):
    return f"@barrier (execution_scope={meeting}, memory_scope={scope}, mem_semantics={semantics}, mem_modes={modes})\n"


def meet(semantics="ACQ|REL", modes="ssbo", scope="WORKGROUP"):
    return fence(semantics, modes, scope, "WORKGROUP")


REL, ACQ, MEET = fence("REL"), fence("ACQ"), meet("NONE", "none", "NONE")
OWN = "32 %20 = @load_local_invocation_index\n32 %21 = imul %20, #4\n64 %22 = u2u64 %21\n"
WRITE = "@store_ssbo (#7, #2, %21) (wrmask=x, align_mul=4)\n"
WRITE_GLOBAL = "@store_global (#7, %22) (wrmask=x, align_mul=4)\n"
WRITE_SHARED = "@store_shared (#7, %21) (wrmask=x, align_mul=4)\n"
SIGNAL = "32 %1 = @ssbo_atomic (#0, #0, #1) (atomic_op=ior)\n"
SIGNAL_BY_STORE = "@store_ssbo (#1, #0, %21) (wrmask=x, access=coherent, align_mul=4)\n"
POLL = "32 %2 = @load_ssbo (#0, #4) (access=coherent, align_mul=4)\n"
READ = "32 %3 = @load_ssbo (#2, %21) (align_mul=4)\n"
READ_GLOBAL = "32 %3 = @load_global (%22) (align_mul=4)\n"
USE = "32 %4 = iadd %2, %3\n@store_ssbo (%4, #1, %21) (wrmask=x, align_mul=4)\n"
USE_ALONE = USE.replace("%2,", "#1,")
NEIGHBOUR = "32 %5 = ixor %21, #4\n32 %3 = @load_ssbo (#2, %5) (align_mul=4)\n" + USE_ALONE


def by_the_first(body):
    return f"1 %9 = ieq %20, #0\nif %9 {{\n{body}}} else {{\n}}\n"


def coherent(access):
    return access.replace("align_mul", "access=coherent, align_mul")


SEND, RECEIVE = WRITE + "<>" + SIGNAL, POLL + "<>" + READ + USE
LAST_WORD = WRITE + "<>" + by_the_first(REL + SIGNAL)
PUBLISHING = "ACQ|REL|AVAILABLE|VISIBLE"

# A shader with a hole, what the source and the target have there, and what is lost.
CHANGES = {
    "release deleted": (ALONE, SEND, REL, "", RELEASED),
    "release narrowed": (ALONE, SEND, REL, fence("REL", scope="QUEUE_FAMILY"), RELEASED),
    "release becomes an acquire": (ALONE, SEND, REL, ACQ, RELEASED),
    "release loses the mode": (ALONE, WRITE_GLOBAL + "<>" + SIGNAL, REL, fence("REL", "ssbo"), RELEASED),
    "release before a coherent store": (ALONE, WRITE + "<>" + SIGNAL_BY_STORE, REL, "", RELEASED),
    "release of a read deleted": (ALONE, READ + "<>" + SIGNAL + USE_ALONE, REL, "", RELEASED),
    "release follows the flag": (ALONE, WRITE + "<>", REL + SIGNAL, fence("ACQ|REL", "image") + SIGNAL + fence("ACQ|REL"), RELEASED),
    "release kept on one path": (GROUP, SEND, REL, by_the_first(REL), RELEASED),
    "read sinks past the flag": (ALONE, "<>" + USE_ALONE, READ + REL + SIGNAL, REL + SIGNAL + READ, RELEASED),
    "release loses an idle mode": (ALONE, SEND, REL, fence("REL", "ssbo"), None),
    "release widened": (ALONE, SEND, fence("REL", "ssbo", "QUEUE_FAMILY"), meet(PUBLISHING, "ssbo|image", "DEVICE"), None),
    "release added": (ALONE, SEND, "", REL, None),
    "release doubled": (ALONE, SEND, REL + REL, REL, None),
    "releases merged": (ALONE, WRITE_GLOBAL + SEND, fence("REL", "ssbo") + fence("REL", "global"), REL, None),
    "releases merged to the narrower": (ALONE, SEND, REL + fence("REL", scope="WORKGROUP"), fence("REL", scope="WORKGROUP"), RELEASED),
    "release split": (ALONE, WRITE_GLOBAL + SEND, REL, fence("REL", "ssbo") + fence("REL", "global"), None),
    "release after the last flag": (ALONE, WRITE + SIGNAL + "<>", REL, "", None),
    "release before any access": (ALONE, "<>" + SIGNAL, REL, "", None),
    "release to a workgroup of one": (ALONE, SEND, fence("REL", scope="WORKGROUP"), "", None),
    "release to a workgroup of four": (GROUP, SEND, fence("REL", scope="WORKGROUP"), fence("REL", scope="SUBGROUP"), RELEASED),
    "shared release narrowed": (GROUP, WRITE_SHARED + "<>" + SIGNAL, fence("REL", "shared"), fence("REL", "shared", "WORKGROUP"), None),
    "shared release deleted": (GROUP, WRITE_SHARED + "<>" + SIGNAL, fence("REL", "shared"), "", RELEASED),
    "acquire deleted": (ALONE, RECEIVE, ACQ, "", ACQUIRED),
    "acquire narrowed": (ALONE, RECEIVE, ACQ, fence("ACQ", scope="WORKGROUP"), ACQUIRED),
    "acquire loses the mode": (ALONE, POLL + "<>" + READ_GLOBAL + USE, ACQ, fence("ACQ", "ssbo"), ACQUIRED),
    "acquire loses an idle mode": (ALONE, RECEIVE, ACQ, fence("ACQ", "ssbo"), None),
    "acquire precedes the flag": (ALONE, "<>" + READ + USE, POLL + ACQ, fence("ACQ|REL") + POLL, ACQUIRED),
    "acquire before any flag": (ALONE, "<>" + READ + USE_ALONE, ACQ, "", None),
    "acquire after an unused atomic": (ALONE, SIGNAL + "<>" + READ + USE_ALONE, ACQ, "", None),
    "acquire merged with a release": (ALONE, RECEIVE, ACQ + REL, fence("ACQ|REL"), None),
    "available dropped": (ALONE, SEND, fence("REL|AVAILABLE"), REL, AVAILABLE),
    "available narrowed": (ALONE, SEND, fence("NONE|AVAILABLE") + REL, fence("NONE|AVAILABLE", scope="WORKGROUP") + REL, AVAILABLE),
    "available becomes coherent": (ALONE, "<>" + SIGNAL, WRITE + fence("REL|AVAILABLE"), coherent(WRITE) + REL, None),
    "available of a coherent write": (ALONE, coherent(WRITE) + "<>" + SIGNAL, fence("REL|AVAILABLE"), REL, None),
    "visible dropped": (ALONE, RECEIVE, fence("ACQ|VISIBLE"), ACQ, VISIBLE),
    "visible becomes coherent": (ALONE, POLL + "<>" + USE, fence("ACQ|VISIBLE") + READ, ACQ + coherent(READ), None),
    "available dropped in a workgroup": (GROUP, WRITE + "<>" + NEIGHBOUR, meet(PUBLISHING), meet("ACQ|REL|VISIBLE"), AVAILABLE),
    "visible dropped in a workgroup": (GROUP, WRITE + "<>" + NEIGHBOUR, meet(PUBLISHING), meet("ACQ|REL|AVAILABLE"), VISIBLE),
    "nothing to publish in a workgroup": (GROUP, WRITE + "<>" + READ + USE_ALONE, meet(PUBLISHING), "", None),
    "meeting before the last word deleted": (GROUP, LAST_WORD, meet(), "", RELEASED),
    "meeting no longer waits": (GROUP, LAST_WORD, meet(), fence("ACQ|REL", "ssbo", "WORKGROUP"), RELEASED),
    "meeting of a subgroup": (GROUP, LAST_WORD, meet(), fence("ACQ|REL", "ssbo", "WORKGROUP", "SUBGROUP"), RELEASED),
    "meeting loses the mode": (GROUP, LAST_WORD, meet(), meet(modes="shared"), RELEASED),
    "meeting narrowed, and passed on": (GROUP, LAST_WORD, meet(scope="DEVICE"), meet(), None),
    "meeting narrowed": (GROUP, WRITE + "<>" + by_the_first(SIGNAL), meet(scope="DEVICE"), meet(), RELEASED),
    "meeting merged": (GROUP, LAST_WORD, REL + MEET + ACQ, meet(scope="DEVICE"), None),
    "meeting of one": (ALONE, LAST_WORD, meet(), "", None),
    "meeting after the first word deleted": (GROUP, by_the_first(POLL + ACQ + "out 4 %2\n") + "<>" + READ + USE_ALONE, meet(), "", ACQUIRED),
}  # fmt: skip


@pytest.fixture
def check(tmp_path):
    def run(header, body, old, new, *options):
        paths = [tmp_path / "before.nir", tmp_path / "after.nir"]
        for path, part in zip(paths, (old, new), strict=True):
            text = shader_text(OWN + body.replace("<>", part), header)
            path.write_text(text.replace("num_ssbos: 2", "num_ssbos: 3"))
        return nirfuzz("check", *paths, *options, "--inputs", 16, "--json").json

    return run


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_barriers(check, change):
    *pair, lost = CHANGES[change]
    result = check(*pair)
    if lost:
        assert result["verdict"] == "contract"
        assert lost in result["message"]
    else:
        assert result["verdict"] == "ok"
        assert not [note for note in result["notes"] if "not checked" in note]


def test_the_message_names_both_places_and_both_scopes(check):
    message = check(*CHANGES["release narrowed"][:4])["message"]
    assert "ssbo2+0 before the write of ssbo0+0 at DEVICE scope" in message
    assert "only at QUEUE_FAMILY scope" in message


@pytest.mark.parametrize("name", ["opt_combine_barriers", "opt_acquire_release_barriers"])
def test_a_pass_that_changes_barriers_is_not_exempt(check, name):
    assert RELEASED in check(ALONE, SEND, REL, "", "--pass", name)["message"]


def test_unused_atomics_lose_their_order_only_where_that_is_the_job(check):
    pair = (
        ALONE,
        REL + SIGNAL.replace("%1", "%8").replace("#0, #0", "#0, #8") + "<>" + SIGNAL,
        ACQ + REL,
        "",
    )
    assert check(*pair, "--pass", "opt_acquire_release_barriers")["verdict"] == "ok"
    assert RELEASED in check(*pair)["message"]


def test_accesses_that_a_pass_is_not_meant_to_meet_are_noted(check):
    result = check(ALONE, SEND, REL, fence("REL", "none"), "--pass", "opt_barrier_modes")
    assert result["verdict"] == "ok"
    assert "the pass needs derefs" in result["notes"][0]


def test_flags_that_do_not_pair_up_are_noted(check):
    result = check(ALONE, WRITE + REL + SIGNAL_BY_STORE + "<>", SIGNAL_BY_STORE, "")
    assert result["verdict"] == "ok"
    assert "do not pair up" in result["notes"][0]
