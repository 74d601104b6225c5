"""Lines on their way to the parser, which remember how they stood in the user's file."""

import re
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from ..errors import ParseError
from ..limits import MAX_LINE_LENGTH

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f]")
_TOKEN = re.compile(r"(?:ssa_|%|block_|b)(\d+)\b|\w+|\S")
_MOST_TOKENS_TO_ALIGN = 150
"""Aligning takes cubic time. An error further on points at the end of the line."""


class Row(NamedTuple):
    """One line for the parser, with what an error needs to point into the user's file."""

    number: int
    text: str
    original: str = ""
    """The user's line, with blanks for all that is not NIR. Empty if no column has moved."""
    quotes: int = 0
    """How deep a mail quotes it."""

    def rewritten(self, text: str) -> "Row":
        if text == self.text:
            return self
        return Row(self.number, text, self.original or self.text, self.quotes)


def check_length(text: str, path: str, number: int) -> None:
    if len(text) > MAX_LINE_LENGTH:
        reason = f"the line is over the limit of {MAX_LINE_LENGTH:,} characters"
        raise ParseError(reason, path, number, MAX_LINE_LENGTH + 1)


def check_text(row: Row, path: str) -> None:
    number, text, original, _ = row
    check_length(text, path, number)
    if control := CONTROL_CHARACTER.search(text):
        reason = f"not a NIR dump: the file holds the binary character {control[0]!r}"
        raise ParseError(reason, path, number, original_column(text, original, control.start()))


def original_column(text: str, original: str, position: int) -> int:
    """The column of `original` that `position` in `text` came from. Only errors pay for this."""
    if not original:
        return position + 1
    ours, theirs = (
        list(islice(_TOKEN.finditer(line), _MOST_TOKENS_TO_ALIGN)) for line in (text, original)
    )
    wanted = sum(token.end() <= position for token in ours)
    our_keys, their_keys = ([token[1] or token[0] for token in line] for line in (ours, theirs))
    matcher = SequenceMatcher(None, our_keys, their_keys, autojunk=False)
    for _, start, end, their_start, their_end in matcher.get_opcodes():
        if start <= wanted < end and theirs:
            place = max(their_start, min(their_start + wanted - start, their_end - 1))
            return theirs[min(place, len(theirs) - 1) if wanted else 0].start() + 1
    return len(original.rstrip()) + 1
