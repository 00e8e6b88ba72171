"""Noise, limits and delay that each agent draws anew for each episode."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from sim_node.core.clock import Clock
from sim_node.core.params import Fraction, NonNegative, Params
from sim_node.engine.kernels.sensors.range_noise import add_range_noise
from sim_node.plugins.faults.command_latency import delayed

MAX_DELAY = 60.0


class RandomizationRanges(Params):
    """Each is a lowest and a highest value, or one value for every episode."""

    noise: tuple[NonNegative, NonNegative] = Field((0.0, 0.0), description="Standard deviation of ranges, in m.")
    limits: tuple[Fraction, Fraction] = Field((1.0, 1.0), description="The share left of each of the drive's limits.")
    delay: tuple[NonNegative, NonNegative] = Field((0.0, 0.0), description="Seconds until an action takes effect.")

    @field_validator("*", mode="before")
    @classmethod
    def _one_value(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, int | float) else value

    @field_validator("*")
    @classmethod
    def _ordered(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[0] > ends[1]:
            raise ValueError(f"should start with its lowest value, as in [{ends[1]:g}, {ends[0]:g}]")
        return ends

    @field_validator("delay")
    @classmethod
    def _in_seconds(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[1] > MAX_DELAY:
            raise ValueError(f"is in seconds, up to {MAX_DELAY:g}")
        return ends


class DomainRandomization:
    def __init__(self, ranges: RandomizationRanges, clock: Clock, count: int, fields: int) -> None:
        self._ranges, self._step = ranges, clock.step
        self._fewest, self._most = (clock.ticks(seconds) for seconds in ranges.delay)
        self._noise = np.zeros(count)  # m
        self._keys = np.zeros(count, np.uint64)
        self.limits = np.ones((count, fields))
        self._delay = np.zeros(count, np.int64)  # ticks
        self._line = np.zeros((count, self._most + 1, fields))  # commands on their way
        self._ticks, self.delays = 0, self._most > 0

    def draw(self, agent: int, rng: np.random.Generator) -> None:
        """Takes as many numbers whatever the ranges are, so that they change no goal."""
        noise, delay, key, *limits = rng.random(3 + self.limits.shape[1]).tolist()
        (quietest, loudest), (weakest, strongest) = self._ranges.noise, self._ranges.limits
        self._noise[agent] = quietest + noise * (loudest - quietest)
        self._delay[agent] = self._fewest + int(delay * (self._most - self._fewest + 1))
        self._keys[agent] = int(key * 2**53)
        self.limits[agent] = [weakest + share * (strongest - weakest) for share in limits]
        self._line[agent] = 0

    def drawn(self) -> dict[str, np.ndarray]:
        return {"noise": self._noise.copy(), "limits": self.limits.copy(), "delay": self._delay * self._step}

    def drawn_for(self, agent: int) -> dict[str, Any]:
        delay = self._delay.item(agent) * self._step
        return {"noise": self._noise.item(agent), "limits": self.limits[agent].copy(), "delay": delay}

    def delay(self, commands: np.ndarray) -> np.ndarray:
        """Take this tick's commands (n, k), and return those that arrive now."""
        self._ticks += 1
        return delayed(self._line, self._ticks, commands, self._delay)

    def add_noise(self, ranges: np.ndarray, name: str, sensor: Any, steps: np.ndarray) -> None:
        """The same sensor gets the same noise throughout one step, however often it is read."""
        if self._ranges.noise[1]:
            keys = self._keys + steps.astype(np.uint64) + np.uint64(zlib.crc32(name.encode()) << 32)
            add_range_noise(ranges, self._noise, keys, sensor.range_min, sensor.range_max)
