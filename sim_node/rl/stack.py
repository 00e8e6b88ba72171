"""Many copies of one scenario in one engine.

Every group has its members once for each world, so drives, sensors and controllers serve all worlds in their
usual single call. Only the two questions about neighbours, for contacts and for rays, are kept within a world.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.model import PERSON, ROBOT, Model, Roster
from sim_node.core.streams import Streams
from sim_node.core.workers import Workers
from sim_node.kernels.rays import Fan, new_scratch
from sim_node.kernels.stacks import cast_fans_in_worlds, find_pairs_in_worlds, new_gathered
from sim_node.physics.kinematic import Kinematic
from sim_node.scenario.compile import Scenario
from sim_node.sensors.base import RaySensor, Sensor
from sim_node.sensors.inbox import Inbox
from sim_node.sensors.landmarks import Landmarks
from sim_node.sensors.proximity import Proximity
from sim_node.sensors.route import Route
from sim_node.simulation.crew import Crew
from sim_node.simulation.engine import Engine
from sim_node.simulation.zone_watch import ZoneWatch
from sim_node.world.placement import place_all
from sim_node.world.scene import Scene
from sim_node.world.world import World


class StackedWorld(World):
    def __init__(self, scenario: Scenario, worlds: int, seed: int, workers: Workers) -> None:
        self.one: Model = scenario.model(scenario.first_rosters())
        counts = {name: worlds * plan.count for name, plan in scenario.plans.items()}
        model = scenario.model({name: Roster(np.arange(count), count) for name, count in counts.items()})
        super().__init__(model, scenario.surroundings, seed, workers)
        # (worlds, bodies) each world's rows, in the order that they have in a world on its own.
        of_groups = [np.arange(model.body_count)[group.rows] for group in model.groups.values()]
        self.rows = np.hstack([rows.reshape(worlds, len(rows) // worlds) for rows in of_groups])
        self.physics = _StackedPhysics(self)

    def scene(self) -> Scene:
        if self._scene is None:
            self._scene = _StackedScene(self)
        return self._scene

    def put(self, rows: np.ndarray, poses: np.ndarray) -> None:
        self.bodies.pose[rows] = poses
        self.physics.displaced()
        self.physics.refresh()
        self._scene = None


class _StackedPhysics(Kinematic):
    def __init__(self, world: StackedWorld) -> None:
        super().__init__(world.model, world.map, world.bodies)
        self._rows, self._shapes_of_one = world.rows, world.one.shapes

    def _pairs_within(self, margin: float) -> np.ndarray:
        scene = (self._shapes_of_one, self._rows, self.bodies.pose)
        while (found := find_pairs_in_worlds(*scene, margin, self._pairs)) > len(self._pairs):
            self._pairs = np.empty((2 * found, 2), np.int64)
        return self._pairs[:found]


class _StackedScene(Scene):
    def __init__(self, world: StackedWorld) -> None:
        super().__init__(world.one.shapes, world.map.walls, world.bodies.pose.copy(), world.workers)
        self._rows = world.rows

    def cast(self, fan: Fan, mounts: np.ndarray, rows: slice, ranges_out: np.ndarray) -> None:
        worlds, bodies = self._rows.shape
        out = ranges_out.reshape(worlds, len(ranges_out) // worlds, *ranges_out.shape[1:])

        def cast_worlds(first: int, end: int) -> None:
            scene = (self.walls, self.shapes, self._rows[first:end], self.pose, rows.start // worlds)
            cast_fans_in_worlds(fan, mounts, *scene, new_gathered(bodies), new_scratch(fan), out[first:end])

        self._workers.split(cast_worlds, worlds, ranges_out.size)


class Stack(Engine):
    """Steps as any engine does. Begin with `restart`, for every world."""

    world: StackedWorld

    def __init__(self, scenario: Scenario, worlds: int, seed: int, workers: Workers) -> None:
        _check_stackable(scenario, worlds)
        self.scenario = scenario
        self.world = StackedWorld(scenario, worlds, seed, workers)
        self._world_observers, self._group_observers = [], []
        with scenario.description.blamed():
            robots = [group for group in self.world.model.groups.values() if group.kind == ROBOT]
            self.crews = {group.name: Crew(self.world, group, scenario.plans[group.name], ()) for group in robots}
            for crew in self.crews.values():
                crew.link()
        self.zone_watch = ZoneWatch(self.world, ())
        # Bodies are placed in a world on its own, so that a seed gives the same places there and here.
        self._alone = World(self.world.one, scenario.surroundings, seed, workers)
        self._starts = {name: plan.start for name, plan in scenario.plans.items()}
        # Views (worlds, members, ...) of the groups' arrays, and what one world's part holds at first.
        self._by_world = {
            name: array.reshape(worlds, len(array) // worlds, *array.shape[1:])
            for name, array in self.world.state.arrays.items()
            if array is not vars(self.world.bodies).get(name.removeprefix("bodies/"))
        }
        self._blank = [(array, array[0].copy()) for array in self._by_world.values()]

    def rewind(self, seed: int) -> None:
        """Start anew what the worlds share, the clock and the plug-ins' random streams, before restarting all."""
        self.world.clock.tick, self.world.streams.seed = 0, seed
        self.world.streams.running.clear()

    def restart(self, worlds: np.ndarray, seeds: Sequence[int]) -> None:
        """Make these worlds what a fresh load with each seed would be, and leave the others alone."""
        poses = np.empty((len(worlds), self.world.one.body_count, 3))
        with self.scenario.description.blamed():
            for pose, seed in zip(poses, seeds):
                self._alone.streams = Streams(seed)
                place_all(self._alone, self._starts)
                pose[:] = self._alone.bodies.pose
        sensors = [sensor for crew in self.crews.values() for sensor in crew.sensors.values()]
        kept = [self._arrays_of(sensor) for sensor in sensors]

        rows = self.world.rows[worlds]
        for name, array in vars(self.world.bodies).items():
            array[rows] = getattr(self._alone.bodies, name)
        for array, blank in self._blank:
            array[worlds] = blank
        self.world.put(rows, poses)

        # A sensor serves every world at once, so the others get back what they had.
        for sensor, arrays in zip(sensors, kept):
            sensor.take()
            if arrays:
                sensor.read()
            for array, earlier in arrays:
                earlier[worlds] = array[worlds]
                array[:] = earlier

    def _arrays_of(self, sensor: Sensor) -> list[tuple[np.ndarray, np.ndarray]]:
        """A sensor's arrays with copies of them; none if another reading now would change nothing."""
        if isinstance(sensor, RaySensor) and sensor.schedule.due(self.world.clock.tick):
            return []
        sensor.read()
        return [(array, array.copy()) for name, array in self._by_world.items() if name.startswith(f"{sensor.path}/")]


def _check_stackable(scenario: Scenario, worlds: int) -> None:
    plans = scenario.plans.values()
    obstacles = {
        f"{scenario.settings.physics} physics": scenario.settings.physics != "kinematic",
        "observers": scenario.observers or any(plan.observers for plan in plans),
        "faults": scenario.faults,
        "a timeline": scenario.settings.timeline,
        "people": any(plan.kind == PERSON for plan in plans),
        "bodies that are not solid": not all(plan.body.solid for plan in plans),
        "robots on their own clocks": any(plan.controller and plan.controller.params.jitter for plan in plans),
        # These would see into the other worlds, or choose the starting places.
        "proximity, inbox, landmarks or route sensors": any(
            issubclass(each.cls, Proximity | Inbox | Landmarks | Route)
            for plan in plans
            for each in plan.sensors.values()
        ),
    }
    if found := [name for name, present in obstacles.items() if present]:
        raise InputError(
            f"{scenario.description.document.name}: has {' and '.join(found)}, and the native vector environment "
            "runs plain kinematic worlds only. Change that, or use vectorization_mode='sync'."
        )
    beams = sum(plan.count * getattr(each.params, "beams", 1) for plan in plans for each in plan.sensors.values())
    if worlds * sum(plan.count for plan in plans) > limits.BODIES or worlds * beams > limits.READINGS:
        raise InputError(
            f"{worlds:,} worlds hold more than {limits.BODIES:,} bodies or {limits.READINGS:,} beams. Lower num_envs."
        )
