"""Random streams that depend on the seed and a name alone."""

from __future__ import annotations

import hashlib

import numpy as np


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
        return np.random.Generator(np.random.PCG64(self._entropy(name, key)))

    def key(self, name: str, key: int = 0) -> int:
        """62 random bits, from which a kernel works out its own random numbers."""
        return self._entropy(name, key) % 2**62

    def _entropy(self, name: str, key: int) -> int:
        return int.from_bytes(hashlib.sha256(f"{self.seed}/{name}/{key}".encode()).digest(), "little")

    def continue_from(self, other: Streams) -> None:
        for name, stream in other.running.items():
            self.get(name).bit_generator.state = stream.bit_generator.state
