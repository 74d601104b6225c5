"""Text from a shader or a user, made safe for a terminal."""

import re


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", encodable(text))


def encodable(text: str) -> str:
    """`text` with an escape for each lone surrogate, which no file or database can hold."""
    return text.encode("utf-8", "backslashreplace").decode()
