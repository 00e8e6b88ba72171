"""The limits, noise and special values that lidars and range sensors share."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from sim_node.core.params import Fraction, NonNegative, Sentinel, Size
from sim_node.core.streams import Streams
from sim_node.engine.kernels.sensors.range_noise import replace_limits
from sim_node.plugins.draws import DrawnAmount, DrawnFraction, PerRobot, largest
from sim_node.plugins.info import Column, Rays, SensorInfo
from sim_node.plugins.sensors.base import MountedParams, Sensor, placement


class RangingParams(MountedParams):
    range_min: NonNegative = Field(0.0, description="The distance below which a beam reads `too_near`, in metres.")
    range_max: Size = Field(8.0, description="The distance beyond which a beam reads `miss`, in metres.")
    noise: NonNegative = Field(0.0, description="The standard deviation of each range's error, in metres.")
    dropout: Fraction = Field(0.0, description="The chance that a beam reads as a miss.")
    false_hits: Fraction = Field(0.0, description="The chance that a beam reads a random share of its range.")
    miss: Sentinel = Field(math.inf, description="The value that a beam reads when it hits nothing.")
    too_near: Sentinel = Field(
        -math.inf, description="The value that a beam reads when it hits something nearer than `range_min`."
    )

    @model_validator(mode="after")
    def _ordered(self) -> RangingParams:
        if self.range_min >= self.range_max:
            raise ValueError(f"range_min ({self.range_min:g}) should be below range_max ({self.range_max:g})")
        return self


class PlanarRangingParams(RangingParams):
    """For lidars and range sensors, whose errors each robot can draw for itself."""

    noise: DrawnAmount = Field(0.0, description="Ranges have noise with this standard deviation, in metres.")  # type: ignore[assignment]
    noise_per_metre: DrawnFraction = Field(
        0.0, description="The noise's standard deviation grows by this many metres for each metre of range."
    )
    dropout: DrawnFraction = Field(0.0, description="A beam reads as a miss with this chance.")  # type: ignore[assignment]


def errors_per_robot(sensor: Sensor) -> PerRobot:
    return PerRobot(sensor.params, sensor, ("noise", "noise_per_metre", "dropout"))


def typical_range_errors(params: Any) -> dict[str, Any]:
    most = min(0.01, 0.01 * params.range_max)
    return {"noise": [most / 4, most], "noise_per_metre": [0.002, 0.01], "dropout": [0, 0.02], "latency": [0, 0.05]}


def ranging_info(params: Any, kind: str, details: Mapping[str, Any], **layout: Any) -> SensorInfo:
    """`layout` has the rest of the fields of its Rays."""
    place, special = placement(params), {"miss": params.miss, "too_near": params.too_near}
    rays = Rays(params.range_max, place["mounts"], range_min=params.range_min, **special, **layout)
    width, noise = len(rays.mounts) * rays.beams, largest(params.noise)
    column = Column("range", "m", rays.range_min, rays.range_max, width, noise=noise)
    return SensorInfo([column], kind, dtype="float32", rays=rays, details=details, **place)


def add_errors(
    ranges: np.ndarray, params: Any, streams: Streams, path: str, tick: int, own: PerRobot | None = None
) -> None:
    """Turn true distances, inf for a miss, into what the sensor reports. With `own`, they have a row for each robot."""
    if params.noise or (own and params.noise_per_metre):
        error = streams.fresh(f"{path}/noise", tick).standard_normal(ranges.shape, np.float32)
        spread = np.asarray(own.column("noise") if own else params.noise, np.float32)
        if own and params.noise_per_metre:
            spread = spread + np.minimum(ranges, np.float32(params.range_max)) * own.column("noise_per_metre")
        ranges += error * spread
        np.maximum(ranges, 0, out=ranges)
        ranges[ranges > np.float32(params.range_max)] = np.inf
    if params.false_hits:
        chance, share = streams.fresh(f"{path}/false_hits", tick).random((2, *ranges.shape), np.float32)
        wrong = chance < params.false_hits
        ranges[wrong] = np.minimum(ranges[wrong], np.float32(params.range_max)) * share[wrong]
    if params.dropout:
        luck = streams.fresh(f"{path}/dropout", tick).random(ranges.shape, np.float32)
        ranges[luck < (own.column("dropout") if own else params.dropout)] = np.inf
    apply_limits(ranges, params)


def apply_limits(ranges: np.ndarray, params: Any) -> None:
    if params.range_min or params.miss != math.inf:
        replace_limits(ranges, np.float32(params.range_min), params.too_near, params.miss)
