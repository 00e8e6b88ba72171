from __future__ import annotations

from typing import Any

from pydantic import Field

from sim_node.core import params as kinds
from sim_node.engine.kernels.tracing import COLORS
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.imaging import ImagingSensor, PinholeParams, pinhole_info


class Camera(ImagingSensor):
    """A pinhole camera. Reads (height, width, 3) bytes of red, green and blue, with row 0 on top."""

    class Params(PinholeParams):
        range_max: kinds.Size = Field(30.0, description="Metres ahead beyond which it shows only floor and sky.")

    mode = COLORS

    @classmethod
    def describe_output(cls, params: Any, robot: RobotInfo) -> SensorInfo:
        return pinhole_info(params, "image", [Column(name, "", 0, 255) for name in ("red", "green", "blue")])
