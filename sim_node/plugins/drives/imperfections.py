"""The settings that make a drive behave as a real one does."""

from __future__ import annotations

from pydantic import Field

from sim_node.core import params as kinds
from sim_node.plugins.draws import DrawnAmount, DrawnError, DrawnGain, DrawnSeconds


class MotorSettings(kinds.Params):
    delay: DrawnSeconds = Field(0.0, description="A command reaches the motors this many seconds late.")
    lag: DrawnSeconds = Field(0.0, description="The motors follow a command with this time constant, in seconds.")
    dead_band: DrawnAmount = Field(
        0.0, description="A speed under this many m/s, or a power or thrust under this value, moves nothing."
    )
    turn_dead_band: DrawnAmount = Field(0.0, description="A turn rate under this many rad/s turns nothing.")
    gain: DrawnGain = Field(1.0, description="The motors give this multiple of the speed that is asked for.")
    turn_gain: DrawnGain = Field(1.0, description="The motors give this multiple of the turn rate that is asked for.")
    shared_limit: bool = Field(
        False, description="If true, speed and turn rate share the wheels' top speed, and both shrink to fit it."
    )


class OdometrySettings(kinds.Params):
    radius_error: DrawnError = Field(0.0, description="The wheels are larger than the robot believes, by this share.")
    radius_mismatch: DrawnError = Field(0.0, description="The right wheels are larger than the left, by this share.")
    track_error: DrawnError = Field(0.0, description="The track is wider than the robot believes, by this share.")
    ticks: kinds.Count | None = Field(
        None, ge=1, le=2**31, description="An encoder counts this many ticks in a turn. It is exact if this is absent."
    )
    window: kinds.Positive = Field(
        0.05, le=10, description="With `ticks`, speeds come from the ticks of this many seconds."
    )
    latency: DrawnSeconds = Field(0.0, description="The odometry shows the wheels' motion this many seconds late.")

    def window_steps(self, dt: float) -> int:
        return max(round(self.window / dt), 1)
