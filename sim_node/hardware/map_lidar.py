"""One of a profile's lidars, which can be held anywhere on a map."""

from __future__ import annotations

import numpy as np

from sim_node.core.errors import InputError
from sim_node.hardware.profiles import GROUP
from sim_node.scenario.compile import Scenario
from sim_node.simulation.api import Simulation

# It stands still for a scan, and the scan is wanted at once.
AT_ONCE = {"spinning": False, "rate": None, "latency": 0, "stamp_latency": 0}


class MapLidar:
    def __init__(self, robot: Scenario, name: str, world_map: str, seed: int) -> None:
        plan, self._name = robot.plans[GROUP], name
        spec, height = plan.sensors[name], robot.robots[GROUP].sensors[name].height
        given = spec.params.model_dump(exclude_unset=True)
        lidar = {**given, **{key: each for key, each in AT_ONCE.items() if key in given}, "height": height}
        group = {
            "body": {"radius": 0.01, "static": True},  # which may stand where a rough map has a wall
            "sensors": {name: {**lidar, "type": spec.cls}},
            "ros": {"base_height": plan.ros.base_height},
        }
        try:
            self._simulation = Simulation.load({"map": world_map, "groups": {GROUP: group}}, seed, threads=1)
        except InputError as error:
            raise InputError(str(error).replace("the scenario", "--map", 1)) from None
        rays = self._simulation.view.fleets[GROUP].sensors[name].info.rays
        assert rays
        self.rays, self.walls = rays, self._simulation.view.map.walls.segments

    def scan_from(self, pose: np.ndarray) -> np.ndarray:
        """(beams,) m, with NaN for a miss."""
        robot = self._simulation.groups[GROUP]
        self._simulation.place(robot.names[0], pose.tolist())
        self._simulation.step()
        ranges, is_hit = self.rays.decode(robot.read(self._name)[0])
        return np.where(is_hit, ranges, np.nan)
