"""A fast, repeatable multi-robot simulator. The names exported here are the public Python API."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sim_node.actuators.base import Actuator
    from sim_node.controllers.base import Controller, RobotController
    from sim_node.controllers.leds import parse_leds
    from sim_node.core.errors import InputError, PluginError, SimError
    from sim_node.core.files import read_bytes
    from sim_node.core.params import Params
    from sim_node.core.state import Array
    from sim_node.drives.base import Drive
    from sim_node.field.axes import from_first
    from sim_node.field.builder import Field
    from sim_node.logs.bluesim import read_bluesim
    from sim_node.observers.base import Observer, RobotObserver
    from sim_node.recording.loader import Recording
    from sim_node.recording.recorder import Recorder
    from sim_node.runtime.runner import Runner
    from sim_node.sensors.base import Sensor
    from sim_node.simulation.api import Simulation

__version__ = "0.1.0"
__all__ = [
    "Actuator",
    "Array",
    "Controller",
    "Drive",
    "Field",
    "InputError",
    "Observer",
    "Params",
    "PluginError",
    "Recorder",
    "Recording",
    "RobotController",
    "RobotObserver",
    "Runner",
    "Sensor",
    "SimError",
    "Simulation",
    "from_first",
    "parse_leds",
    "read_bluesim",
    "read_bytes",
]

# Imported on first use: launch files and `sim --help` must not wait for numba, or need it.
_HOMES = {
    "Actuator": "actuators.base",
    "Field": "field.builder",
    "from_first": "field.axes",
    "parse_leds": "controllers.leds",
    "read_bytes": "core.files",
    "read_bluesim": "logs.bluesim",
    "RobotController": "controllers.base",
    "RobotObserver": "observers.base",
    "Array": "core.state",
    "Controller": "controllers.base",
    "Drive": "drives.base",
    "InputError": "core.errors",
    "Observer": "observers.base",
    "Params": "core.params",
    "PluginError": "core.errors",
    "Recorder": "recording.recorder",
    "Recording": "recording.loader",
    "Runner": "runtime.runner",
    "Sensor": "sensors.base",
    "SimError": "core.errors",
    "Simulation": "simulation.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sim_node' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sim_node.{_HOMES[name]}"), name)
