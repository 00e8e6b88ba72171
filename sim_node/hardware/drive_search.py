"""Finds the drive's settings that explain a bag's motion, and keeps only those that the bag gives evidence of."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np
from scipy.optimize import least_squares

from sim_node.hardware.drive_model import DriveModel, Response
from sim_node.hardware.motion import STILL, Windows

Settings = dict[str, float]

# Twice the log of the likelihood ratio that a setting must bring. Chance gives about 1, but neighbouring errors agree.
EVIDENCE = 20.0
# As shares of a robot's usual speed: errors above the first count only linearly, and the second is as good as none.
OUTLIER, NEGLIGIBLE = 0.1, 0.003
# Settings that change the error in jumps, which least squares cannot follow.
STEPWISE = ("dead_band", "turn_dead_band", "shared_limit")
BOUNDS = {"delay": (0, 3), "lag": (0, 5), "gain": (0.05, 5), "turn_gain": (0.05, 5), "cmd_timeout": (0.02, 60)}
USUAL_BOUNDS = (1e-3, 1e3)
# If two settings explain the same thing, the earlier is dropped.
DOUBTED_FIRST = (
    *("gain", "turn_gain", "shared_limit", "cmd_timeout", "dead_band", "turn_dead_band"),
    *("max_turn_acceleration", "max_acceleration", "max_turn_rate", "max_speed", "lag", "delay"),
)
MAX_LEVELS = 40


class DriveSearch:
    def __init__(self, model: DriveModel, windows: Windows, fixed: Mapping[str, float]) -> None:
        self.model, self.windows, self.fixed = model, windows, dict(fixed)
        # Sideways speed counts only for a robot that is told to go sideways.
        self._axes = [0, 1, 2] if model.commands[:, 1].any() else [0, 2]
        self._real = windows.twists[:, self._axes]
        self._scale = np.maximum(np.sqrt(np.mean(self._real**2, axis=0)), 10 * STILL[self._axes])

    def _errors(self, settings: Settings) -> np.ndarray:
        """(windows, axes), scaled so that their squares add up to a soft L1 loss."""
        twists = self.model.twists({**self.fixed, **settings}, self.windows)
        errors = (twists[:, self._axes] - self._real) / self._scale
        return errors * np.sqrt(2 / (1 + np.sqrt(1 + (errors / OUTLIER) ** 2)))

    def _spreads(self, settings: Settings) -> np.ndarray:
        return np.sqrt(np.mean(self._errors(settings) ** 2, axis=0) + NEGLIGIBLE**2)

    def misfit(self, settings: Settings) -> float:
        """Twice the negative log likelihood, with each axis's noise unknown."""
        return float(2 * len(self._real) * np.log(self._spreads(settings)).sum())

    def is_worse(self, settings: Settings, than: Settings) -> bool:
        return self.misfit(settings) > self.misfit(than) + EVIDENCE

    def refined(self, settings: Settings) -> Settings:
        if not (names := [name for name in settings if name not in STEPWISE]):
            return settings
        low, high = np.array([BOUNDS.get(name, USUAL_BOUNDS) for name in names], np.float64).T
        first, spreads = np.clip([settings[name] for name in names], low + 1e-3, high), self._spreads(settings)
        best = least_squares(
            lambda values: (self._errors({**settings, **dict(zip(names, values))}) / spreads).ravel(),
            first,
            bounds=(low, high),
            x_scale=np.maximum(first, 0.1),
            diff_step=1e-4,
            ftol=1e-3,
            max_nfev=30,
        )
        return min({**settings, **dict(zip(names, best.x.tolist()))}, settings, key=self.misfit)

    def levels(self, name: str) -> np.ndarray:
        """The sizes of the commands that a dead band acts on, rising and without 0."""
        sizes = np.abs(self.model.commands[:, 2] if name.startswith("turn") else self.model.commands[:, :2])
        return np.unique(sizes[sizes > 0])

    def _candidates(self, name: str, settings: Settings) -> np.ndarray:
        if name.endswith("dead_band"):
            levels = self.levels(name)
            between = ((levels[1:] + levels[:-1]) / 2)[levels[:-1] < levels.max(initial=0) / 2]
            stride, near = len(between) // MAX_LEVELS + 1, np.searchsorted(between, settings.get(name, 0))
            return np.r_[between[::stride], between[max(near - stride, 0) : near + stride][:: stride // MAX_LEVELS + 1]]
        if name == "cmd_timeout":
            longest = self.longest_silence()
            return np.geomspace(0.1, min(longest, 60), 16) if longest > 0.2 else np.empty(0)
        if name.startswith("max_"):
            top = np.abs(self.model.commands[:, 2] if "turn" in name else self.model.commands[:, :2]).max()
            seen = np.abs(self.windows.twists[:, 2 if "turn" in name else 0]).max()
            top = top if self._is_car(settings) and "turn" in name else min(top, 1.5 * seen)
            shares = np.geomspace(0.3, 12, 9) if "acceleration" in name else np.linspace(0.3, 0.98, 9)
            return top * shares if top > USUAL_BOUNDS[0] else np.empty(0)
        if name == "wheelbase":
            return np.geomspace(0.05, 5, 15)
        return (
            np.linspace(0.5, 1.3, 9)
            if name.endswith("gain")
            else np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.7, 1])
        )

    def _is_car(self, settings: Settings) -> bool:
        return "wheelbase" in settings or "wheelbase" in self.fixed

    def longest_silence(self) -> float:
        """Seconds for which a command to move was left standing."""
        return float(self.model.ages[self.model.commands.any(axis=1)].max(initial=0))

    def _scanned(self, settings: Settings, names: Collection[str]) -> Settings:
        """Each in turn gets the best of its candidates. One that is absent joins even if it does not help yet."""
        for name in names:
            tried = [{**settings, name: value} for value in self._candidates(name, settings).tolist()]
            is_optional = name in settings or name in STEPWISE or name == "cmd_timeout"
            settings = min([settings] * (is_optional or not tried) + tried, key=self.misfit)
        return settings

    def _grown(self, first: Settings, names: Collection[str]) -> Settings:
        order = [
            name for name in ("wheelbase", "max_speed", "max_turn_rate", "cmd_timeout", "delay", "lag") if name in names
        ]
        rest = [name for name in names if name not in order and name != "shared_limit"]
        settings = self.refined(self._scanned(self._scanned(first, order), order))
        settings = self.refined(self._scanned(settings, rest))
        for _ in range(2):
            settings = self.refined(self._scanned(settings, [*order, *rest]))
        return settings

    def without(self, settings: Settings, name: str) -> Settings:
        return self.refined({key: value for key, value in settings.items() if key != name})

    def search(self, names: Collection[str]) -> Settings:
        """Those of `names` that are needed."""
        firsts: list[Settings] = [{}, {"shared_limit": 1.0}] if "shared_limit" in names else [{}]
        settings = min((self._grown(first, names) for first in firsts), key=self.misfit)
        for name in DOUBTED_FIRST:
            # Under a shared limit, each top speed takes part in every command.
            is_tied = name in ("max_speed", "max_turn_rate") and "shared_limit" in settings
            if (
                name in settings
                and not is_tied
                and not self.is_worse(simpler := self.without(settings, name), settings)
            ):
                settings = simpler
        return self.refined(self._scanned(settings, [name for name in settings if name.endswith("dead_band")]))


def neutral(name: str) -> float:
    return Response._field_defaults[name]
