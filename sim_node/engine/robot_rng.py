"""Random numbers that follow from the seed, a robot's name, its age in ticks and a purpose, and from nothing else.

So they are the same however robots are grouped or worlds are shared, and whenever or whether they are drawn.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim_node.core.clock import Clock
from sim_node.core.streams import name_key
from sim_node.engine.kernels.random_numbers import fill_random

# Keys are sums modulo 2**64, which the kernels scramble. Each tick adds this odd number.
PER_TICK = 0xD1B54A32D192ED03


def robot_keys(seeds: Sequence[int], name_keys: np.ndarray, tick: int) -> np.ndarray:
    """(seeds, robots) uint64 for robots that start on this tick, from which their age then counts."""
    starts = [(name_key(f"seed {seed}") - tick * PER_TICK) % 2**64 for seed in seeds]
    return np.array(starts, np.uint64)[:, None] + name_keys


@dataclass(frozen=True)
class RobotRng:
    """A plug-in's random numbers, with a row for each robot. Within a step, one purpose always gives the same."""

    robot_keys: np.ndarray  # (n,) uint64
    clock: Clock
    name: str  # of the plug-in, without its group
    tick: int | None = None  # the clock's if None

    def of(self, indices: Any) -> RobotRng:
        """For some of the robots."""
        return RobotRng(self.robot_keys[indices], self.clock, self.name, self.tick)

    def at(self, tick: int) -> RobotRng:
        """With the numbers of an earlier tick, for a reading that is worked out late."""
        return RobotRng(self.robot_keys, self.clock, self.name, tick)

    def keys(self, purpose: str = "") -> np.ndarray:
        """(n,) uint64, from which a kernel works out its own numbers."""
        ticks = PER_TICK * (self.clock.tick if self.tick is None else self.tick)
        return self.robot_keys + np.uint64((name_key(f"{self.name}/{purpose}") + ticks) % 2**64)

    def uniform(self, purpose: str, *shape: int) -> np.ndarray:
        """(n, *shape) numbers between 0 and 1."""
        return self._drawn(purpose, shape, False)

    def normal(self, purpose: str, *shape: int) -> np.ndarray:
        """(n, *shape) numbers of the standard normal distribution."""
        return self._drawn(purpose, shape, True)

    def _drawn(self, purpose: str, shape: tuple[int, ...], is_normal: bool) -> np.ndarray:
        fill_random(self.keys(purpose), is_normal, numbers := np.empty((len(self.robot_keys), math.prod(shape))))
        return numbers.reshape(len(numbers), *shape)
