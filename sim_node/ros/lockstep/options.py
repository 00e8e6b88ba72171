from __future__ import annotations

from dataclasses import dataclass

# Wall seconds for which the world waits for the answer to a scan, and for the other robots' nodes once one has its own.
ANSWER_TIMEOUT = 5.0


@dataclass(frozen=True)
class LockstepOptions:
    timeout: float | None = None  # wall seconds, if the user gave any
    timeout_setting: str = "--lockstep-timeout"  # as the user would write it
    usual_turn_timeout: float = float("inf")  # someone who is watching the log can end a wait themselves
    launch: str | None = None  # the name by which a launch's commands ask to join
    launched_commands: int = 0
    takes_joiners: bool = True

    @property
    def answer_timeout(self) -> float:
        return self.timeout or ANSWER_TIMEOUT

    @property
    def turn_timeout(self) -> float:
        return self.timeout or self.usual_turn_timeout
