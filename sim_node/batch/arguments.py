"""The notation of seeds and sweeps."""

from __future__ import annotations

import re

from sim_node.core.errors import InputError

MOST_RUNS = 1_000_000


def parse_seeds(text: str) -> list[int]:
    """'0..3,7' as [0, 1, 2, 3, 7]."""
    seeds: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,30})\s*(?:\.\.\s*([0-9]{1,30})\s*)?", part)
        if not match:
            raise InputError(f"--seeds {text}: '{part}' is no seed and no range. Write them as in 0..9 or 1,5,10..19.")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise InputError(f"--seeds {text}: {part} runs backwards. Write {last}..{first}.")
        if len(seeds) + last - first >= MOST_RUNS:
            raise InputError(f"--seeds {text}: names more than {MOST_RUNS:,} seeds. Split the batch.")
        seeds.update(range(first, last + 1))
    return sorted(seeds)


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
