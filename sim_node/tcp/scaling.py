"""Readings as numbers from 0 to 1. A new kind of sensor needs at most a row in `SCALES`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sim_node.drives.base import WheeledParams
from sim_node.sensors.base import Sensor
from sim_node.sensors.battery import Battery
from sim_node.sensors.encoders import Encoders
from sim_node.sensors.imu import Imu
from sim_node.sensors.ranging import RangingParams

# An IMU's settings give no full scale: yaw in rad, yaw rate in rad/s, x and y acceleration in m/s2.
IMU_SCALE = np.array([math.pi, 20.0, 20.0, 20.0])


def _between(values: np.ndarray, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    return np.subtract(values, low) / np.subtract(high, low)


def _squashed(values: np.ndarray) -> np.ndarray:
    """For numbers without bounds. It keeps their order, and tan(pi * (value - 0.5)) undoes it."""
    return 0.5 + np.arctan(values) / math.pi


def _ranges(sensor: Sensor, values: np.ndarray) -> np.ndarray:
    params = sensor.params

    def reads(special: float) -> np.ndarray:
        return np.isnan(values) if math.isnan(special) else (values == special) | (values == np.float32(special))

    shares = values / params.range_max
    if params.range_min:
        shares[reads(params.too_near)] = 0
    shares[reads(params.miss)] = 1
    return shares


def _imu(_: Sensor, values: np.ndarray) -> np.ndarray:
    return _between(values, -IMU_SCALE, IMU_SCALE)


def _encoders(sensor: Any, values: np.ndarray) -> np.ndarray:
    angles, speeds = values[:, 0], values[:, 1]
    drive = sensor.wheels
    if isinstance(drive.params, WheeledParams) and drive.params.max_speed:
        # The outer wheel of a turn runs faster than the body.
        top = 2 * drive.params.max_speed / drive.wheel_radius
        return np.hstack([angles / math.tau % 1, _between(speeds, -top, top)])
    return np.hstack([angles / math.tau % 1, _squashed(speeds)])


def _battery(sensor: Sensor, values: np.ndarray) -> np.ndarray:
    charge, volts, amperes = values.T
    return np.column_stack([charge, volts / (1.1 * sensor.params.voltage), _squashed(amperes)])


def _by_number_type(sensor: Sensor, values: np.ndarray) -> np.ndarray:
    kind = sensor.output.values.dtype
    if kind == np.bool_:
        return values
    return values / 255 if kind == np.uint8 else _squashed(values)


# The first row that names the sensor's class, or the class of its settings, applies.
SCALES: dict[type, Callable[[Any, np.ndarray], np.ndarray]] = {
    RangingParams: _ranges,
    Imu: _imu,
    Encoders: _encoders,
    Battery: _battery,
    Sensor: _by_number_type,
}


def scaled(sensor: Sensor) -> np.ndarray:
    """(robots, values) the latest readings, flattened, from 0 to 1. A sensor may state its own `reading_range`."""
    values = sensor.read().astype(np.float64)
    with np.errstate(all="ignore"):
        if (own := getattr(sensor, "reading_range", None)) is not None:
            shares = _between(values, *own)
        else:
            kind = next(kind for kind in SCALES if isinstance(sensor, kind) or isinstance(sensor.params, kind))
            shares = SCALES[kind](sensor, values)
    shares = shares.reshape(len(values), math.prod(values.shape[1:]))
    return np.where(np.isnan(shares), 0.5, shares.clip(0, 1))
