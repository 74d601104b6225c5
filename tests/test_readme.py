import re
import shlex

from support import ROOT, nirfuzz


def test_the_example_gives_the_output_shown(old_mesa, tmp_path, monkeypatch):
    readme = (ROOT / "README.md").read_text()
    shader, session = re.findall(r"^```\w+\n(.*?)^```$", readme, re.MULTILINE | re.DOTALL)[:2]
    command, output = session.split("\n", 1)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "count.nir").write_text(shader)
    result = nirfuzz(*shlex.split(command.removeprefix("$ nirfuzz ")))
    assert (result.code, result.out) == (1, output)
