"""`fuzz --scheduler`, on a real Dask scheduler and workers that talk over loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import psutil
import pytest

from faulty_modules import HARMLESS, ONE_BUG, QUICK, module
from support import assert_refused, command, nirfuzz, still_running, wait_until

distributed = pytest.importorskip("distributed")

COUNTS = ("cases", "checks", "changed", "runs", "verdicts")


class Cluster:
    def __init__(self, folder, resources):
        self.folder, self.resources = folder, resources
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
        self.start(folder, "scheduler", "--host", self.address)

    def start(self, folder, *arguments):
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *quiet],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.resources.enter_context(process)
        self.resources.callback(process.kill)
        return process

    def add_workers(self, *bugs):
        """Each has a folder of its own, with its own idea of the target `mine.py`."""
        workers = []
        for number, bug in enumerate(bugs):
            (folder := self.folder / f"worker{number}").mkdir()
            module(folder / "mine.py", tidy=bug)
            options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
            workers.append(self.start(folder, "worker", self.address, *options))
        with distributed.Client(self.address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(len(bugs), timeout=120)
        return workers


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module(tmp_path / "mine.py", tidy=ONE_BUG)
    with ExitStack() as resources:
        yield Cluster(tmp_path, resources)


def fuzz(out, cases, *options):
    return command("fuzz", "--target", "mine.py", *QUICK, "--cases", cases, "--out", out, *options)


run = partial(subprocess.run, capture_output=True, text=True)


@pytest.mark.long
def test_a_killed_worker_loses_no_case(cluster):
    victim, survivor = (psutil.Process(w.pid) for w in cluster.add_workers(ONE_BUG, ONE_BUG))
    arguments = fuzz("far", 900, "--json", "--scheduler", cluster.address)
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as campaign:
        assert any(line.startswith("found: ") for line in campaign.stderr)
        wait_until(lambda: victim.children() and survivor.children())
        children = victim.children() + survivor.children()
        victim.kill()
        out, log = campaign.communicate()
    assert (campaign.returncode, "lost the worker" in log) == (1, True), log
    far, near = json.loads(out), json.loads(run(fuzz("near", 900, "--json")).stdout)
    assert [far[key] for key in COUNTS] == [near[key] for key in COUNTS]
    (finding,) = far["findings"]
    assert finding["shape"] == ["umin"]
    # The reducer's own hits count too, and how much it does depends on the clock.
    assert finding["count"] >= near["verdicts"]["miscompile"] > 0
    assert not far["errors"] and not still_running(children)


@pytest.mark.slow
def test_a_worker_with_another_build_is_refused(cluster):
    _, right = cluster.add_workers(HARMLESS, ONE_BUG)
    mixed = run(fuzz("far", 100, "--json", "--scheduler", cluster.address))
    assert "refused the worker" in mixed.stderr and "but the campaign's is" in mixed.stderr
    far, near = json.loads(mixed.stdout), json.loads(run(fuzz("near", 100, "--json")).stdout)
    assert [far[key] for key in COUNTS] == [near[key] for key in COUNTS]
    right.kill()
    alone = run(fuzz("none", 100, "--scheduler", cluster.address))
    assert (alone.returncode, "no worker fits this campaign" in alone.stderr) == (2, True)


def test_without_dask_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = nirfuzz("fuzz", "--scheduler", "127.0.0.1:1", "--cases", 1, "--out", tmp_path)
    assert_refused(result, "pip install 'nirfuzz[dask]'")
