"""Puts any text into Markdown so that it stays text."""

import re


def _ticks(text: str, least: int) -> str:
    """More backticks than `text` has in a row, so that it cannot close them."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def block(text: str, language: str = "") -> str:
    return f"{_ticks(text, 3)}{language}\n{text.rstrip()}\n{_ticks(text, 3)}"


def code(text: str) -> str:
    text = " ".join(text.split())
    padding = " " * ("`" in text)
    return f"{_ticks(text, 1)}{padding}{text}{padding}{_ticks(text, 1)}"
