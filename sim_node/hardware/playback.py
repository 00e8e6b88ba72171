"""Plays a bag's commands to a simulated robot on an empty floor, where no drift can lead it into a wall."""

from __future__ import annotations

import math

import numpy as np

from sim_node.core.errors import InputError
from sim_node.hardware.drive_log import CommandLog
from sim_node.hardware.drive_model import STEP, DriveModel
from sim_node.hardware.fit_drive import as_taken, drive_kind
from sim_node.hardware.motion import moves_between
from sim_node.hardware.profiles import GROUP, profile_name
from sim_node.scenario.compile import Scenario
from sim_node.simulation.api import Simulation


def simulated_totals(scenario: Scenario, commands: CommandLog, times: np.ndarray, seed: int) -> np.ndarray:
    """(len(times), 3) the running totals of the moves that its odometry shows. `times` lie `STEP` apart."""
    data = scenario.description.data
    no_sensors = {**data["groups"][GROUP], "sensors": dict.fromkeys(scenario.plans[GROUP].sensors)}
    simulation = Simulation(scenario.with_data({**data, "step": STEP, "groups": {GROUP: no_sensors}}), seed, threads=1)
    robot, fleet = simulation.groups[GROUP], simulation.view.fleets[GROUP]
    if commands.has_steering and robot.command_fields != ("speed", "steering"):
        problem = "the bag's commands have steering angles. Give an ackermann drive."
        raise InputError(f"--profile {profile_name(scenario)}: {problem}")
    rows = commands.values[:, [0, 2]] if commands.has_steering else fleet.from_twist(commands.values)
    newest = np.searchsorted(commands.times, times[:-1] + STEP / 2) - 1
    timeout, poses, sent = fleet.plan.ros.cmd_timeout or math.inf, np.zeros((len(times), 3)), -1
    poses[0] = fleet.odometry.odom_pose[0]
    for step, index in enumerate(newest.tolist()):
        if index != sent and (left := timeout - max(times[step] - commands.times[index], 0)) > 0:
            robot.command(rows[index], timeout=left)
        sent = index
        simulation.step()
        poses[step + 1] = fleet.odometry.odom_pose[0]
    return np.vstack([np.zeros(3), np.cumsum(moves_between(poses), axis=0)])


def ideal_totals(scenario: Scenario, commands: CommandLog, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
    """Times and totals of a robot with the profile's top speeds and time-out, which otherwise obeys at once."""
    plan = scenario.plans[GROUP]
    assert plan.drive
    kind, (speed, turn_rate) = drive_kind(plan.drive), scenario.robots[GROUP].top_speeds
    limits = {"max_speed": speed, "max_turn_rate": turn_rate, "cmd_timeout": plan.ros.cmd_timeout or math.inf}
    if kind == "ackermann":
        limits |= {"max_turn_rate": plan.drive.params.max_steering, "wheelbase": plan.drive.params.wheelbase}
    model = DriveModel(as_taken(commands, kind or "omnidirectional", plan.drive), start, end)
    return model.times, model.totals({name: max(value, 1e-9) for name, value in limits.items()})
