"""The bodies of the launch files. It needs `launch_ros` and the standard library, and none of sim's dependencies.

`ros2 launch` runs on the system's Python, so the plan is made by sim's own executable, which has them.
"""

from __future__ import annotations

import atexit
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    GroupAction,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.logging import get_logger
from launch_ros.actions import Node

from sim_node.ros.launch.actions import NodeAction, joined
from sim_node.ros.launch.ament import executables
from sim_node.ros.launch.arguments import LAUNCH_FILES, TURTLEBOT3_MODELS
from sim_node.ros.launch.includes import add_remappings, include

# The name under which a launch remembers the namespaces of the worlds that it has started.
_WORLDS = "sim_world_namespaces"


def describe(name: str) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(key, default_value=argument.default, description=argument.description)
        for key, argument in LAUNCH_FILES[name].items()
    ]
    # In a scope, so that our defaults do not become those of whatever a parent includes next.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=_actions, args=[name])])])


def _actions(context: Any, name: str) -> list[Any]:
    namespace = joined(context.launch_configurations.get("ros_namespace") or "")
    _share_clock(context, namespace)
    plan = _plan(name, _arguments(context, name), namespace)
    return [
        *(SetEnvironmentVariable(variable, value) for variable, value in plan["environment"].items()),
        *(_node(NodeAction(**each)) for each in plan["nodes"]),
        *map(include, plan["includes"]),
    ]


def _share_clock(context: Any, namespace: str) -> None:
    """The first world has /clock, where every node looks for it. Later ones, and their nodes, get their own."""
    earlier = context.get_locals_as_dict().get(_WORLDS, ())
    context.extend_globals({_WORLDS: (*earlier, namespace)})
    if namespace in earlier:
        raise RuntimeError(f"sim: two worlds would run in {namespace}. Put each in a group with a PushRosNamespace.")
    if earlier:
        clock = joined(namespace, "clock") if namespace != "/" else "/sim/clock"
        add_remappings(context, [("/clock", clock)])
        get_logger("sim").warning(
            f"the world in {earlier[0]} has /clock. For nodes in {namespace}, remap it to {clock}."
        )


def _arguments(context: Any, name: str) -> dict[str, str]:
    values = {key: context.launch_configurations[key] for key in LAUNCH_FILES[name]}
    # An included file inherits its parent's arguments, and `model` usually names the parent's URDF.
    is_included = f"{name}.launch.py" not in (Path(word).name for word in sys.argv)
    if is_included and values.get("model", "") not in ("", *TURTLEBOT3_MODELS):
        models = ", ".join(TURTLEBOT3_MODELS)
        get_logger("sim").warning(f"model:={values.pop('model')} is none of {models}, so it is left to the parent.")
    return values


def _plan(name: str, values: dict[str, str], namespace: str) -> dict[str, Any]:
    folder = tempfile.mkdtemp(prefix="sim-launch-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    installed = executables("sim").get("sim")
    sim = [str(installed)] if installed else [sys.executable, "-m", "sim_node"]
    arguments = [f"{key}:={value}" for key, value in values.items()]
    planner = subprocess.run(
        [*sim, "launch", name, *arguments, "--plan-into", folder, "--namespace", namespace],
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    if planner.returncode:
        raise RuntimeError(planner.stderr.strip())
    sys.stderr.write(planner.stderr)
    return json.loads(Path(folder, "plan.json").read_text())


def _node(action: NodeAction) -> ExecuteProcess:
    def end_launch(_: Any, context: Any) -> Shutdown | None:
        return None if context.is_shutdown else Shutdown(reason=f"{action.name} ended")

    on_exit = end_launch if action.essential else None
    if not action.is_node:
        return ExecuteProcess(cmd=action.command, name=action.name, output="screen", on_exit=on_exit)
    return Node(
        executable=action.command[0],
        arguments=action.command[1:],
        exec_name=action.name,
        namespace=action.namespace or None,
        parameters=[action.parameters] if action.parameters else None,
        remappings=[tuple(rule) for rule in action.remappings],
        output="screen",
        on_exit=on_exit,
    )
