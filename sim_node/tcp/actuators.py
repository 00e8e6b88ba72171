"""Gathers actuator inputs between steps, and hands them to the robots as commands."""

from __future__ import annotations

import numpy as np

from sim_node.simulation.crew import FOREVER, Crew
from sim_node.tcp.beings import Beings, is_pulsed

# Far above any drive's limit, and low enough that no sum of inputs overflows.
LARGEST_INPUT = 1e12


def _held(crew: Crew, member: int) -> dict[str, float]:
    """The inputs that a restored robot goes on with."""
    is_held = not is_pulsed(crew) and crew.commands.outside_until[member] == FOREVER
    return dict(zip(crew.drive.command_fields, crew.commands.outside[member].tolist())) if is_held else {}


class Actuators:
    def __init__(self, beings: Beings) -> None:
        self._beings = beings
        # By being and field: pulses summed since the last step, or the values being held.
        self._values: dict[str, dict[str, float]] = {}
        self._touched: set[str] = set()

    def follow(self, beings: Beings, was_reset: bool) -> None:
        self._beings = beings
        self._values = {name: own for name, own in self._values.items() if not was_reset and name in beings.by_name}
        self._touched &= self._values.keys()

    def put(self, name: str, field: str, value: float) -> None:
        """Take a finite input. Unknown names are ignored."""
        being = self._beings.by_name.get(name)
        if being is None or field not in being.crew.drive.command_fields:
            return
        values = self._values[being.name] = self._values.get(being.name) or _held(being.crew, being.member)
        value = min(max(value, -LARGEST_INPUT), LARGEST_INPUT)
        values[field] = values.get(field, 0.0) + value if is_pulsed(being.crew) else value
        self._touched.add(being.name)

    def hand_over(self) -> None:
        commands: dict[Crew, dict[int, list[float]]] = {}
        for name in self._touched:
            _, crew, member = self._beings.by_name[name]
            values = self._values.pop(name) if is_pulsed(crew) else self._values[name]
            commands.setdefault(crew, {})[member] = [values.get(field, 0.0) for field in crew.drive.command_fields]
        self._touched.clear()
        for crew, rows in commands.items():
            # Sorted, because a fault draws a random number for each command in turn.
            members = sorted(rows)
            timeout = crew.world.model.step if is_pulsed(crew) else None
            crew.command(np.array(members), np.array([rows[member] for member in members]), timeout)
