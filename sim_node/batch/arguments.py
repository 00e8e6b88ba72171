"""The notation of sweeps."""

from __future__ import annotations

import re

from sim_node.core.errors import InputError


def split_sweep(text: str) -> tuple[str, list[str]]:
    """'key=1,[2, 3]' as ('key', ['1', '[2, 3]']). Commas in brackets or quotes do not split."""
    key, equals, listed = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--sweep {text}: should be KEY=A,B, as in groups.robot.count=10,20,40.")
    values, depth = [""], 0
    for piece in re.findall(r"""(?<!\w)(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')|.""", listed, re.DOTALL):
        depth += (piece in ("[", "{")) - (piece in ("]", "}"))
        if piece == "," and not depth:
            values.append("")
        else:
            values[-1] += piece
    if depth:
        raise InputError(f"--sweep {text}: its brackets do not pair up. Close them, or put the value in quotes.")
    if not all(value.strip() for value in values):
        raise InputError(f"--sweep {text}: has an empty value. Remove the spare comma, or write null.")
    return key.strip(), [value.strip() for value in values]
