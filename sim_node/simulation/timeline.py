"""Plays a scenario's timeline. What is due depends on the tick alone, so a snapshot needs to keep nothing of it."""

from __future__ import annotations

import collections
import logging
from typing import TYPE_CHECKING

from sim_node.core.clock import Clock
from sim_node.core.errors import InputError
from sim_node.scenario.compile import Scenario
from sim_node.scenario.timeline import Event

if TYPE_CHECKING:
    from sim_node.simulation.api import Simulation

log = logging.getLogger("sim")


class Timeline:
    def __init__(self) -> None:
        self.due: dict[int, list[tuple[int, Event]]] = {}  # by tick, each with its index in the scenario
        self.is_playing = True  # false where a recording supplies its changes
        self.has_ros = False
        self.failures: list[str] = []
        self.goals: dict[int, str] = {}  # what has become of each action goal that was sent, by its index
        self._warned: set[int] = set()

    def load(self, scenario: Scenario) -> None:
        clock, due = Clock(scenario.settings.step), collections.defaultdict(list)
        for index, event in sorted(enumerate(scenario.settings.timeline), key=lambda each: each[1].at):
            due[clock.ticks(event.at)].append((index, event))
        self.due = dict(due)

    def play(self, simulation: Simulation) -> None:
        """Call before a step. The ROS node sees to its own events."""
        for index, event in self.due.get(simulation.steps, ()) if self.is_playing else ():
            try:
                if event.teleport:
                    simulation.teleport(event.teleport.name, event.teleport.pose, event.teleport.z)
                elif event.spawn:
                    simulation.spawn(event.spawn.group, event.spawn.pose, event.spawn.name)
                elif event.delete:
                    simulation.delete(event.delete)
                elif event.door:
                    simulation.open_door(event.door.name, event.door.open)
                elif not self.has_ros:
                    raise InputError("it needs ROS. Run the scenario with `sim ros`, or in a test that has nodes.")
            except InputError as error:
                self.fail(index, event, f"was skipped: {error}")

    def fail(self, index: int, event: Event, problem: str) -> None:
        message = f"timeline[{index}], the {event.kind} at {event.at:g} s, {problem}"
        # Resets bring it round again.
        if index not in self._warned:
            self._warned.add(index)
            self.failures.append(message)
            log.warning("%s", message)
