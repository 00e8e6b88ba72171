from __future__ import annotations

from typing import Any

from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.state import Array
from sim_node.plugins.actuators.base import Actuator


class Signal(Actuator):
    """Numbers for other plug-ins to read: what a radio sends, or the share of an energy item that is asked for."""

    class Params(kinds.Params):
        size: kinds.Count = Field(1, ge=1, le=100_000, description="How many numbers.")
        initial: kinds.Number = Field(0.0, description="What each starts as.")

    many_worlds = True

    @classmethod
    def setting(cls, params: Any) -> Array:
        return Array((params.size,), fill=params.initial)
