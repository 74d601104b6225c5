"""`--config`: a command's options from a TOML file. The command line overrides them."""

from pathlib import Path

import click

from ...ir.errors import NirfuzzError, nearest_hint
from ..support.files import read_toml
from .options import FILE


def _load(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    by_key = {o.opts[0][2:]: o for o in context.command.params if o.expose_value}
    context.default_map = defaults = {}
    for key, value in read_toml(path).items():
        option = by_key.get(key.replace("_", "-"))
        if not isinstance(option, click.Option):
            raise NirfuzzError(f"{path}: unknown setting '{key}'{nearest_hint(key, by_key)}")
        values = value if isinstance(value, list) and option.multiple else [value]
        if any(isinstance(v, list | dict) or isinstance(v, bool) != option.is_flag for v in values):
            kind = "true or false" if option.is_flag else "a string or a number"
            raise NirfuzzError(f"{path}: {key} must be {kind}")
        # As text, so that they are checked as the command line's are.
        words = list(map(str, values))
        if not words or not all(words) or any("\0" in word for word in words):
            raise NirfuzzError(f"{path}: {key} is empty, or holds a null character")
        if option.type is FILE or words[0].endswith(".py"):
            words = [str(path.parent / word) for word in words]
        try:
            for word in words:
                option.type.convert(word, option, context)
        except click.BadParameter as error:
            raise NirfuzzError(f"{path}: {key}: {error.message}") from None
        defaults[str(option.name)] = words if option.multiple else words[0]


config = click.option(
    "--config", type=FILE, callback=_load, is_eager=True, expose_value=False, metavar="FILE",
    help="A TOML file with any of these options, such as: time = 28800",
)  # fmt: skip
