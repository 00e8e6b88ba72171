"""Plays Bluesim's pair of log files back, with our fish in our tank."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.recording.logs.bluesim import paths_of, read_bluesim
from sim_node.recording.playback import Playback
from sim_node.scenario.compile import load_scenario
from sim_node.simulation.view import WorldView

_PREDATOR = {"polygon": [[0.2, 0], [-0.2, 0.08], [-0.2, -0.08]], "height": 0.15, "color": "#dc2626"}


class BluesimPlayback(Playback):
    def __init__(self, prefix: str | os.PathLike) -> None:
        self._log = log = read_bluesim(prefix)
        meta_path, data_path = paths_of(prefix)
        self.title, self.times = meta_path.name.removesuffix("_meta.txt"), log.time
        self._poses = log.pose if log.predator is None else np.hstack([log.pose, log.predator[:, None]])
        if max(np.abs(self._poses).max(), np.abs(log.velocity).max()) > limits.METRES:
            raise InputError(f"{data_path}: holds numbers far beyond any tank. They should be millimetres.")
        period = float(log.time[1]) if len(log.time) > 1 else 0.5
        data: dict[str, Any] = {
            "physics": "aquatic",
            "step": period / np.ceil(period / 10),
            "tank": {"box": [float(size) / 1000 for size in log.meta["Arena [mm]"]]},
            "groups": {"fish": {"profile": "bluebot", "count": log.pose.shape[1]}},
            "objects": {} if log.predator is None else {"predator": {"body": {**_PREDATOR, "static": True}}},
        }
        try:
            scenario = load_scenario(data)
        except InputError as error:
            raise InputError(f"{meta_path}: {str(error).removeprefix('the scenario: ')}") from None
        fleets = {"fish": scenario.fleet_info("fish")}
        self._view = WorldView.blank(scenario, scenario.model(), fleets, list(data["objects"]))
        for sensor in self._view.sensors:
            sensor.is_available = False

    def seek(self, frame: int) -> WorldView:
        world, (x, y, z, yaw) = self._view, self._poses[frame].T
        vx, vy, climb, turn = self._log.velocity[frame].T
        fish = slice(len(vx))
        planar = (vx + 1j * vy) * np.exp(-1j * yaw[fish])
        world.bodies.pose = np.column_stack([x, y, (yaw + np.pi) % (2 * np.pi) - np.pi])
        world.bodies.z = z
        world.bodies.twist[fish], world.bodies.climb[fish] = np.column_stack([planar.real, planar.imag, turn]), climb
        # The log has no odometry, so it is the truth.
        odometry = self._view.fleets["fish"].odometry
        odometry.odom_pose, odometry.odom_twist = world.bodies.pose[fish], world.bodies.twist[fish]
        world.clock.tick = round(self.times[frame] / world.model.step)
        return self._view

    def metrics(self) -> dict[str, np.ndarray]:
        speed = np.linalg.norm(self._log.velocity[..., :3], axis=2).mean(axis=1)
        places = self._log.pose[..., :3]
        spread = np.linalg.norm(places - places.mean(axis=1, keepdims=True), axis=2).mean(axis=1)
        return {"time": self.times, "speed": speed, "spread": spread}
