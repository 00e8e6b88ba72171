"""The worlds that share one engine, and the agents in them. Every kind of environment is built from these."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sim_node.core.errors import InputError
from sim_node.core.streams import Streams
from sim_node.core.workers import Workers
from sim_node.rl.config import EnvConfig
from sim_node.rl.episodes import Episodes
from sim_node.rl.options import NO_OPTIONS, ResetOptions
from sim_node.rl.routes import EndOfRoute
from sim_node.scenario.compile import Scenario
from sim_node.simulation.api import Simulation
from sim_node.simulation.engine import Engine
from sim_node.simulation.restarts import put_robot, respawn_robot


class Worlds:
    """Agents are numbered group by group, and within a group world by world."""

    episodes: list[Episodes]  # of each group
    simulation: Simulation  # unless the engine is shared
    step: Callable[[], None]

    def __init__(self, config: EnvConfig, robots: Mapping[str, Sequence[int]], shared: int = 0) -> None:
        """`robots` has the indices of each group's agents in one world. `shared` worlds are rows of one engine."""
        self._config, self._robots, self._shared, self.count = config, robots, shared, shared or 1
        model = config.scenario.first_model
        self.names = [
            model.groups[group].name_of(k) for group, own in robots.items() for _ in range(self.count) for k in own
        ]
        # Each agent's place in `episodes`, and its row there.
        self.places = [
            (group, row) for group, own in enumerate(robots.values()) for row in range(self.count * len(own))
        ]
        self.episodes = []
        self._build(config.scenario)

    def _build(self, scenario: Scenario) -> None:
        """Plug-ins are built anew for each map, since they may have worked something out from it."""
        config, self._scenario = self._config, scenario
        if self._shared:
            workers = Workers(config.settings.threads)
            engine = Engine(scenario, scenario.model(worlds=self.count), scenario.settings.seed, workers)
            self.engine, self.step = (lambda: engine), engine.step
        else:
            self.simulation = simulation = Simulation(scenario, threads=config.settings.threads)
            self.engine, self.step = (lambda: simulation.engine), simulation.step
        ticks, earlier, self.episodes = config.ticks_per_action(next(iter(self._robots))), self.episodes, []
        for group, own in self._robots.items():
            members = np.add.outer(scenario.plans[group].count * np.arange(self.count), own).ravel()
            self.episodes.append(Episodes(config, self.engine, group, members, ticks))
        for before, episodes in zip(earlier, self.episodes):
            episodes.most_steps, episodes.observation_space = before.most_steps, before.observation_space

    def reset(self, worlds: np.ndarray, seeds: Sequence[int], options: ResetOptions = NO_OPTIONS) -> None:
        if self._shared:
            self.engine().reset_worlds(worlds, seeds)
        else:
            if (scenario := self._config.scenario_for(seeds[0], options.map)) is not self._scenario:
                self._build(scenario)
            self.simulation.reset(seeds[0])
        goals = self._apply(options, seeds[0]) if options.poses or options.goals else {}
        first = 0
        for index, (episodes, own) in enumerate(zip(self.episodes, self._robots.values())):
            which = worlds if len(own) == 1 else np.add.outer(worlds * len(own), np.arange(len(own))).ravel()
            names = [self.names[first + agent] for agent in which.tolist()]
            episodes.begin(which, [seed for seed in seeds for _ in own], names, goals.get(index))
            first += episodes.agents.count

    def _apply(self, options: ResetOptions, seed: int) -> dict[int, dict[int, np.ndarray]]:
        """Put agents at their poses, and return each group's goals."""
        rng, placed, goals = Streams(seed).fresh("poses"), set[int](), dict[int, dict[int, np.ndarray]]()
        for agent, pose in options.poses.items():
            group, row = self.places[agent]
            body = int(self.episodes[group].agents.rows[row])
            put_robot(self.engine(), body, pose.tolist(), placed, rng)
            placed.add(body)
        for agent, goal in options.goals.items():
            if not self._config.goal or issubclass(self._config.goal.cls, EndOfRoute):
                raise InputError("the option 'goal' needs an environment that is free to choose one. Add goal='point'.")
            if not self._scenario.map.is_open(goal[None])[0]:
                raise InputError(f"the goal ({goal[0]:g}, {goal[1]:g}) is inside a wall or off the map. Move it.")
            goals.setdefault(self.places[agent][0], {})[self.places[agent][1]] = goal
        return goals

    def respawn(self, agents: Sequence[int], seeds: Sequence[int], options: ResetOptions = NO_OPTIONS) -> None:
        """Begin new episodes at random free places, while their worlds go on."""
        for agent, seed in zip(agents, seeds):
            group, row = self.places[agent]
            episodes = self.episodes[group]
            respawn_robot(self.engine(), int(episodes.agents.rows[row]), Streams(seed).fresh("respawn"))
            goals = self._apply(options.among([agent], 0), seed)
            episodes.begin(np.array([row]), [seed], [self.names[agent]], goals.get(group))
