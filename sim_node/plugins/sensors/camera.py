from __future__ import annotations

from pydantic import Field

from sim_node.core import params as kinds
from sim_node.engine.kernels.rays.image_tracing import COLORS
from sim_node.plugins.info import Column, SensorInfo
from sim_node.plugins.robot import RobotInfo
from sim_node.plugins.sensors.imaging import ImagingSensor, PinholeParams, pinhole_info


class Camera(ImagingSensor):
    """A pinhole camera. It reads bytes of red, green and blue in the shape (height, width, 3), with row 0 on top."""

    class Params(PinholeParams):
        range_max: kinds.Size = Field(
            30.0, description="The distance ahead beyond which the camera shows only floor and sky, in metres."
        )

    params: Params
    mode = COLORS

    @classmethod
    def describe_output(cls, params: Params, robot: RobotInfo) -> SensorInfo:
        return pinhole_info(params, "image", [Column(name, "", 0, 255) for name in ("red", "green", "blue")])
