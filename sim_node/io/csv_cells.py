"""Users' text in CSV files."""

from __future__ import annotations


def as_text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return ("'" * is_formula + text).replace("\0", "\\0")
