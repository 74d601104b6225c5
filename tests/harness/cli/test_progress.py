"""The bar that a slow command shows."""

import time

import pytest

from nirfuzz.harness.cli.progress import ProgressDisplay


@pytest.fixture(autouse=True)
def _terminal(monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")


def test_a_command_that_ends_within_the_delay_shows_nothing(capsys):
    with ProgressDisplay(announces_changes=False, delay=3600) as progress:
        progress("choosing inputs")
    assert capsys.readouterr().err == ""


def test_a_slower_one_shows_what_it_does_with_no_further_call(capsys):
    shown, deadline = "", time.monotonic() + 60
    with ProgressDisplay(announces_changes=False, delay=0.01) as progress:
        progress("choosing inputs")
        while "choosing inputs" not in shown and time.monotonic() < deadline:
            time.sleep(0.01)
            shown += capsys.readouterr().err
    assert "choosing inputs" in shown
