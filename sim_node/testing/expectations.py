"""What a controller test can expect of the robots."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.errors import SettingError, check_known, suggest
from sim_node.core.model import OBJECT, PERSON, ROBOT, WALL
from sim_node.engine.placement import inside
from sim_node.simulation.api import Simulation
from sim_node.simulation.view import WorldView

# Slower than these, in m/s and rad/s, a robot has stopped.
STILL = (0.01, 0.01, 0.02)


class Expectation:
    """Watches every step. `failure` says what went wrong, and `place` where."""

    class Params(kinds.Params):
        robot: str | None = Field(
            None,
            description="The name of the robot or group that this applies to. It applies to every robot if absent.",
        )

    params: Any

    def __init__(self, params: Any, simulation: Simulation) -> None:
        self.params, self.simulation = params, simulation
        model = self.world.model
        robots = {name: group for name, group in model.groups.items() if group.kind == ROBOT}
        self.names = [
            name for group in robots.values() for name in group.names if params.robot in (None, group.name, name)
        ]
        if not self.names:
            known = [*robots, *(name for group in robots.values() for name in group.names[:100])]
            raise SettingError(("robot",), f"there is no such robot to watch. {suggest(params.robot, known)}")
        self.failure: str | None = None
        self.place: tuple[float, float] | None = None
        self.setup()

    @property
    def world(self) -> WorldView:
        return self.simulation.view

    def rows(self) -> dict[str, int]:
        """The watched robots' rows, which a spawn or a delete may shift."""
        model = self.world.model
        found = {name: model.find(name) for name in self.names if model.has(name)}
        return {name: group.rows.start + index for name, (group, index) in found.items()}

    def fail(self, name: str, problem: str) -> None:
        if self.failure is None:
            x, y, _ = self.world.bodies.pose[self.rows()[name]].tolist()
            self.failure, self.place = (
                f"{name} {problem}, at ({x:.2f}, {y:.2f}) after {self.simulation.time:.2f} s",
                (x, y),
            )

    def setup(self) -> None:
        pass

    def watch(self) -> None:
        """Called at the start and after every step."""

    def conclude(self) -> None:
        """Called after the last step."""


class NoCollision(Expectation):
    """No robot touches a wall, another robot, an object or a person."""

    def watch(self) -> None:
        for name, row in self.rows().items():
            touched = self.world.bodies.contact[row, 0]
            for kind, word in ((WALL, "a wall"), (ROBOT, "another robot"), (OBJECT, "an object"), (PERSON, "a person")):
                if touched & kind:
                    self.fail(name, f"hit {word}")


class Reach(Expectation):
    """Each robot's centre enters a zone."""

    class Params(Expectation.Params):
        zone: str = Field(description="The name of the zone to reach.")
        within: kinds.Positive | None = Field(
            None, description="The time by which it must be reached, in seconds. It is the test's duration if absent."
        )

    params: Params

    def setup(self) -> None:
        check_known(("zone",), "zone", self.params.zone, self.world.zones)
        self._arrived: set[str] = set()

    def watch(self) -> None:
        if self.params.within and self.simulation.time > self.params.within:
            self.conclude()
        rows = self.rows()
        there = inside(self.world.zones[self.params.zone], self.world.bodies.pose[list(rows.values())])
        self._arrived.update(name for name, arrived in zip(rows, there) if arrived)

    def conclude(self) -> None:
        for name in self.rows():
            if name not in self._arrived:
                self.fail(name, f"had not reached zone '{self.params.zone}'")


class Clearance(Expectation):
    """Each robot's outline keeps a distance from walls, robots and objects."""

    class Params(Expectation.Params):
        distance: kinds.Positive = Field(description="The least gap that is allowed, in metres.")

    params: Params

    def watch(self) -> None:
        for name, row in self.rows().items():
            to_walls, to_bodies = self.simulation.gaps(row, self.params.distance)
            if (gap := min(to_walls, to_bodies.min())) < self.params.distance:
                nearest = "a wall" if gap == to_walls else self.world.model.name_of(int(to_bodies.argmin()))
                self.fail(
                    name,
                    f"came within {max(gap, 0):.3f} m of {nearest}, nearer than {self.params.distance:g} m",
                )


class StopBeforeWall(Expectation):
    """Each robot drives, never touches a wall, and ends at rest near one."""

    class Params(Expectation.Params):
        nearest: kinds.NonNegative = Field(
            0.0, description="The least gap that is allowed between the robot's outline and the wall, in metres."
        )
        furthest: kinds.Positive = Field(1.0, description="The greatest gap that may be left at the end, in metres.")

    params: Params

    def watch(self) -> None:
        for name, row in self.rows().items():
            if self.world.bodies.contact[row, 0] & WALL:
                self.fail(name, "hit a wall")
            elif self.simulation.gaps(row, self.params.nearest)[0] < self.params.nearest:
                self.fail(name, f"came nearer than {self.params.nearest:g} m to a wall")

    def conclude(self) -> None:
        bodies, furthest = self.world.bodies, self.params.furthest
        for name, row in self.rows().items():
            if not bodies.travelled[row]:
                self.fail(name, "never drove")
            elif (np.abs(bodies.twist[row]) > STILL).any():
                self.fail(name, "was still moving")
            elif self.simulation.gaps(row, 2 * furthest)[0] > furthest:
                self.fail(name, f"stopped more than {furthest:g} m from any wall")


class Metric(Expectation):
    """One of the simulation's metrics ends within bounds."""

    class Params(kinds.Params):
        name: str = Field(description="The metric's name, such as distance.")
        min: float | None = Field(None, description="The least value that passes.")
        max: float | None = Field(None, description="The greatest value that passes.")

    params: Params

    def __init__(self, params: Any, simulation: Simulation) -> None:
        self.params, self.simulation, self.failure, self.place = params, simulation, None, None
        if params.name not in simulation.metrics():
            raise SettingError(("name",), f"there is no such metric. {suggest(params.name, simulation.metrics())}")
        if params.min is None and params.max is None:
            raise SettingError((), "needs `min`, `max` or both.")

    def conclude(self) -> None:
        name, least, most = self.params.name, self.params.min, self.params.max
        value = self.simulation.metrics()[name]
        if math.isnan(value):
            self.failure = f"{name} has no value, as when no robot has arrived"
        elif least is not None and not value >= least:
            self.failure = f"{name} ended at {value:g}, below {least:g}"
        elif most is not None and not value <= most:
            self.failure = f"{name} ended at {value:g}, above {most:g}"


class GoalsSucceed(Expectation):
    """Every action goal of the timeline has succeeded by the end."""

    Params = kinds.Params  # type: ignore[assignment]

    def __init__(self, params: Any, simulation: Simulation) -> None:
        self.params, self.simulation, self.failure, self.place = params, simulation, None, None
        timeline = simulation.scenario.settings.timeline
        self._goals = {index: event for index, event in enumerate(timeline) if event.action}
        if not self._goals:
            raise SettingError((), "needs an `action` in the timeline.")

    def conclude(self) -> None:
        for index, event in reversed(self._goals.items()):
            if (ending := self.simulation.timeline.goals.get(index, "was never sent")) != "succeeded":
                self.failure = f"the goal at {event.at:g} s {ending}"


EXPECTATIONS: dict[str, type[Expectation]] = {
    "no_collision": NoCollision,
    "reach": Reach,
    "clearance": Clearance,
    "stop_before_wall": StopBeforeWall,
    "metric": Metric,
    "goals_succeed": GoalsSucceed,
}
