"""Turns launch arguments into the commands to start. `ros2 launch` and `sim launch` both run this plan."""

from __future__ import annotations

import json
import logging
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from sim_node.core.errors import InputError, suggest
from sim_node.launching import ament, rviz
from sim_node.launching.arguments import LAUNCH_FILES
from sim_node.launching.processes import Process
from sim_node.maps.nav2 import write_nav2
from sim_node.messages.names import RobotNames, names_in
from sim_node.runtime.pacing import parse_speed
from sim_node.scenario.compile import Scenario, load_scenario
from sim_node.scenario.description import Description
from sim_node.sensors.lidar import Lidar

log = logging.getLogger("sim")

# rclpy's executor slows with every subscription, so a larger fleet gets several example processes.
ROBOTS_PER_EXAMPLE = 50
_SWITCH = {
    "true": True,
    "1": True,
    "yes": True,
    "on": True,
    "false": False,
    "0": False,
    "no": False,
    "off": False,
}


def read_arguments(words: Sequence[str]) -> tuple[str, dict[str, str]]:
    """An optional launch file's name, and name:=value pairs."""
    name, words = "swarm", list(words)
    if named := next((word for word in words if "=" not in word), None):
        name = named.removesuffix(".launch.py")
        words.remove(named)
    if name not in LAUNCH_FILES:
        raise InputError(f"there is no launch file '{name}'. {suggest(name, LAUNCH_FILES)}")
    values = {key: argument.default for key, argument in LAUNCH_FILES[name].items()}
    for word in words:
        key, separator, value = word.partition(":=")
        if not separator:
            raise InputError(f"launch arguments look like robots:=20, not '{word}'.")
        if key not in values:
            raise InputError(f"{name}.launch.py has no argument '{key}'. {suggest(key, values)}")
        values[key] = value
    return name, values


def _switch(values: Mapping[str, str], key: str) -> bool:
    if values[key].lower() not in _SWITCH:
        raise InputError(f"{key}:={values[key]}: should be true or false.")
    return _SWITCH[values[key].lower()]


def make_plan(name: str, values: Mapping[str, str], folder: Path) -> list[Process]:
    """Files that the processes need are written into `folder`."""
    if name in ("nav2", "slam"):
        ament.require("nav2_bringup" if name == "nav2" else "slam_toolbox", f"{name}.launch.py")
    groups = Description.of(values["scenario"]).data.get("groups")
    group = None if not isinstance(groups, dict) else "robot" if "robot" in groups else next(iter(groups), None)
    if values["controller"] == "auto":
        own = (
            groups[group].get("controller")
            if isinstance(groups, dict) and isinstance(groups.get(group), dict)
            else None
        )
        is_plain = own is None or (isinstance(own, dict) and own.get("type") == "avoid")
        values = {
            **values,
            "controller": "example" if is_plain and _suits_example(values["scenario"], group) else "scenario",
        }
    overrides = _overrides(name, values, group)
    scenario = load_scenario(values["scenario"], overrides)

    world = [sys.executable, "-m", "sim_node", "ros", values["scenario"]]
    for key, value in overrides.items():
        world += ["--set", f"{key}={json.dumps(value, ensure_ascii=False)}"]
    if values["speed"]:
        parse_speed(values["speed"])
        world += ["--speed", values["speed"]]
    if _switch(values, "lockstep"):
        world.append("--lockstep")
    if _switch(values, "view"):
        world.append("--view")
    if values["record"]:
        world += ["--record", values["record"]]
    return [
        Process("world", world, essential=True),
        *(_controllers(values["controller"], scenario, group) if group else []),
        *_stack(name, values, scenario, folder),
        *_rviz(values, scenario, folder, navigating=name == "nav2"),
    ]


def _suits_example(source: str, group: str | None) -> bool:
    resolved = Description.of(source).resolved()["groups"][group] if group else None
    if not isinstance(resolved, dict) or not isinstance(sensors := resolved.get("sensors"), dict):
        return False
    has_lidar = any(isinstance(sensor, dict) and sensor.get("type") == "lidar" for sensor in sensors.values())
    return has_lidar and "ackermann" not in str(resolved.get("drive")) and "stacked" not in str(resolved.get("ros"))


def _overrides(name: str, values: Mapping[str, str], group: str | None) -> dict[str, Any]:
    keys = {"map": "map", "resolution": "map.resolution", "seed": "seed", "robots": f"groups.{group}.count"}
    overrides: dict[str, Any] = {key: values[argument] for argument, key in keys.items() if values.get(argument)}
    if group and values.get("map"):
        # The scenario's places belong to its own map.
        overrides.update({f"groups.{group}.poses": [], f"groups.{group}.zone": None})
    if values.get("model"):
        overrides[f"groups.{group}.profile"] = f"turtlebot3_{values['model']}"
    if group and values["controller"] != "scenario":
        overrides[f"groups.{group}.controller"] = None
    if values.get("localization", "truth") not in ("truth", "amcl"):
        raise InputError(f"localization:={values['localization']}: should be truth or amcl.")
    if name == "slam" or values.get("localization") == "amcl":
        overrides.update({"ros.publish_map": False, "ros.publish_localization": False})
    return overrides


def _sim_time(scenario: Scenario, robot: RobotNames | None = None) -> list[str]:
    stamps = (robot.ros if robot else scenario.settings.ros).stamps
    return ["-p", f"use_sim_time:={'true' if stamps == 'sim' else 'false'}"]


def robot_arguments(scenario: Scenario, robot: RobotNames) -> list[str]:
    """The ROS arguments that bind a node to one robot."""
    arguments = ["--ros-args", "-r", f"__ns:=/{robot.namespace}", *_sim_time(scenario, robot)]
    return arguments + (["-r", "/tf:=tf", "-r", "/tf_static:=tf_static"] if robot.ros.tf == "per_robot" else [])


def _controllers(choice: str, scenario: Scenario, group: str) -> list[Process]:
    if choice in ("none", "scenario"):
        return []
    plan = scenario.plans[group]
    robots = names_in(scenario.model(scenario.first_rosters()).groups[group], plan)
    roam = [sys.executable, "-m", "sim_node.ros.examples.roam"]
    if choice != "example":
        if "/" not in choice:
            raise InputError(f"controller:={choice}: should be example, none, scenario or package/executable.")
        command = roam if choice == "sim/roam" else [str(ament.find_executable(choice))]
        return [Process(robot.name, [*command, *robot_arguments(scenario, robot)]) for robot in robots]

    lidar = next((name for name, sensor in plan.sensors.items() if issubclass(sensor.cls, Lidar)), None)
    if lidar is None or plan.drive is None or not plan.drive.cls.turns_on_spot:
        raise InputError(
            f"the example controller needs robots that have a lidar and turn on the spot, unlike group '{group}'. "
            "Use controller:=scenario, controller:=none or a node of your own."
        )
    mount, radius = plan.sensors[lidar].params.mount, plan.body.radius
    settings = {
        "speed": min(0.5, plan.drive.cls.limits(plan.drive.params)[0]),
        "clearance": 3 * radius - mount[0],
        "width": 3 * radius,
        "lidar_yaw": mount[2],
    }
    parameters = [part for key, value in settings.items() for part in ("-p", f"{key}:={value:.4f}")]
    topics = [f"/{robot.topic(lidar)}" for robot in robots]
    batches = [topics[start : start + ROBOTS_PER_EXAMPLE] for start in range(0, len(topics), ROBOTS_PER_EXAMPLE)]
    return [
        Process(f"roam_{index}", [*roam, *batch, "--ros-args", "-r", f"__node:=roam_{index}", *parameters])
        for index, batch in enumerate(batches)
    ]


def _stack(name: str, values: Mapping[str, str], scenario: Scenario, folder: Path) -> list[Process]:
    """Nav2 or slam_toolbox, by their own launch files."""
    if name == "slam":
        command, parameters = ["slam_toolbox", "online_async_launch.py"], "slam_params_file"
    elif name == "nav2" and values["localization"] == "amcl":
        write_nav2(scenario.map.occupancy, folder / "map.yaml")
        command, parameters = (
            ["nav2_bringup", "bringup_launch.py", f"map:={folder / 'map.yaml'}"],
            "params_file",
        )
        log.warning("AMCL waits for a first pose: give one with rviz's 2D Pose Estimate.")
    elif name == "nav2":
        command, parameters = ["nav2_bringup", "navigation_launch.py"], "params_file"
    else:
        return []
    if values["params_file"]:
        command.append(f"{parameters}:={os.path.abspath(values['params_file'])}")
    return [Process(name, ["ros2", "launch", *command, _sim_time(scenario)[1]], essential=True)]


def _rviz(values: Mapping[str, str], scenario: Scenario, folder: Path, navigating: bool) -> list[Process]:
    if values["rviz"] != "auto" and not _switch(values, "rviz"):
        return []
    program = shutil.which("rviz2")
    if not program or not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        log.warning("rviz2 is not opened: %s.", "there is no display" if program else "it is not installed")
        return []
    path = folder / "fleet.rviz"
    path.write_text(yaml.safe_dump(rviz.configuration(scenario, navigating)))
    return [
        Process(
            "rviz2",
            [program, "-d", str(path), "--ros-args", *_sim_time(scenario), *rviz.tf_remappings(scenario)],
        )
    ]
