"""A launch file that includes those of a plan, such as Nav2's for each robot. It imports nothing of sim's.

It is handed to `ros2 launch` by its path, with `includes:=FILE` and the namespace `base:=NAME`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import PushRosNamespace, SetParameter


def add_remappings(context: Any, rules: Iterable[Sequence[str]]) -> None:
    """SetRemap and SetParameter append to lists that they share with the enclosing scope, so these are copied."""
    context.launch_configurations["global_params"] = list(context.launch_configurations.get("global_params", []))
    context.launch_configurations["ros_remaps"] = [*context.launch_configurations.get("ros_remaps", []), *rules]


def include(action: dict[str, Any]) -> GroupAction:
    source = PythonLaunchDescriptionSource(action["path"])
    return GroupAction(
        [
            *([PushRosNamespace(action["namespace"])] if action["namespace"] else []),
            OpaqueFunction(function=add_remappings, args=[action["remappings"]]),
            *(SetParameter(name, value) for name, value in action["parameters"].items()),
            IncludeLaunchDescription(source, launch_arguments=list(action["arguments"].items())),
        ]
    )


def _includes(context: Any) -> list[Any]:
    base, actions = context.launch_configurations["base"], Path(context.launch_configurations["includes"]).read_text()
    return [*([PushRosNamespace(base)] if base != "/" else []), *map(include, json.loads(actions))]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([OpaqueFunction(function=_includes)])
