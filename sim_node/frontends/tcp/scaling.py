"""Readings as numbers from 0 to 1."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from sim_node.simulation.view import FleetView, SensorView

# An IMU's settings give no full scale: yaw in rad, yaw rate in rad/s, x and y acceleration in m/s2.
IMU_SCALE = np.array([math.pi, 20.0, 20.0, 20.0])


def _between(values: np.ndarray, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    return np.subtract(values, low) / np.subtract(high, low)


def _squashed(values: np.ndarray) -> np.ndarray:
    """For numbers without bounds. It keeps their order, and tan(pi * (value - 0.5)) undoes it."""
    return 0.5 + np.arctan(values) / math.pi


def _wheel_speeds(fleet: FleetView, speeds: np.ndarray) -> np.ndarray:
    max_speed, wheels = fleet.plan.drive and getattr(fleet.plan.drive.params, "max_speed", None), fleet.drive.wheels
    if not max_speed or len(wheels) != speeds.shape[1]:
        return _squashed(speeds)
    # The outer wheel of a turn runs faster than the body.
    top = np.array([2 * max_speed / wheel.radius for wheel in wheels])
    return _between(speeds, -top, top)


def _shares(fleet: FleetView, sensor: SensorView) -> np.ndarray:
    info, readings = sensor.info, sensor.read()
    values = readings.astype(np.float64)
    if info.rays and info.kind in ("laser_scan", "range"):
        distances, hit = info.rays.decode(readings)
        return np.where(
            hit | np.isnan(distances), values / info.rays.range_max, distances > np.float32(info.rays.range_min)
        )
    if info.kind == "imu":
        return _between(values, -IMU_SCALE, IMU_SCALE)
    if info.kind == "joint_state":
        return np.hstack([values[:, 0] / math.tau % 1, _wheel_speeds(fleet, values[:, 1])])
    if info.kind == "battery":
        return np.column_stack([values[:, 0], values[:, 1] / info.columns[1].high, _squashed(values[:, 2])])
    low, high = info.per_value("low"), info.per_value("high")
    unbounded = (
        values if readings.dtype == np.bool_ else values / 255 if readings.dtype == np.uint8 else _squashed(values)
    )
    return np.where(np.isfinite(high - low), _between(values, low, high), unbounded)


def scaled(fleet: FleetView, sensor: SensorView) -> np.ndarray:
    """(robots, values) the latest readings, flattened, from 0 to 1."""
    with np.errstate(all="ignore"):
        shares = _shares(fleet, sensor)
    shares = shares.reshape(len(shares), math.prod(shares.shape[1:]))
    return np.where(np.isnan(shares), 0.5, shares.clip(0, 1))
