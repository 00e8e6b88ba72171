"""What the YAML and JSON readers share: where each key stands, and the faults that both can have."""

from __future__ import annotations

import re

from sim_node.core import limits
from sim_node.core.errors import InputError

# For each key or index of a mapping or list: its line, and the outline of its value.
Outline = dict[str | int, tuple[int, "Outline"]]
SCALAR: Outline = {}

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


def decimal_comma_in_list(items: str) -> str | None:
    """Words for `1,5, 2`, which may be two numbers or three. `1,5,2` is three, but no number starts like 05."""
    is_spaced = re.search(r",[ \t]+\S|;", items)
    for pair in _JOINED_BY_COMMA.finditer(items) if "," in items else ():
        if is_spaced or re.match(r"0\d", pair[2]):
            return (
                f"'{pair[0]}' may have a decimal comma. "
                f"Write {pair[1]}.{pair[2]} for one number, or put a space after the comma for two."
            )
    return None


def repeated(name: str, key: str, line: int, first_line: int) -> InputError:
    return InputError(f"{name}:{line}: '{key[:80]}' is already set on line {first_line}. Keep one.")


def too_deep(place: str) -> InputError:
    return InputError(f"{place}: is nested more than {limits.NESTING} deep, or holds itself. Flatten it.")


def too_many(place: str, remedy: str) -> InputError:
    return InputError(f"{place}: holds more than {limits.VALUES:,} values. {remedy}")
