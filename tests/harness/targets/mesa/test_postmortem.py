"""Reads real sanitizer reports, from programs small enough to compile at once."""

import os
import shutil
import subprocess

import pytest

from nirfuzz.harness.targets.mesa.home import BRIDGE_SOURCES
from nirfuzz.harness.targets.mesa.postmortem import explain
from nirfuzz.harness.targets.mesa.process import SANITIZER_SETTINGS, BridgeDiedError
from nirfuzz.harness.wire import stream

PROGRAM = """
#include <stdlib.h>
#include <sys/time.h>
static int inner(int *p, int n) { %s }
static int outer(int n) { return inner(calloc(1, sizeof(int)), n); }
int main(int argc, char **argv) {
    /* Far more than the fault takes, and far less than its report does. */
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value = { 0, 10000 } }, NULL);
    return outer(argc);
}
"""
HOOKS = BRIDGE_SOURCES / "report_time.c"


@pytest.mark.outside
@pytest.mark.parametrize(
    ("body", "signature"),
    [
        ("free(p); return *p;", "heap-use-after-free in inner"),
        ("return 1 << (40 + n);", "shift exponent N is too large for N-bit type 'int' in inner"),
    ],
)
def test_a_report_is_a_crash_with_its_top_frames(tmp_path, body, signature):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    (source := tmp_path / "faulty.c").write_text(PROGRAM % body)
    program = tmp_path / "faulty"
    flags = ["-g", "-fsanitize=address,undefined"]
    subprocess.run(["cc", *flags, source, HOOKS, "-o", program], check=True)
    run = subprocess.run(
        [program], env=os.environ | SANITIZER_SETTINGS, capture_output=True, text=True
    )
    failure = explain(
        BridgeDiedError(0, stream.STAGE_VALIDATE, run.returncode, run.stderr), program
    )
    assert (failure.verdict, failure.signature) == ("crash", signature)
    assert failure.message.endswith("\nin inner < outer")
