"""Random streams that depend on the seed and a name alone."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Mapping

import numpy as np

Position = tuple[int, int, int, int]


@functools.lru_cache(4096)
def name_key(name: str) -> int:
    """64 random bits that follow from a name."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little")


class Streams:
    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.running: dict[str, np.random.Generator] = {}

    def get(self, name: str) -> np.random.Generator:
        """The stream with this name, which goes on from its last draw."""
        if name not in self.running:
            self.running[name] = self.fresh(name)
        return self.running[name]

    def fresh(self, name: str, key: int = 0) -> np.random.Generator:
        """A stream that starts anew, so that it does not matter when or whether it is used."""
        # NumPy would turn the whole number into these words, slowly.
        words = np.frombuffer(hashlib.sha256(f"{self.seed}/{name}/{key}".encode()).digest(), "<u4")
        return np.random.Generator(np.random.PCG64(words if words[-1] else int.from_bytes(words.data, "little")))

    def positions(self) -> dict[str, Position]:
        states = {name: stream.bit_generator.state for name, stream in self.running.items()}
        return {
            name: (at["state"]["state"], at["state"]["inc"], at["has_uint32"], at["uinteger"])
            for name, at in states.items()
        }

    def move_to(self, positions: Mapping[str, Position]) -> None:
        for name, (state, increment, has_half, half) in positions.items():
            self.get(name).bit_generator.state = {
                "bit_generator": "PCG64",
                "state": {"state": state, "inc": increment},
                "has_uint32": has_half,
                "uinteger": half,
            }
