"""The arguments of each launch file. Standard library only: `ros2 launch` may run on another Python."""

from __future__ import annotations

from typing import NamedTuple

# ROBOTIS' names, and our profile for each.
TURTLEBOT3_MODELS = {"burger": "turtlebot3_burger", "waffle": "turtlebot3_waffle", "waffle_pi": "turtlebot3_waffle"}


class Argument(NamedTuple):
    default: str
    description: str


def _common(scenario: str, controller: str) -> dict[str, Argument]:
    return {
        "scenario": Argument(scenario, "A built-in scenario's name, a scenario file or a map file."),
        "map": Argument("", "A built-in map's name or a map file, in place of the scenario's."),
        "resolution": Argument("", "Metres per pixel of an image map; 0.05 for a bare image."),
        "robots": Argument("", "How many robots, in place of the scenario's count."),
        "seed": Argument("", "The random seed, in place of the scenario's."),
        "speed": Argument("", "Times real time, or max. Real time unless in lockstep."),
        "lockstep": Argument("false", "true makes the world go on only when the nodes have finished."),
        "rviz": Argument("auto", "true, false, or auto: where rviz2 is installed and there is a display."),
        "view": Argument("false", "true shows the world in the browser, and prints the address."),
        "record": Argument("", "A new folder to record the run into."),
        "controller": Argument(
            controller,
            "example, none, scenario (the scenario's own, in process), package/executable to start that node for "
            "each robot, or auto: the example if the scenario's robots would run `avoid`, and otherwise scenario.",
        ),
    }


def _one_turtlebot() -> dict[str, Argument]:
    return {name: argument for name, argument in _common("turtlebot3", "none").items() if name != "robots"}


_OWN_ROBOT = {
    "robot": Argument("", "Your robot's URDF, xacro, SDF or profile, in place of the scenario's."),
    "xacro_args": Argument("", "Its xacro arguments, as in 'use_lidar:=true prefix:=a_'."),
    "pose": Argument("", "Where it starts, as x,y,yaw. Your own robot starts at random if this is absent."),
    "state_publisher": Argument("true", "false leaves its frames and description to your robot_state_publisher."),
}

LAUNCH_FILES: dict[str, dict[str, Argument]] = {
    "swarm": _common("swarm", "auto"),
    "crowd": _common("crowd", "scenario"),
    "warehouse_fleet": _common("warehouse_fleet", "scenario"),
    "fish": {
        name: each for name, each in _common("fish_dispersion", "scenario").items() if name not in ("map", "resolution")
    },
    "turtlebot3": {
        **_one_turtlebot(),
        "model": Argument("", "burger, waffle or waffle_pi, in place of the scenario's."),
    },
    "robot": {**_one_turtlebot(), **_OWN_ROBOT},
    "nav2": {
        **_common("turtlebot3", "none"),
        "robots": Argument("", "How many robots, each with a Nav2 of its own, in place of the scenario's count."),
        **_OWN_ROBOT,
        "localization": Argument("truth", "truth for the true pose and our /map, or amcl."),
        "params_file": Argument("", "Nav2's parameters, in place of the installed ones fitted to the robot."),
    },
    "slam": {
        **_one_turtlebot(),
        **_OWN_ROBOT,
        "params_file": Argument("", "slam_toolbox's parameters, in place of the installed ones fitted to the robot."),
    },
}
