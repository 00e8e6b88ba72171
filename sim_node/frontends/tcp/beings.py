"""The robots of one view, under the names that clients use."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sim_node.frontends.tcp.wire import encode
from sim_node.simulation.view import FleetView, WorldView

# The gentle moves that a remote control offers: m/s and rad/s, or for thrusters newtons and newton metres.
CRUISE, TURN = 0.5, 1.0
THRUST, TORQUE = 0.6, 0.09


class Being(NamedTuple):
    name: str  # as the server writes it
    fleet: FleetView
    member: int  # its index in the group


def is_pulsed(fleet: FleetView) -> bool:
    """Whether inputs last one step and add up, in place of being held."""
    return fleet.drive.takes_wrench


class Beings:
    def __init__(self, view: WorldView) -> None:
        self.view = view
        self.groups: dict[str, list[Being]] = {}
        self.by_name: dict[str, Being] = {}  # with every name that a being answers to
        first = view.scenario.first_rosters()
        for name, fleet in view.fleets.items():
            group = fleet.group
            members = self.groups[name] = [Being(own, fleet, index) for index, own in enumerate(group.names)]
            self.by_name.update({being.name: being for being in members})
            if not members or view.model.has(name):
                continue
            # Decided by the scenario and not by the count now, so that a spawn or delete renames nobody.
            if len(first[name].numbers) == 1 and group.roster.numbers[0] == first[name].numbers[0]:
                members[0] = self.by_name[name] = self.by_name[group.names[0]] = Being(name, fleet, 0)
            elif len(members) == 1:
                self.by_name[name] = members[0]


def _moves(fleet: FleetView) -> dict[str, dict[str, float]]:
    drive = fleet.drive
    ahead, turn = (THRUST, TORQUE) if is_pulsed(fleet) else (CRUISE, TURN)
    rolling = 0.0 if drive.turns_on_spot else ahead
    twists = {"ahead": (ahead, 0, 0), "back": (-ahead, 0, 0), "left": (rolling, 0, turn), "right": (rolling, 0, -turn)}
    try:
        commands = fleet.from_twist(np.array(list(twists.values()), np.float64))
    except NotImplementedError:
        return {}
    limits = np.array([column.high for column in drive.commands])
    rows = np.clip(commands, -limits, limits).tolist()
    return {move: dict(zip(drive.command_fields, row)) for move, row in zip(twists, rows)}


def description(being: Being) -> bytes:
    fleet, drive = being.fleet, being.fleet.drive
    limits = np.nan_to_num([column.high for column in drive.commands]).tolist()
    return encode(
        "being",
        being=being.name,
        actuators={field: (-limit, limit) for field, limit in zip(drive.command_fields, limits)},
        held=not is_pulsed(fleet),
        moves=_moves(fleet),
        sensors={name: math.prod(sensor.output.values.shape[1:]) for name, sensor in fleet.sensors.items()},
    )
