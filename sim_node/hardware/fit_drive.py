"""The drive's limits, delay and lag, from commands and odometry."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sim_node.hardware.drive_log import CommandLog, DriveLog
from sim_node.hardware.drive_model import DriveModel
from sim_node.hardware.drive_search import DOUBTED_FIRST, DriveSearch, Settings, neutral
from sim_node.hardware.findings import Findings, rounded
from sim_node.hardware.motion import STILL, Windows
from sim_node.plugins.base import PluginSpec
from sim_node.plugins.drives.ackermann import Ackermann
from sim_node.plugins.drives.differential import Differential
from sim_node.plugins.drives.omnidirectional import Omnidirectional
from sim_node.plugins.imperfections.draws import largest

FITTED_DRIVES = {"differential": Differential, "omnidirectional": Omnidirectional, "ackermann": Ackermann}
MIN_MOVING_WINDOWS = 10
# Seconds after the first command that are left out if the robot was already moving, on orders that the bag lacks.
SETTLING = 1.5
# The usual error, as a share of the speed, above which the commands do not explain the motion.
UNEXPLAINED = 0.7
STEERING = {"max_turn_rate": "max_steering", "max_turn_acceleration": "max_steering_rate"}
# A gain of the steering cannot be told from another wheelbase.
NOT_FOR_CARS = ("turn_dead_band", "turn_gain", "shared_limit")


def commanded_windows(log: DriveLog) -> Windows | None:
    """Those in the span for which the bag has the commands."""
    if not (log.commands and log.motion):
        return None
    first, windows = log.commands.times[0], log.motion.windows()
    was_still = log.motion.is_still(np.array([max(first - 0.2, log.motion.times[0])]), 0.2)[0]
    is_fresh = was_still or first < log.motion.times[0] - SETTLING
    return windows.within(max(log.start, first + (0 if is_fresh else SETTLING)), log.end)


def drive_type(log: DriveLog) -> str:
    """What the commands and the motion suggest."""
    if log.commands and log.commands.has_steering:
        return "ackermann"
    sideways = log.motion.windows().twists[:, 1] if log.motion else np.zeros(0)
    was_told = log.commands is not None and log.commands.values[:, 1].any()
    return "omnidirectional" if was_told and (np.abs(sideways) > 10 * STILL[1]).sum() >= 5 else "differential"


def drive_kind(drive: PluginSpec) -> str | None:
    """Which of the kinds that can be fitted it is."""
    return next((name for name, cls in FITTED_DRIVES.items() if issubclass(drive.cls, cls)), None)


def as_taken(commands: CommandLog, kind: str, drive: PluginSpec) -> CommandLog:
    """With what this kind of drive cannot do taken out, and for a car with steering angles."""
    values = commands.values.copy()
    values[:, 1] *= kind == "omnidirectional"
    if kind == "ackermann" and not commands.has_steering:
        values[:, 2] = drive.cls.from_twist(drive.params, values)[:, 1]
    return CommandLog(commands.times, values, kind == "ackermann")


class DriveFit:
    def __init__(self, log: DriveLog, windows: Windows, kind: str, drive: PluginSpec, findings: Findings) -> None:
        assert log.commands
        self._params, self._findings, self._is_car = drive.params, findings, kind == "ackermann"
        self._names = [name for name in DOUBTED_FIRST if not (self._is_car and name in NOT_FOR_CARS)]
        # A driver that takes twists has used the wheelbase already, so the motion says nothing of it.
        turns = int(np.sum(np.abs(windows.twists[:, 2]) > 5 * STILL[2])) >= MIN_MOVING_WINDOWS
        self._fits_wheelbase = log.commands.has_steering and turns
        fixed = {"wheelbase": drive.params.wheelbase} if self._is_car and not self._fits_wheelbase else {}
        model = DriveModel(as_taken(log.commands, kind, drive), windows.starts[0], windows.ends[-1])
        self._search, self._windows = DriveSearch(model, windows, fixed), windows

    def _key(self, name: str) -> str:
        if name == "cmd_timeout":
            return "ros.cmd_timeout"
        if name.startswith("max_") or name == "wheelbase":
            return f"drive.{STEERING.get(name, name) if self._is_car else name}"
        return f"drive.motors.{name}"

    def run(self, cmd_timeout: float | None) -> bool:
        """Whether the commands explain the motion. `cmd_timeout` is that of the profile so far."""
        search = self._search
        found = search.search([*self._names, *["wheelbase"] * self._fits_wheelbase])
        for limit, gain, axis in (("max_speed", "gain", 0), ("max_turn_rate", "turn_gain", 2)):
            if limit in found and gain in self._names and not {gain, "shared_limit"} & found.keys():
                found = self._limit_or_gain(found, limit, gain, axis)
        real, weights = self._windows.twists, 1 / STILL
        errors = search.model.twists({**found, **search.fixed}, self._windows) - real
        if np.abs(errors * weights).mean() > UNEXPLAINED * np.abs(real * weights).mean():
            return False
        for name, best in found.items():
            value = self._dead_band(name, best) if name.endswith("dead_band") else best
            value = min(value, 1.5) if self._key(name) == "drive.max_steering" else value
            self._findings.settings[self._key(name)] = True if name == "shared_limit" else rounded(value)
        for name in reversed(self._names):
            if name not in found:
                self._not_found(name, found, cmd_timeout)
        if self._is_car and not self._fits_wheelbase:
            self._findings.not_shown.append(
                "drive.wheelbase shows only in turns that are commanded as steering angles."
            )
        return True

    def _limit_or_gain(self, found: Settings, limit: str, gain: str, axis: int) -> Settings:
        """A robot that falls short of the only speed that it is asked for may be at its limit, or merely weak."""
        share = found[limit] / np.abs(self._search.model.commands[:, axis]).max()
        weak = self._search.without({**found, gain: share}, limit)
        if self._search.is_worse(weak, found):
            return found
        chosen, other = (gain, limit) if weak[gain] > 0.8 else (limit, gain)
        self._findings.notes.append(
            f"{self._key(chosen)} explains the bag no better than {self._key(other)} would. Drive at several speeds."
        )
        return weak if chosen == gain else found

    def _dead_band(self, name: str, value: float) -> float:
        """The bag shows only between which two commands it lies."""
        levels = self._search.levels(name)
        ignored, obeyed = levels[levels < value].max(), levels[levels > value].min()
        if obeyed < 1.2 * ignored:
            return value
        self._findings.notes.append(f"{self._key(name)} lies somewhere from {ignored:.3g} to {obeyed:.3g}.")
        return 1.02 * ignored

    def _given(self, name: str, cmd_timeout: float | None) -> float:
        """What the profile says so far, if the bag adds nothing."""
        if name == "cmd_timeout":
            return cmd_timeout or math.inf
        holder: Any = self._params if name.startswith("max_") else self._params.motors
        value = getattr(holder, self._key(name).rpartition(".")[2], None)
        return neutral(name) if value is None else max(largest(value), 1e-9 * name.startswith("max_"))

    def _not_found(self, name: str, found: Settings, cmd_timeout: float | None) -> None:
        """Say so. The profile keeps its own value, unless the bag speaks against that."""
        search, key, findings = self._search, self._key(name), self._findings
        is_refuted = search.is_worse({**found, name: self._given(name, cmd_timeout)}, found)
        if name in ("max_speed", "max_turn_rate"):
            asked = search.model.commands[:, 2:] if "turn" in name else search.model.commands[:, :2]
            gain = found.get("turn_gain" if "turn" in name else "gain", 1.0)
            top = min(float(np.linalg.norm(asked, axis=1).max()) * gain, self._fastest(name))
            unit = "m/s" if name == "max_speed" else "rad" if self._is_car else "rad/s"
            findings.not_shown.append(
                f"{key} was never reached. It is at least {top:.3g} {unit}"
                + (", which the profile now says." if is_refuted else ".")
            )
            if is_refuted:
                findings.settings[key] = rounded(top)
            return
        if is_refuted:
            nothing = None if math.isinf(neutral(name)) else False if name == "shared_limit" else neutral(name)
            findings.settings[key] = nothing
        if sentence := self._absence(name, is_refuted):
            findings.not_shown.append(f"{key} {sentence}")

    def _fastest(self, name: str) -> float:
        if name == "max_speed":
            return float(np.linalg.norm(self._windows.twists[:, :2], axis=1).max())
        return 1.5 if self._is_car else float(np.abs(self._windows.twists[:, 2]).max())

    def _absence(self, name: str, is_refuted: bool) -> str:
        if name == "cmd_timeout":
            kept = f"did not show: the robot kept to a command for {self._search.longest_silence():.2g} s"
            return f"{kept}, so the profile has none." if is_refuted else f"{kept}, and none was left for longer."
        if name.endswith("dead_band"):
            levels = self._search.levels(name)
            return (
                f"did not show. The least that was asked for is {levels[0]:.2g}." if len(levels) else "was never tried."
            )
        if name in ("delay", "lag"):
            return "is too small to show in this bag. Sudden starts and stops show it best."
        return "was never reached, or the lag hides it." if "acceleration" in name else ""


def fit_drive(log: DriveLog, kind: str, drive: PluginSpec, cmd_timeout: float | None, findings: Findings) -> None:
    windows, what = commanded_windows(log), "The drive's limits, delay and lag"
    if windows is None:
        findings.not_shown.append(f"{what} need {'odometry' if log.commands else 'commands'}, which the bag lacks.")
    elif (np.abs(windows.twists) > 3 * STILL).any(axis=1).sum() < MIN_MOVING_WINDOWS:
        findings.not_shown.append(f"{what} need a robot that moves on command for some seconds.")
    elif not DriveFit(log, windows, kind, drive, findings).run(cmd_timeout):
        findings.not_shown.append(
            f"{what} could not be fitted: {log.topics.commands} does not explain the motion. --cmd-vel chooses another."
        )
