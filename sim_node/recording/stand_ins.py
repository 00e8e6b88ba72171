"""Plug-ins that only hold recorded arrays, in place of a user's own."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sim_node.actuators.base import Actuator
from sim_node.core.params import Count, Params
from sim_node.core.state import Array
from sim_node.drives.base import Drive
from sim_node.scenario.trust import Trust
from sim_node.sensors.base import Sensor


class _Row(Params):
    shape: list[Count] = Field(max_length=16)
    dtype: Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64)|complex(64|128))$")]


class RecordedDrive(Drive):
    class Params(Drive.Params):
        command_fields: list[str]

    @classmethod
    def fields(cls, params: Any) -> tuple[str, ...]:
        return tuple(params.command_fields)

    @classmethod
    def limits(cls, params: Any) -> tuple[float, ...]:
        return (np.inf,) * len(params.command_fields)


class RecordedSensor(Sensor):
    class Params(Sensor.Params, _Row):
        pass

    def reading(self) -> Array:
        return Array(tuple(self.params.shape), self.params.dtype)


class RecordedActuator(Actuator):
    Params = _Row

    @classmethod
    def setting(cls, params: Any) -> Array:
        return Array(tuple(params.shape), params.dtype)


# Recordings store these names, so they stay.
STAND_INS: dict[str, type] = {
    "recorded:Drive": RecordedDrive,
    "recorded:Sensor": RecordedSensor,
    "recorded:Actuator": RecordedActuator,
}
ONLY_STAND_INS = Trust({}, STAND_INS)
