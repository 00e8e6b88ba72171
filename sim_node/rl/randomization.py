"""`randomize` and `scan_noise`, as overrides of the robots' own imperfections."""

from __future__ import annotations

from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.core.params import Params
from sim_node.engine.kernels.motors import SPEED
from sim_node.plugins.imperfections.draws import DrawnAmount, DrawnFraction, DrawnSeconds
from sim_node.plugins.imperfections.motors import roles_of
from sim_node.rl.agents import Agents
from sim_node.scenario.compile import Scenario


class RandomizationRanges(Params):
    """Each is a lowest and a highest value, or one value for every episode."""

    noise: DrawnAmount | None = Field(None, description="Standard deviation of ranges, in m.")
    limits: DrawnFraction | None = Field(None, description="The share left of the drive's limits.")
    delay: DrawnSeconds | None = Field(None, description="Seconds until an action takes effect.")


def _sensors(scenario: Scenario, group: str, setting: str, *kinds: str) -> list[str]:
    with scenario.building():
        robot = scenario.robots[group]
        names = [name for name, info in robot.sensors.items() if info.kind in kinds]
    return [name for name in names if hasattr(robot.sensor_specs[name].params, setting)]


def scan_noise_overrides(scenario: Scenario, dropout: float, false_hits: float) -> dict[str, Any]:
    lidars = [
        f"groups.{group}.sensors.{name}"
        for group in scenario.robots
        for name in _sensors(scenario, group, "false_hits", "laser_scan")
    ]
    if not lidars:
        raise SettingError(("scan_noise",), "needs a lidar. Add one, or leave this out.")
    return {
        f"{lidar}.{key}": value for lidar in lidars for key, value in (("dropout", dropout), ("false_hits", false_hits))
    }


class Randomization:
    """For one group."""

    def __init__(self, ranges: RandomizationRanges, scenario: Scenario, group: str) -> None:
        fields = scenario.robots[group].drive.command_fields
        noisy = _sensors(scenario, group, "noise", "laser_scan", "range")
        if ranges.noise is not None and not noisy:
            raise SettingError(("randomize", "noise"), f"needs a lidar or a range sensor in group '{group}'. Add one.")
        gains = ["gain" if role == SPEED else "turn_gain" for role in roles_of(fields)]
        # The group's settings for which each range stands.
        keys = {"noise": [f"sensors.{name}.noise" for name in noisy], "delay": ["drive.motors.delay"]}
        self._keys = {**keys, "limits": [f"drive.motors.{gain}" for gain in gains]}
        self._ranges, self._group = ranges.model_dump(exclude_none=True), group
        self.overrides = {
            f"groups.{group}.{key}": value for name, value in self._ranges.items() for key in self._keys[name]
        }
        self.varies = bool(self._ranges)

    def drawn(self, agents: Agents) -> dict[str, np.ndarray]:
        """What the agents have now: (n,) `noise` of the first sensor, (n, k) `limits` and (n,) `delay`."""

        def value(name: str, key: str, usual: float) -> np.ndarray:
            if not isinstance(given := self._ranges.get(name, usual), tuple):
                return np.full(agents.count, given)
            block, _, setting = key.rpartition(".")
            return agents.world.state.arrays[f"{self._group}/{block.replace('.', '/')}/draws/{setting}"][agents.members]

        return {
            "noise": value("noise", next(iter(self._keys["noise"]), ""), 0.0),
            "limits": np.column_stack([value("limits", key, 1.0) for key in self._keys["limits"]]),
            "delay": value("delay", self._keys["delay"][0], 0.0),
        }
