"""Slips on the command line, and trouble from outside: each gets one message with its cause."""

import resource
import shutil
import subprocess
import sys
from functools import partial
from importlib import import_module

import click
import pytest

from faulty_modules import QUICK, module
from nirfuzz.harness.campaign.store import writing
from nirfuzz.harness.cli.commands import COMMANDS
from nirfuzz.harness.model.case import Case
from nirfuzz.ir import NirfuzzError
from nirfuzz.ir.text.scanner import Source
from support import assert_refused, command, nirfuzz, shader_text

COPY = shader_text("32 %1 = in 0\nout 0 %1")


def path_parameters():
    for name, (place, _) in COMMANDS.items():
        file, attribute = place.split(".")
        outer = getattr(import_module(f"nirfuzz.harness.cli.{file}"), attribute)
        inner = {f"{name} {n}": c for n, c in getattr(outer, "commands", {}).items()}
        for words, found in (inner or {name: outer}).items():
            for parameter in (p for p in found.params if isinstance(p.type, click.Path)):
                yield [*words.split(), *parameter.opts[: isinstance(parameter, click.Option)]]


@pytest.mark.parametrize("words", list(path_parameters()), ids=" ".join)
def test_an_empty_path_is_refused(words):
    assert_refused(nirfuzz(*words, ""), "the path is empty")


@pytest.mark.parametrize("directive", ["input ssbo0+{} 1", "alias ssbo1 ssbo0+{}"])
@pytest.mark.parametrize(
    ("offset", "cause"),
    [("4000000000", "past the limit"), ("-4", "expected an offset"), ("4x", "expected an offset")],
)
def test_an_offset_is_read_whole(directive, offset, cause):
    with pytest.raises(NirfuzzError, match=cause):
        Case.parse(Source(f"{COPY}// nirfuzz: {directive.format(offset)}"))


def test_an_offset_may_be_in_hex():
    assert Case.parse(Source(f"{COPY}// nirfuzz: input ssbo0+0x10 7")).input.words == {
        "ssbo0": {16: 7}
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("ValueError(chr(0xD800))", "\\ud800"),
        ("type('Odd', (Exception,), {'__str__': lambda self: 1 // 0})()", "cannot be printed"),
    ],
    ids=["lone surrogate", "no text"],
)
def test_whatever_a_pass_raises_is_a_crash(error, shown, tmp_path):
    target = module(tmp_path / "mine.py", tidy=f"(_ for _ in ()).throw({error})")
    out = tmp_path / "out"
    result = nirfuzz("fuzz", "--target", target, *QUICK, "--cases", 1, "--out", out, "--json")
    assert result.code == 1 and shown in result.json["findings"][0]["message"]
    assert nirfuzz("report", out).code == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("baseline", "doubt"), [(False, "no pass changed a shader"), (True, "came out differently")]
)
def test_no_result_comes_with_its_reason(baseline, doubt, tmp_path):
    target = module(tmp_path / "mine.py", idle="False")
    options = ("--target", target, *("--baseline", target) * baseline, *QUICK, "--cases", 2)
    result = nirfuzz("fuzz", *options, "--out", tmp_path / "out", "--json")
    assert result.code == 3 and doubt in result.json["doubts"][0]


@pytest.mark.parametrize("reaction", ["raise", "raise ImportError from None"])
@pytest.mark.parametrize("name", ["click", "numpy"])
def test_ctrl_c_while_it_loads(name, reaction):
    code = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
class Finder:
    def find_spec(self, name, *_):
        try:
            name == {name!r} and signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            {reaction}
sys.meta_path.insert(0, Finder())
from nirfuzz.harness.cli import main
sys.exit(main(["gen"]))
"""
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "nirfuzz: interrupted\n")


@pytest.mark.parametrize(
    "write",
    [
        lambda store: store.set_fact("a", 1) or store.commit(),
        lambda store: store.write_case("a", ""),
    ],
)
def test_a_deleted_folder_is_named(write, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(NirfuzzError, match=f"the folder {out} was deleted"), writing(out) as store:
        store.commit()
        shutil.rmtree(out)
        write(store)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments", [("fuzz", "--cases", 1, "--out", "out"), ("gen",)], ids=["store", "output"]
)
def test_a_limit_on_the_size_of_files_is_named(arguments, tmp_path):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (512, 512))
    with (tmp_path / "output").open("w") as output:
        done = subprocess.run(
            command(*arguments),
            cwd=tmp_path,
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=limit,
        )
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1 and "limit of 512 bytes" in done.stderr
