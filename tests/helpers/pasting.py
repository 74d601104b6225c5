"""What mailers, terminals and log collectors do to each line."""

from support import nirfuzz

MARGINS = {
    "quoted": "> {}",
    "quoted twice": "> > {}",
    "github": "2026-01-02T03:04:05.1234567Z {}",
    "gh run view": "test (x86)\tRun tests\t2026-01-02T03:04:05.1234567Z {}",
    "gitlab": "2026-01-02T03:04:05.678901Z 01O \x1b[0K{}\x1b[0;m",
    "lava": "\x1b[0m26-01-02 03:04:05.678: {}",
    "jenkins": "[2026-01-02T03:04:05.678Z] {}",
    "time": "03:04:05  {}",
    "kernel": "[  {n}.000123] {}",
    "syslog": "Jan  2 03:04:05 box deqp-vk[{n}]: {}",
    "logcat": "01-02 03:04:05.678  1234  1240 I MESA    : {}",
    "mesa_log": "MESA: info: {}",
    "cat -n": "{n:6}\t{}",
    "docker": "#12 {n}.25 {}",
    "colour": "\x1b[32m{}\x1b[0m",
    "colour from a pager": "^[[1;32m{}^[[0m",
    "quoted colour and time": "> \x1b[36m[03:04:05]\x1b[0m {}",
}


def dressed(text, form):
    return "".join(form.format(line, n=n) + "\n" for n, line in enumerate(text.splitlines(), 1))


def judged(folder, before, after, *options, command="check"):
    """What the command line makes of two texts."""
    for name, text in (("before.nir", before), ("after.nir", after)):
        (folder / name).write_text(text)
    files = (folder / "before.nir", folder / "after.nir")
    return nirfuzz(command, *files, "--inputs", 128, *options)


def verdict_of(folder, before, after, *options, command="check"):
    result = judged(folder, before, after, "--json", *options, command=command)
    assert result.out, result.err
    return result.json["verdict"]
