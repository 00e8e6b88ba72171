from __future__ import annotations

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import InputError, SettingError, check_known
from sim_node.core.state import Array
from sim_node.engine.kernels.planning.goals import read_goals, track_goals
from sim_node.engine.known_map import PlanningGrid, known_map
from sim_node.maps.movingai_scenario import read_scen
from sim_node.maps.polygon_map import sample_inside
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.tasks.base import Task

Goal = Annotated[list[kinds.Number], Field(min_length=2, max_length=3)]
# A robot that has a goal and stays within its own radius of one place for longer than this many seconds is stuck.
STUCK_AFTER = 2.0
DRAWS, MAX_ROUNDS = 32, 200


class Goals(Task):
    """The task of reaching some places in turn. A group's `goals` key is a short way to write this sensor.

    It reads the goal's x, y and yaw in the map frame, whether that yaw counts, the tolerance, and a flag that is 1
    while there is no goal. It adds the metrics `arrivals`, `throughput` and `time_stuck`. Unless the goals go on for
    ever, it also adds `success` and `makespan`.
    """

    class Params(Task.Params):
        sequences: list[list[Goal]] = Field(
            default_factory=list,
            description="A list of goals for each robot, to be reached in turn. A goal is [x, y] or [x, y, yaw].",
        )
        random: bool = Field(False, description="Whether a robot that has no goal left draws a random one, for ever.")
        zone: str | None = Field(
            None,
            description="The zone in which random goals lie. If absent, they lie anywhere that the robot can reach.",
        )
        file: kinds.File | None = Field(
            None, description="A MovingAI .scen file, with a start and a goal for each robot."
        )
        repeat: bool = Field(False, description="Whether a robot goes on from its last goal to its first.")
        tolerance: kinds.Size = Field(
            0.2, description="The distance from a goal within which a robot's centre has arrived, in metres."
        )
        yaw_tolerance: kinds.Positive = Field(
            0.2, description="How near to the goal's yaw a robot must face, in radians. A car's yaw never counts."
        )

    @classmethod
    def describe_output(cls, params: Any, robot: RobotInfo) -> SensorInfo:
        columns = [
            Column("x", "m"),
            Column("y", "m"),
            Column("yaw", "rad", -math.pi, math.pi),
            Column("has_yaw", "", 0, 1),
        ]
        columns += [Column("tolerance", "m", 0, params.tolerance), Column("done", "", 0, 1)]
        return SensorInfo(columns, "task", routes=[[]], details={"takes_goals": 1, "tolerance": params.tolerance})

    def arrays(self) -> Mapping[str, Array]:
        return {
            **super().arrays(),
            "yaw": Array(fill=math.nan),
            "is_begun": Array((), np.bool_),
            "arrivals": Array((), np.int64),
            "arrived_at": Array(fill=math.nan),  # s
            "stuck": Array((4,)),  # x and y of where it has been for a while, seconds there, and seconds stuck in all
        }

    def setup(self) -> None:
        params, world = self.params, self.world
        check_known(("zone",), "zone", params.zone, world.zones)
        self._pose, self._sequences, self._starts = (
            world.bodies.pose[self.group.rows],
            params.sequences,
            np.empty((0, 2)),
        )
        if params.file:
            if params.sequences:
                raise SettingError(("file",), "cannot go with `sequences`. Keep one of them.")
            pairs = read_scen(params.file.files.read_text(Path(params.file)), params.file, world.map.occupancy)
            self._starts, self._sequences = pairs[:, 0], pairs[:, 1:].tolist()
        for index, sequence in enumerate(params.sequences):
            if not (is_open := world.map.is_open(np.array([goal[:2] for goal in sequence]).reshape(-1, 2))).all():
                x, y = sequence[is_open.argmin()][:2]
                raise SettingError((), f"robot {index}'s goal ({x:g}, {y:g}) is inside a wall or off the map. Move it.")

    def propose_start(self, index: int, attempt: int) -> np.ndarray | None:
        if not len(self._starts):
            return None
        if index >= len(self._starts):
            raise SettingError((), f"{self.params.file} has only {len(self._starts)} starts. Lower the count.")
        (x, y), (to_x, to_y) = self._starts[index], self._sequences[index][0]
        return np.array([[x, y, math.atan2(to_y - y, to_x - x)]])

    @property
    def _grid(self) -> PlanningGrid:
        return known_map(self.world, self.group.rows.start).grid(self.group.body.radius)

    def obstacle(self, index: int, goal: np.ndarray) -> str | None:
        """Why a robot cannot get to a goal, if it cannot."""
        if not self.world.map.is_open(goal[None, :2])[0]:
            return "is inside a wall or off the map"
        here, there = self._grid.region_of(np.array([self._pose[index, :2], goal[:2]]))
        return None if there and here in (0, there) else "is where the robot does not fit, or cannot get"

    def send(self, indices: np.ndarray, goals: np.ndarray) -> None:
        """Goals (k, 3) from outside take the place of all that those robots had left. A NaN for x cancels."""
        for index, goal in zip(indices.tolist(), goals):
            self._head_for(index, None if math.isnan(goal[0]) else goal)
        self.state.waypoint[indices], self.state.is_begun[indices] = -1, True
        self.sample()

    def _head_for(self, index: int, goal: Any) -> None:
        state, has_yaw = self.state, goal is not None and len(goal) == 3 and self.drive.turns_on_spot
        state.route[index], state.done[index] = (-1, True) if goal is None else (0, False)
        state.goal[index] = self._pose[index, :2] if goal is None else goal[:2]
        state.yaw[index], state.stuck[index, 2] = (goal[2] + math.pi) % math.tau - math.pi if has_yaw else math.nan, 0

    def _draw(self, index: int) -> np.ndarray:
        world, zone, grid, radius = self.world, self.params.zone, self._grid, self.group.body.radius
        here = grid.region_of(self._pose[index : index + 1])[0]
        for attempt in range(MAX_ROUNDS):
            points = (
                sample_inside(world.zones[zone], self.rng, DRAWS) if zone else world.map.sample(self.rng, DRAWS, radius)
            )
            suits = (grid.clearance_at(points) >= grid.costmap.tight) & ((grid.region_of(points) == here) | (here == 0))
            if attempt < MAX_ROUNDS // 10:  # a small zone may have no place that the robot is not at already
                suits &= np.hypot(*(points - self._pose[index, :2]).T) > 2 * self.params.tolerance
            if suits.any():
                return points[suits.argmax()]
        raise InputError(f"{self.group.name_of(index)} can get to no random goal. Give its group a roomier zone.")

    def _go_on(self, index: int) -> None:
        """To the goal that `waypoint` counts."""
        params, number, turn = self.params, self.group.roster.numbers[index], self.state.waypoint[index]
        own = self._sequences[number] if number < len(self._sequences) else []
        if turn >= 0 and own and (turn < len(own) or (params.repeat and len(own) > 1)):
            self._head_for(index, own[turn % len(own)])
        elif turn >= 0 and params.random:
            self._head_for(index, self._draw(index))
        elif self.state.is_begun[index]:
            self.state.done[index] = True
        else:
            self._head_for(index, None)

    def track(self) -> None:
        state, params = self.state, self.params
        limits = params.tolerance, params.yaw_tolerance, self.group.body.radius, STUCK_AFTER, self.dt
        arrived = np.empty(self.group.count, np.int64)
        count = track_goals(self._pose, state.goal, state.yaw, state.done, *limits, state.stuck, arrived)
        for index in arrived[:count].tolist():
            state.arrivals[index], state.arrived_at[index] = state.arrivals[index] + 1, self.world.clock.time
            state.waypoint[index] += state.waypoint[index] >= 0
            self._go_on(index)

    def sense(self, out: np.ndarray) -> None:
        state = self.state
        for index in np.flatnonzero(~state.is_begun).tolist():
            self._go_on(index)
            state.is_begun[index] = True
        read_goals(self._pose, state.route, state.goal, state.yaw, state.done, self.params.tolerance, out)

    def refresh(self) -> None:
        """A newcomer has not been placed yet, and gets its goal with its first reading."""

    def robot_metrics(self) -> Mapping[str, np.ndarray]:
        state = self.state
        finished = np.where(state.done & (state.route >= 0), state.arrived_at, math.nan)
        return {"arrivals": state.arrivals.copy(), "finished_at": finished, "time_stuck": state.stuck[:, 3].copy()}

    def metrics(self) -> Mapping[str, float]:
        state, seconds, arrivals = self.state, self.world.clock.time, int(self.state.arrivals.sum())
        figures = {"arrivals": arrivals, "throughput": arrivals / seconds if seconds else 0.0}
        figures["time_stuck"] = state.stuck[:, 3].sum() / max(self.group.count, 1)
        if not (self.params.random or self.params.repeat) and len(done := state.done[state.route >= 0]):
            figures |= {
                "success": done.mean(),
                "makespan": state.arrived_at[state.route >= 0].max() if done.all() else math.nan,
            }
        return figures
