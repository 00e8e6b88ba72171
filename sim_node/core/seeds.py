"""The notation of a set of seeds."""

from __future__ import annotations

import re

MAX_RUNS = 1_000_000


def parse_seeds(text: str) -> list[int]:
    """'0..3,7' as [0, 1, 2, 3, 7]. Raises ValueError, for the caller to say where the text came from."""
    seeds: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,30})\s*(?:\.\.\s*([0-9]{1,30})\s*)?", part)
        if not match:
            raise ValueError(f"'{part}' is no seed and no range. Write them as in 0..9 or 1,5,10..19")
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise ValueError(f"{part} runs backwards. Write {last}..{first}")
        if len(seeds) + last - first >= MAX_RUNS:
            raise ValueError(f"names more than {MAX_RUNS:,} seeds. Split the batch")
        seeds.update(range(first, last + 1))
    return sorted(seeds)
