"""Hints for numbers that were typed as in another language."""

from __future__ import annotations

import re

_JOINED_BY_COMMA = re.compile(r"(?<![\w.+-])([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)(?![\w.])")
_PLAIN = re.compile(r"\s*[-+]?\d+\.\d+\s*")


def decimal_comma(text: str) -> str | None:
    """Words for a number such as 0,5 or 1,000.5; None if the text is anything else."""
    if number := _JOINED_BY_COMMA.fullmatch(text.strip()):
        problem = f"'{number[0]}' has a decimal comma. Write {number[1]}.{number[2]}"
        could_be_thousands = re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", number[0])
        return f"{problem}, or {number[1]}{number[2]} if that is meant." if could_be_thousands else f"{problem}."
    if re.fullmatch(r"[-+]?\d{1,3}([,.'\s]\d{3})+([.,]\d+)?", text.strip()) and not _PLAIN.fullmatch(text):
        return f"'{text}' has its digits in groups. Write it without separators, as in 12500.5."
    return None


def comma_hint(line: str) -> str | None:
    """For a line that is in error, and has both 1,5 and 1, 5. Alone such a line is valid, and means what it says."""
    number = _JOINED_BY_COMMA.search(line)
    return f"If {number[0]} has a decimal comma, write {number[1]}.{number[2]}." if number and ", " in line else None
