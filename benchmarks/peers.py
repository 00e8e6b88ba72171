"""The LIDAR workload on IR-SIM and on a plain pymunk loop, from the same starting poses as ours."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pymunk
import yaml

from benchmarks.workloads import BOXES, lidar
from sim_node import Simulation

BEAMS, REACH, RADIUS, STEP = 360, 8.0, 0.15, 0.1
AHEAD, TURN = (0.5, 0.0), (0.0, 1.5)

# Takes one step, and returns the ranges (robots, beams) with misses as the full reach.
Stepper = Callable[[], np.ndarray]


def _starts(robots: int) -> list[list[float]]:
    return Simulation.load(lidar(robots, "kinematic"), seed=1).groups["robot"].pose2d.tolist()


def _avoid(ranges: np.ndarray, angles: np.ndarray) -> list[tuple[float, float]]:
    in_front = np.cos(angles) >= math.cos(math.pi / 4) - 1e-9
    return [TURN if blocked else AHEAD for blocked in np.atleast_1d((ranges[:, in_front] < 0.5).any(axis=1))]


def ir_sim(robots: int) -> Stepper:
    import irsim

    sensor = {"name": "lidar2d", "range_max": REACH, "angle_range": math.tau - math.tau / BEAMS, "number": BEAMS}
    robot = {
        "number": robots,
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": RADIUS},
        "state": _starts(robots),
        "goal": [-100, -100, 0],
        "vel_max": [0.5, 1.5],
        "sensors": [sensor],
    }
    box = {"name": "rectangle", "length": 1, "width": 1}
    edge = {"name": "linestring", "vertices": [[0, 0], [50, 0], [50, 50], [0, 50], [0, 0]]}
    obstacles = [{"number": len(BOXES), "shape": box, "state": [[x, y, 0] for x, y in BOXES]}]
    world = {"world": {"height": 50, "width": 50, "step_time": STEP}, "robot": [robot]}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lidar.yaml")
        path.write_text(yaml.safe_dump({**world, "obstacle": [*obstacles, {"shape": edge, "state": [0, 0, 0]}]}))
        env = irsim.make(str(path), display=False, disable_all_plot=True, log_level="ERROR")

    def read() -> np.ndarray:
        return np.array([each.lidar.range_data for each in env.robot_list])

    def step() -> np.ndarray:
        commands = _avoid(read(), env.robot.lidar.angle_list)
        env.step([np.array(command)[:, None] for command in commands], list(range(robots)))
        return read()

    return step


def pymunk_loop(robots: int) -> Stepper:
    space = pymunk.Space()
    corners = [(0, 0), (50, 0), (50, 50), (0, 50), (0, 0)]
    space.add(*(pymunk.Segment(space.static_body, a, b, 0) for a, b in zip(corners, corners[1:])))
    for x, y in BOXES:
        space.add(pymunk.Poly.create_box_bb(space.static_body, pymunk.BB(x - 0.5, y - 0.5, x + 0.5, y + 0.5)))
    bodies = []
    for index, (x, y, yaw) in enumerate(_starts(robots)):
        body = pymunk.Body(1, 1)
        body.position, body.angle = (x, y), yaw
        disc = pymunk.Circle(body, RADIUS)
        disc.filter = pymunk.ShapeFilter(group=index + 1)
        space.add(body, disc)
        bodies.append((body, disc.filter))
    angles, ranges = np.arange(BEAMS) * math.tau / BEAMS, np.full((robots, BEAMS), REACH)

    def step() -> np.ndarray:
        for (body, _), (speed, turn_rate) in zip(bodies, _avoid(ranges, angles)):
            body.velocity, body.angular_velocity = body.rotation_vector * speed, turn_rate
        space.step(STEP)
        for row, (body, others) in enumerate(bodies):
            (x, y), yaw = body.position, body.angle
            for beam, angle in enumerate(angles.tolist()):
                end = (x + REACH * math.cos(yaw + angle), y + REACH * math.sin(yaw + angle))
                hit = space.segment_query_first((x, y), end, 0, others)
                ranges[row, beam] = REACH * hit.alpha if hit else REACH
        return ranges

    return step
