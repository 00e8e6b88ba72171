"""One Model with its State and plug-ins, and the step."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from sim_node.core.errors import PLUGIN_FAILURES, PluginError, describe
from sim_node.core.model import ROBOT, GroupModel, Roster
from sim_node.core.state import ALL_BODIES
from sim_node.core.workers import Workers
from sim_node.observers.base import Observer
from sim_node.scenario.compile import Scenario, strikes
from sim_node.scenario.plugins import Chosen
from sim_node.simulation.crew import Crew
from sim_node.simulation.zone_watch import ZoneWatch
from sim_node.world.placement import place_all
from sim_node.world.world import World


class Engine:
    def __init__(self, scenario: Scenario, rosters: Mapping[str, Roster], seed: int, workers: Workers) -> None:
        """Builds everything with its arrays still blank. Go on with `begin` or `continue_from`."""
        self.scenario = scenario
        self.world = World(scenario.model(rosters), scenario.surroundings, seed, workers)
        self.crews: dict[str, Crew] = {}
        self._chosen_observers: list[tuple[Chosen, Observer]] = []
        with scenario.description.blamed(), scenario.reading():
            self._world_observers = [self._observer(chosen, None) for chosen in scenario.observers]
            self._group_observers = []
            for name, group in self.world.model.groups.items():
                plan = scenario.plans[name]
                if plan.drive:
                    faults = [fault for fault in scenario.faults if strikes(fault, name, plan)]
                    self.crews[name] = Crew(self.world, group, plan, faults)
                self._group_observers += [self._observer(chosen, group) for chosen in plan.observers]
            for crew in self.crews.values():
                crew.link()
            for chosen, observer in self._chosen_observers:
                with chosen.building():
                    observer.link()
        self.zone_watch = ZoneWatch(self.world, [name for name, zone in scenario.settings.zones.items() if zone.events])

    @property
    def rosters(self) -> dict[str, Roster]:
        return {name: group.roster for name, group in self.world.model.groups.items()}

    def step(self) -> None:
        """Outside commands are already held. If a plug-in fails, the world stays part-way through the step."""
        crews = self.crews.values()
        self._notify(self._world_observers, "before_step")
        self._notify(self._group_observers, "before_step")
        for crew in crews:
            crew.decide()
        for crew in crews:
            crew.apply_commands()
        self.world.move()
        for crew in crews:
            crew.sense(moved=True)
        self._notify(self._group_observers, "after_step")
        self._notify(self._world_observers, "after_step")
        self.zone_watch.update()

    def begin(self) -> None:
        with self.scenario.description.blamed(), self.scenario.reading():
            place_all(self.world, {name: plan.start for name, plan in self.scenario.plans.items()})
            for chosen, observer in self._chosen_observers:
                with chosen.building():
                    observer.start()
        self.world.physics.refresh()
        for crew in self.crews.values():
            crew.start_odometry()
            crew.sense(moved=False)
        self.zone_watch.update()

    def continue_from(self, old: Engine, renewed: str | None = None) -> None:
        """Take over the state of an engine with other members. Newcomers', and a `renewed` group's, start anew."""
        old.finish_readings()
        moves, old_rows, new_rows = {}, [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for name, before in old.world.model.groups.items():
            after = self.world.model.groups.get(name)
            if after is None or name == renewed:
                continue
            _, was, now = np.intersect1d(before.roster.numbers, after.roster.numbers, True, return_indices=True)
            moves[name] = was, now
            old_rows.append(before.rows.start + was)
            new_rows.append(after.rows.start + now)
        moves[ALL_BODIES] = np.concatenate(old_rows), np.concatenate(new_rows)
        self.world.bodies.born[:] = old.world.clock.tick
        self.world.state.copy_rows(old.world.state, moves)
        self.world.streams.move_to(old.world.streams.positions())
        self.world.clock.tick = old.world.clock.tick
        self.world.displaced()
        self.zone_watch.recall(*old.zone_watch.memory())

    def look_again(self) -> None:
        self.world.physics.refresh()
        for crew in self.crews.values():
            crew.look_again()

    def finish_readings(self) -> None:
        """Cast the rays that nobody has asked for yet, so that the state is whole."""
        for crew in self.crews.values():
            for sensor in crew.sensors.values():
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
        controllers = [(crew.group, crew.controller) for crew in self.crews.values() if crew.controller]
        sources = [*((getattr(plugin, "group", None), plugin) for plugin in self.world.plugins), *controllers]
        for (group, _), own in zip(sources, self._notify([source for _, source in sources], "metrics")):
            for name, value in own.items():
                # A second group that reports the same figure puts its name in front.
                figures[f"{group.name}_{name}" if name in figures and group else name] = np.asarray(value).item()
        return figures

    def _observer(self, chosen: Chosen, group: GroupModel | None) -> Observer:
        path = f"{group.name if group else 'the world'}/observers/{chosen.keys[-1]}"
        with chosen.building():
            observer = chosen.cls(chosen.params, self.world, path, group)
            observer.setup()
        self._chosen_observers.append((chosen, observer))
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
