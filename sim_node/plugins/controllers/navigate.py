from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core import limits
from sim_node.core import params as kinds
from sim_node.core.errors import SettingError
from sim_node.core.state import Array, Arrays
from sim_node.engine.kernels.planning.a_star import Costmap, new_search
from sim_node.engine.kernels.planning.navigation import WALL_SECTORS, Sensed, navigate
from sim_node.engine.kernels.planning.vehicle import CAR, DIFFERENTIAL, HOLONOMIC, Memory, Vehicle
from sim_node.plugins.controllers.base import Controller
from sim_node.plugins.sensors.detections import Detections

USUAL_SPEED = 1.0  # m/s
MAX_SWERVE = 0.5  # rad
WAYPOINTS, OBSTRUCTIONS = 24, 6  # that a robot remembers


class Navigate(Controller):
    """Drives to the group's `goals`. It plans on the map, avoids other bodies by ORCA, and backs out of deadlocks."""

    main_metrics = ("arrivals", "throughput")

    class Params(Controller.Params):
        period: kinds.Size | None = Field(0.1, description="The time between decisions, in seconds.")
        speed: kinds.Speed | None = Field(
            None, gt=0, description="The cruising speed, in m/s. If absent, it is the drive's top speed, up to 1 m/s."
        )
        margin: kinds.NonNegative = Field(
            0.05, description="The gap that a robot tries to keep to other bodies, in metres."
        )
        horizon: kinds.Positive = Field(
            1.0, description="How far ahead in time a robot avoids other bodies, in seconds."
        )
        patience: kinds.Positive = Field(
            1.5, description="How long a robot goes without progress before it gives way or plans again, in seconds."
        )

    params: Params

    @classmethod
    def sensors_needed(cls, params: Params, radius: float) -> Mapping[str, Mapping[str, Any]]:
        reach = 2 * radius + 2 * (params.speed or USUAL_SPEED) * params.horizon
        around = {
            "type": "detections",
            "range_max": min(reach, limits.MAX_SIZE),
            "max_count": 10,
            "occlusion": False,
            "nearest_points": True,
        }
        return {"goal": {"type": "goals"}, "pose": {"type": "pose"}, "neighbours": around}

    @classmethod
    def planned_path(cls, memory: Arrays, index: int, goal: np.ndarray) -> np.ndarray:
        is_current = np.array_equal(memory.goal[index], goal)
        return memory.path[index, memory.next[index] : memory.length[index] * is_current].copy()

    def arrays(self) -> Mapping[str, Array]:
        """`Memory` says what each holds."""
        return {
            "path": Array((WAYPOINTS, 2)),
            "obstructions": Array((OBSTRUCTIONS, 3)),
            **dict.fromkeys(("length", "next", "gear"), Array((), np.int64)),
            **dict.fromkeys(("goal", "anchor"), Array((2,))),
            **dict.fromkeys(("replan_in", "stuck_for", "tries", "yield_for", "away"), Array()),
        }

    def setup(self) -> None:
        robots, params, sensors = self.robots, self.params, self.robots.info.sensors
        if robots.drive.works_by_forces or robots.drive.raw_topic:
            raise SettingError(("type",), "navigate needs a differential, Ackermann or omnidirectional drive.")
        around = robots.sensors["neighbours"]
        is_ours = isinstance(around, Detections.Params) and not any(around.mount)
        if not is_ours or sensors["pose"].kind != "pose" or not sensors["goal"].takes_goals:
            raise SettingError(
                ("type",), "navigate has sensors of its own, named goal, pose and neighbours. Rename yours."
            )
        (top, turn_rate), slides = (
            robots.info.max_twist,
            bool(robots.drive.from_twist(robots.drive_params, np.array([[0.0, 1, 0]])).any()),
        )
        kind = HOLONOMIC if slides else DIFFERENTIAL if robots.drive.turns_on_spot else CAR
        speed, braking = min(params.speed or USUAL_SPEED, top), robots.drive.change_limits(robots.drive_params)[0]
        braking = getattr(robots.drive_params, "max_acceleration", braking) or 1e6
        turning = turn_rate / top if kind == CAR else turn_rate
        figures = robots.radius, params.margin, speed, turning, braking, params.horizon, params.patience, self.dt
        self._vehicle = Vehicle._make([kind, *map(float, figures), min(turn_rate * speed / braking / 4, MAX_SWERVE)])
        self._planes = np.empty((2 * WALL_SECTORS + around.max_count, 3))
        self._costmap: Costmap | None = None

    def act(self, readings: Mapping[str, Any]) -> np.ndarray:
        known, twist = readings["map"], np.empty((self.robots.count, 3))
        if (costmap := known.grid(self.robots.radius).costmap) is not self._costmap:
            self._costmap, self._search = costmap, new_search(costmap)
        sensed = Sensed(
            readings["pose"], readings["odom"], readings["goal"], readings["neighbours"], self.robot_rng.keys()
        )
        memory = Memory._make(self.memory[name] for name in Memory._fields)
        navigate(self._vehicle, known.walls, costmap, self._search, sensed, memory, self._planes, twist)
        return self.robots.drive.from_twist(self.robots.drive_params, twist)
