"""The scenarios that the benchmarks time. All use a 0.1 s step, sense on every step and run `avoid`."""

from __future__ import annotations

import math
from typing import Any

BOXES = [(2.5 + 5 * i, 2.5 + 5 * j) for i in range(10) for j in range(10)]


def _scenario(
    world: Any,
    physics: str,
    robots: int,
    radius: float,
    beams: int,
    reach: float,
    speed: float,
    distance: float,
) -> dict[str, Any]:
    group = {
        "count": robots,
        "body": {"radius": radius},
        "drive": {"type": "differential", "max_speed": speed, "max_turn_rate": 1.5},
        "sensors": {"scan": {"type": "lidar", "beams": beams, "range_max": reach, "rate": 10}},
        "controller": {"type": "avoid", "speed": speed, "distance": distance, "turn_rate": 1.5},
    }
    return {"version": 1, "map": world, "physics": physics, "step": 0.1, "groups": {"robot": group}}


def lidar(robots: int, physics: str, world: Any = None) -> dict[str, Any]:
    """360 beams of 8 m, in a 50 m square with 100 boxes of 1 m unless another map is given."""
    corners = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
    obstacles = [[[x + dx, y + dy] for dx, dy in corners] for x, y in BOXES]
    arena = {"x_margin": [0, 50], "y_margin": [0, 50], "obstacles": obstacles}
    return _scenario(world or arena, physics, robots, radius=0.15, beams=360, reach=8.0, speed=0.5, distance=0.5)


def swarm(robots: int, physics: str) -> dict[str, Any]:
    """8 beams of 0.3 m, in an empty square with one robot to the square metre."""
    arena = {"x_margin": [0, math.sqrt(robots)], "y_margin": [0, math.sqrt(robots)]}
    return _scenario(arena, physics, robots, radius=0.085, beams=8, reach=0.3, speed=0.1, distance=0.25)
