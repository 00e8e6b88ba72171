"""What a run was given from outside, step by step, for finding where two runs of one seed part."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, field

import numpy as np

from sim_node.simulation.api import Simulation
from sim_node.simulation.events import Change, Listener


@dataclass
class Inputs:
    step_seconds: float
    given: dict[int, dict[str, str]] = field(default_factory=dict)  # by step, then by what it was given to
    poses: list[int] = field(default_factory=list)  # a checksum after each step

    def first_difference(self, other: Inputs) -> str:
        for step in range(max(len(self.poses), len(other.poses))):
            when = f"step {step} ({step * self.step_seconds:.6g} s)"
            ours, theirs = self.given.get(step, {}), other.given.get(step, {})
            for name in sorted(ours.keys() | theirs.keys()):
                if ours.get(name) != theirs.get(name):
                    return f"at {when}, {name} was {ours.get(name, 'absent')} and then {theirs.get(name, 'absent')}"
            if self.poses[step : step + 1] != other.poses[step : step + 1]:
                return f"at {when} the poses part though the inputs agree, so check the scenario's own plug-ins"
        return "the inputs and the poses agree, so check the memory of the scenario's own plug-ins"


class InputLog(Listener):
    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self.inputs = simulation, Inputs(simulation.dt)
        simulation.event_bus.subscribe(self)

    def stepped(self) -> None:
        self.inputs.poses.append(zlib.crc32(np.ascontiguousarray(self._simulation.view.bodies.pose).data))

    def changed(self, change: Change) -> None:
        kind, details = change
        given = self.inputs.given.setdefault(len(self.inputs.poses), {})
        if "values" not in details:
            given[f"the {kind} of {details.get('name') or 'the world'}"] = str(details)
            return
        names = self._simulation.groups[details["group"]].names
        for index, values in zip(details["robots"], details["values"]):
            given[f"the {details.get('actuator', 'command')} of {names[index]}"] = str(values.tolist())
