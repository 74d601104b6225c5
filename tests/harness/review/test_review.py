"""Whole reviews of changes to a real tree."""

import pytest
from filelock import FileLock

from checkouts import NIR, git, real_checkout
from nirfuzz.harness.support.home import home
from support import assert_refused, nirfuzz

PLACE = "      struct util_fast_udiv_info m"


@pytest.fixture
def review(new_mesa, tmp_path):
    """Puts code into the pass that divides by constants."""

    def run(code, *options):
        path = tree / NIR / "nir_opt_idiv_const.c"
        path.write_text(path.read_text().replace(PLACE, f"{code}\n{PLACE}"))
        status = git(tree, "status", "--porcelain", "--ignored")
        result = nirfuzz("review", tree, "--out", tmp_path, "--seed", 1, "--jobs", 1, *options)
        assert git(tree, "status", "--porcelain", "--ignored") == status
        return result

    with FileLock(home() / "checkout.lock"):
        tree = real_checkout(new_mesa)
        yield run


def test_a_fault_in_a_rare_branch_is_found_and_what_never_ran_is_listed(review, tmp_path):
    result = review(
        "if (d == 7 && n->bit_size == 32)\n return nir_ushr_imm(b, n, 3);\n"
        "if (n->bit_size == 128)\n return n; /* `a` | <b> */",
        *("--time", 12, "--json"),
    )
    assert result.code == 1, result.err
    (finding,) = result.json["findings"]
    assert (finding["pass"], finding["verdict"]) == ("opt_idiv_const", "miscompile")
    assert finding["instructions"] < 10
    (touched,) = result.json["touched"]
    assert (touched["kind"], touched["lines_changed"], touched["lines_run"]) == ("pass", 4, 3)
    assert [line["text"] for line in result.json["never_ran"]] == [" return n; /* `a` | <b> */"]
    assert "return n; /* `a` | <b> */\n```" in (tmp_path / "review.md").read_text()
    assert nirfuzz("check", finding["case"], "--target", "review").code == 1
    assert nirfuzz("check", finding["case"], "--target", "review-base").code == 0


def test_a_right_change_passes(review):
    code = "if (d >> (n->bit_size - 1))\n return nir_b2iN(b, nir_uge_imm(b, n, d), n->bit_size);"
    result = review(code, "--time", 6)
    assert result.code == 0, result.out
    assert "2 of 2 changed lines ran" in result.out
    # A compiler cache would hand an object that names its folder to the build in another.
    assert bytes(home().resolve()) not in (home() / "targets/review/traced/0.o").read_bytes()


def test_a_change_that_has_no_effect_here_is_no_pass(review):
    result = review("#ifdef NOT_DEFINED\n return n;\n#endif", "--time", 1, "--markdown")
    assert result.code == 3
    assert "**Not exercised:**" in result.out


def test_a_change_that_runs_and_alters_no_result_passes(review):
    result = review("assert(d);", "--time", 3)
    assert result.code == 0, result.out


def test_a_change_that_does_not_compile_gets_the_compilers_message(review):
    result = review("return no_such_name;")
    result.err = result.err.splitlines()[-1]
    assert_refused(result, "the change does not build", f" {NIR}/nir_opt_idiv_const.c:", "no_such")
