"""What IMUs, encoders and batteries add up on every step. A twist is vx, vy and yaw rate in the body frame."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.jit import kernel
from sim_node.engine.kernels.scalars import least, most

COS_RIGHT_ANGLE = math.cos(math.pi / 2)


@kernel
def track_imu(
    twist: np.ndarray,
    x: float,
    y: float,
    bias: float,
    dt: float,
    earlier: np.ndarray,
    acceleration_sum: np.ndarray,
    steps: np.ndarray,
    yaw: np.ndarray,
) -> None:
    """Add one step of twists (n, 3) to the state of an IMU at x and y on the body."""
    for i in range(len(twist)):
        turn = twist[i, 2]
        vx, vy = twist[i, 0] - turn * y, twist[i, 1] + turn * x
        acceleration_sum[i, 0] += (vx - (earlier[i, 0] - earlier[i, 2] * y)) / dt + turn * (COS_RIGHT_ANGLE * vx - vy)
        acceleration_sum[i, 1] += (vy - (earlier[i, 1] + earlier[i, 2] * x)) / dt + turn * (vx + COS_RIGHT_ANGLE * vy)
        steps[i] += 1
        yaw[i] += (turn + bias) * dt
        earlier[i, 0], earlier[i, 1], earlier[i, 2] = twist[i, 0], twist[i, 1], turn


@kernel
def read_imu(
    mount: np.ndarray,
    bias: float,
    twist: np.ndarray,
    acceleration_sum: np.ndarray,
    steps: np.ndarray,
    yaw: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill out (n, 4) with the mean acceleration since the last reading. `mount` is yaw, cos(-yaw), sin(-yaw)."""
    for i in range(len(out)):
        x, y = acceleration_sum[i, 0] / most(steps[i], 1.0), acceleration_sum[i, 1] / most(steps[i], 1.0)
        out[i, 0], out[i, 1] = (yaw[i] + mount[0] + math.pi) % math.tau - math.pi, twist[i, 2] + bias
        out[i, 2], out[i, 3] = mount[1] * x - mount[2] * y, mount[2] * x + mount[1] * y
        acceleration_sum[i, 0], acceleration_sum[i, 1], steps[i] = 0.0, 0.0, 0.0


@kernel
def roll_wheels(twist: np.ndarray, wheels: np.ndarray, speeds_out: np.ndarray) -> None:
    """Fill speeds_out (n, w) in rad/s, for wheels (w, 5): x, y, the cos and sin of their direction, and radius."""
    for i in range(len(twist)):
        for w in range(len(wheels)):
            vx, vy = twist[i, 0] - twist[i, 2] * wheels[w, 1], twist[i, 1] + twist[i, 2] * wheels[w, 0]
            speeds_out[i, w] = (vx * wheels[w, 2] + vy * wheels[w, 3]) / wheels[w, 4]


@kernel
def integrate(rates: np.ndarray, dt: float, totals: np.ndarray) -> None:
    for i in range(len(rates)):
        for k in range(rates.shape[1]):
            totals[i, k] += rates[i, k] * dt


@kernel
def draw_current(twist: np.ndarray, radius: float, idle: float, per_speed: float, amperes_out: np.ndarray) -> None:
    for i in range(len(twist)):
        amperes_out[i] = -idle - per_speed * (math.hypot(twist[i, 0], twist[i, 1]) + abs(twist[i, 2]) * radius)


@kernel
def charge_battery(amperes: np.ndarray, dt: float, capacity: float, charge: np.ndarray) -> None:
    for i in range(len(charge)):
        charge[i] = least(most(charge[i] + amperes[i] * dt / 3600 / capacity, 0.0), 1.0)
