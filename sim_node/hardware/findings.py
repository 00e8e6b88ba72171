"""What a fit has found, and what it could not."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, field
from typing import Any


def rounded(value: float, digits: int = 3) -> float:
    """To significant digits, since a fit knows no more."""
    return float(f"{value:.{digits}g}") + 0.0 if math.isfinite(value) else float(value)


def printable(text: str) -> str:
    """Names come from a bag, and may hold anything."""
    return "".join(each if each.isprintable() else "?" for each in text)


def listed(text: str) -> list[str]:
    return textwrap.wrap(printable(text), 116, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)


@dataclass
class Findings:
    settings: dict[str, Any] = field(default_factory=dict)  # by dotted key in the profile
    not_shown: list[str] = field(default_factory=list)  # whole sentences
    notes: list[str] = field(default_factory=list)
