"""One Model with its State and plug-ins, and the step."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sim_node.core.errors import PLUGIN_FAILURES, PluginError, describe
from sim_node.core.model import ROBOT, GroupModel, Model, Roster
from sim_node.core.state import ALL_BODIES
from sim_node.core.streams import Streams
from sim_node.core.workers import Workers
from sim_node.engine.placement import place_all
from sim_node.engine.world import World, physics_named
from sim_node.plugins.base import PluginSpec
from sim_node.plugins.observers.base import Observer
from sim_node.scenario.compile import Scenario
from sim_node.scenario.migrations import migrations_since
from sim_node.scenario.plugins import PLUGIN_KINDS
from sim_node.simulation.group_runtime import GroupRuntime
from sim_node.simulation.pools import build_pool, find_pools
from sim_node.simulation.view import WorldView
from sim_node.simulation.zone_events import ZoneMonitor


def runs_many_worlds(scenario: Scenario) -> bool:
    """Whether its physics and all its plug-ins keep the worlds of one engine apart."""
    plans = scenario.plans.values()
    # These act at times of their own, or choose places, and neither can be begun anew for some worlds only.
    acts_alone = (
        scenario.settings.timeline
        or scenario.faults
        or scenario.observers
        or any(plan.observers or (plan.controller and plan.controller.params.jitter) for plan in plans)
    )
    is_declared = physics_named(scenario.settings.physics).many_worlds and all(
        each.many_worlds for each in scenario.specs()
    )
    return is_declared and not acts_alone


@functools.cache
def _warn_of_renamed_metric(plugin: str, name: str, renamed: str) -> None:
    logging.getLogger("sim").warning("%s's metric '%s' is there already, so it is called '%s'.", plugin, name, renamed)


class Engine:
    def __init__(self, scenario: Scenario, model: Model, seed: int, workers: Workers) -> None:
        """Builds everything with its arrays still blank. Go on with `begin`, `reset_worlds` or `continue_from`.

        More than one world needs a scenario for which `runs_many_worlds` holds.
        """
        self.scenario = scenario
        self.world = World(model, scenario.surroundings, seed, workers)
        self.runtimes: dict[str, GroupRuntime] = {}
        self._stepped: list[GroupRuntime] = []  # the same, but with a pool in place of the groups in it
        self._observer_specs: list[tuple[PluginSpec, Observer]] = []
        with scenario.building():
            self._world_observers = [self._observer(spec, None) for spec in scenario.observers]
            self._group_observers, pools = [], find_pools(scenario, self.world)
            for name, group in self.world.model.groups.items():
                plan = scenario.plans[name]
                if name in pools:
                    pool, pooled = build_pool(scenario, self.world, pools[name])
                    self._stepped.append(pool)
                    self.runtimes |= {runtime.group.name: runtime for runtime in pooled}
                elif plan.drive and name not in self.runtimes:
                    self.runtimes[name] = GroupRuntime(self.world, group, scenario)
                    self._stepped.append(self.runtimes[name])
                for spec in plan.observers:
                    self._group_observers.append(self._observer(spec, group))
            for runtime in self.runtimes.values():
                runtime.link()
            for spec, observer in self._observer_specs:
                with spec.building():
                    observer.link()
        watched = [name for name, zone in scenario.settings.zones.items() if zone.events and model.worlds == 1]
        self.zone_monitor = ZoneMonitor(self.world, watched)

    @cached_property
    def view(self) -> WorldView:
        world, runtimes = self.world, self.runtimes.items()
        fleets, sensors = {name: each.info for name, each in runtimes}, {name: each.sensors for name, each in runtimes}
        view = WorldView(
            self.scenario, world.model, world.clock, world.state.arrays, fleets, self.scenario.predators, sensors
        )
        view.zone_events = self.zone_monitor.latest
        return view

    @property
    def rosters(self) -> dict[str, Roster]:
        return {name: group.roster for name, group in self.world.model.groups.items()}

    def step(self) -> None:
        """Outside commands are already held. If a plug-in fails, the world stays part-way through the step."""
        runtimes = self._stepped
        if self._observer_specs:
            self._notify(self._world_observers + self._group_observers, "before_step")
        for runtime in runtimes:
            runtime.decide()
        for runtime in runtimes:
            runtime.apply_commands()
        self.world.move()
        for runtime in runtimes:
            runtime.sense(moved=True)
        if self._observer_specs:
            self._notify(self._group_observers + self._world_observers, "after_step")
        if self.zone_monitor.zones:
            self._watch_zones()

    def _watch_zones(self) -> None:
        self.zone_monitor.update()
        if "view" in vars(self):
            self.view.zone_events = self.zone_monitor.latest

    def begin(self) -> None:
        with self.scenario.building():
            place_all(self.world, {name: plan.start for name, plan in self.scenario.plans.items()})
            for spec, observer in self._observer_specs:
                with spec.building():
                    observer.start()
        self.world.physics.refresh()
        for runtime in self.runtimes.values():
            runtime.draw_settings(slice(None), [self.world.streams.seed])
            runtime.start_odometry()
            runtime.sense(moved=False)
        self.zone_monitor.update()

    def reset_worlds(self, worlds: np.ndarray, seeds: Sequence[int]) -> None:
        """Make these worlds what a fresh load with each seed would be, and leave the others alone."""
        world, alone = self.world, self.one_world
        poses = np.empty((len(worlds), alone.model.body_count, 3))
        starts = {name: plan.start for name, plan in self.scenario.plans.items()}
        with self.scenario.description.blamed():
            for pose, seed in zip(poses, seeds):
                alone.streams = Streams(seed)
                place_all(alone, starts)
                pose[:] = alone.bodies.pose
        rows = world.model.world_rows[worlds]
        for name, array in vars(world.bodies).items():
            array[rows] = getattr(alone.bodies, name)
        for array, first in self._blank:
            array[worlds] = first
        world.bodies.pose[rows] = poses
        world.displaced()
        world.physics.refresh()
        for name, runtime in self.runtimes.items():
            members = rows[:, alone.model.groups[name].rows].ravel() - runtime.group.rows.start
            runtime.draw_settings(members, seeds)
            runtime.start_odometry(members)
            runtime.take_first_readings(members)

    @cached_property
    def one_world(self) -> World:
        """One of many worlds on its own, without plug-ins, in which to find places."""
        return World(self.world.model.one_world, self.scenario.surroundings, 0, self.world.workers)

    @cached_property
    def _blank(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each group's arrays by world, each with a world's first rows."""
        world, count = self.world, self.world.model.worlds
        arrays = [each.reshape(count, len(each) // count, *each.shape[1:]) for each in world.state.of_groups().values()]
        return [(array, array[0].copy()) for array in arrays]

    def restart_clock(self, seed: int) -> None:
        """Start anew what the worlds share, the clock and the plug-ins' random streams, before resetting them all."""
        self.world.clock.tick, self.world.streams.seed = 0, seed
        self.world.streams.running.clear()

    def continue_from(self, old: Engine, renewed: str | None = None) -> None:
        """Take over the state of an engine with other members. Newcomers', and a `renewed` group's, start anew."""
        old.finish_readings()
        before, after = old.world.model, self.world.model
        moves: dict[str, tuple[Any, Any]] = {}
        for name in old.world.state.owners & after.groups.keys() - {renewed}:
            numbers = before.groups[name].roster.numbers, after.groups[name].roster.numbers
            moves[name] = np.intersect1d(*numbers, True, return_indices=True)[1:]
        # As one complex number each, a body's group and number can be looked up together.
        was, now = (model.identities @ [1, 1j] for model in (before, after))
        if renewed and renewed in after.groups:
            now[after.groups[renewed].rows] -= 0.5
        moves[ALL_BODIES] = np.intersect1d(was, now, True, return_indices=True)[1:]
        self.world.bodies.born[:] = old.world.clock.tick
        self.world.state.copy_rows(old.world.state, moves)
        self.world.streams.move_to(old.world.streams.positions())
        self.world.clock.tick = old.world.clock.tick
        self.world.displaced()
        self.zone_monitor.recall(*old.zone_monitor.memory(), old.zone_monitor.forgotten)

    def refresh_sensors(self) -> None:
        self.world.physics.refresh()
        for runtime in self._stepped:
            runtime.refresh_sensors()

    def start_members(self, group: str, members: slice, seed: int | None = None) -> None:
        """Call once new members have been placed. They draw their settings by `seed`, or else by the world's."""
        self.refresh_sensors()
        if runtime := self.runtimes.get(group):
            # The others' noise must not depend on whether a robot was added.
            streams, positions = self.world.streams, self.world.streams.positions()
            runtime.draw_settings(members, [streams.seed if seed is None else seed])
            runtime.start_odometry(members)
            runtime.take_first_readings(members)
            streams.running = {name: streams.running[name] for name in positions}
            streams.move_to(positions)

    def added_arrays(self, revision: int) -> dict[str, Callable[[], ArrayLike] | None]:
        """The state's arrays that came after a revision, each with what works out its value, if anything does."""
        added: dict[str, Callable[[], ArrayLike] | None] = {}
        for migration in migrations_since(revision):
            holders = {"bodies": self.world.bodies}
            if migration.kind != "bodies":
                cls = PLUGIN_KINDS[migration.kind].built_in[migration.name]
                holders = {each.path: each.state for each in self.world.plugins_of(cls)}
                controlled = {name: each.controller for name, each in self.runtimes.items()}
                holders |= {
                    f"{name}/controller": each.memory for name, each in controlled.items() if isinstance(each, cls)
                }
            for path, arrays in holders.items():
                added |= {
                    f"{path}/{name}": make and functools.partial(make, arrays)
                    for name, make in migration.arrays.items()
                }
        return {name: make for name, make in added.items() if name in self.world.state.arrays}

    def digest(self, revision: int | None = None, retired: Mapping[str, np.ndarray] | None = None) -> str:
        """As a revision would have made it, with its `retired` arrays. Later ones count only once they are in use."""
        self.finish_readings()
        state = self.world.state
        unused = [
            name
            for name in self.added_arrays(1)
            if np.array_equal(state.arrays[name], np.full_like(state.arrays[name], state.fills[name]), equal_nan=True)
        ]
        return state.digest(
            self.world.clock.tick, [*unused, *(self.added_arrays(revision) if revision else ())], retired
        )

    def finish_readings(self, images: bool = False) -> None:
        """Cast the rays that nobody has asked for yet, so that the state is whole. Images are no part of it."""
        for runtime in self.runtimes.values():
            for sensor in runtime.sensors.values():
                if images or not sensor.is_derived:
                    sensor.read()

    def metrics(self) -> dict[str, float]:
        bodies, robots = self.world.bodies, self.world.model.shapes.kind == ROBOT
        distance, robot_seconds = (
            float(bodies.travelled[robots].sum()),
            self.world.model.step * int((self.world.clock.tick - bodies.born[robots]).sum()),
        )
        figures: dict[str, float] = {
            "distance": distance,
            "mean_speed": distance / robot_seconds if robot_seconds else 0.0,
            "collisions": int(bodies.collisions[robots].sum()),
        }
        controllers = [(runtime.group, runtime.controller) for runtime in self.runtimes.values() if runtime.controller]
        sources = [*((getattr(plugin, "group", None), plugin) for plugin in self.world.plugins), *controllers]
        for (group, source), own in zip(sources, self._notify([source for _, source in sources], "metrics")):
            for name, value in own.items():
                # A second group that reports the same figure puts its name in front.
                free = f"{group.name}_{name}" if name in figures and group else name
                while free in figures:
                    free = f"{type(source).__name__.lower()}_{free}"
                    _warn_of_renamed_metric(type(source).__name__, name, free)
                figures[free] = np.asarray(value).item()
        return figures

    def _observer(self, spec: PluginSpec, group: GroupModel | None) -> Observer:
        path = f"{group.name if group else 'the world'}/observers/{spec.keys[-1]}"
        with spec.building():
            observer = spec.cls(spec.params, self.world, path, group)
            observer.setup()
        self._observer_specs.append((spec, observer))
        return observer

    def _notify(self, observers: list, hook: str) -> list:
        answers = []
        for observer in observers:
            try:
                answers.append(getattr(observer, hook)())
            except PLUGIN_FAILURES as error:
                name, tick = type(observer).__name__, self.world.clock.tick
                raise PluginError(f"{name} failed in {hook} at step {tick}: {describe(error)}") from error
        return answers
