"""Gathers actuator inputs between steps, and hands them to the robots as commands."""

from __future__ import annotations

from sim_node.frontends.tcp.beings import Beings, is_pulsed
from sim_node.simulation.api import Simulation
from sim_node.simulation.group_runtime import FOREVER
from sim_node.simulation.view import FleetView

# Far above any drive's limit, and low enough that no sum of inputs overflows.
MAX_INPUT = 1e12


def _held(fleet: FleetView, member: int) -> dict[str, float]:
    """The inputs that a restored robot goes on with."""
    command, until = fleet.held_command(member)
    is_held = not is_pulsed(fleet) and until == FOREVER
    return dict(zip(fleet.drive.command_fields, command.tolist())) if is_held else {}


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
        if being is None or field not in being.fleet.drive.command_fields:
            return
        values = self._values[being.name] = self._values.get(being.name) or _held(being.fleet, being.member)
        value = min(max(value, -MAX_INPUT), MAX_INPUT)
        values[field] = values.get(field, 0.0) + value if is_pulsed(being.fleet) else value
        self._touched.add(being.name)

    def hand_over(self, simulation: Simulation) -> None:
        commands: dict[FleetView, dict[int, list[float]]] = {}
        for name in self._touched:
            _, fleet, member = self._beings.by_name[name]
            values = self._values.pop(name) if is_pulsed(fleet) else self._values[name]
            commands.setdefault(fleet, {})[member] = [values.get(field, 0.0) for field in fleet.drive.command_fields]
        self._touched.clear()
        for fleet, rows in commands.items():
            # Sorted, because a fault draws a random number for each command in turn.
            members = sorted(rows)
            timeout = fleet.world.model.step if is_pulsed(fleet) else None
            simulation.groups[fleet.group.name].command([rows[member] for member in members], members, timeout)
