"""The bodies of the launch files. It needs `launch` and the standard library, and none of sim's dependencies.

`ros2 launch` runs on the system's Python, so the plan is made by sim's own executable, which has them.
"""

from __future__ import annotations

import atexit
import json
import shutil
import subprocess
import sys
import tempfile
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction, Shutdown

from sim_node.launching.ament import executables
from sim_node.launching.arguments import LAUNCH_FILES


def describe(name: str) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(key, default_value=argument.default, description=argument.description)
        for key, argument in LAUNCH_FILES[name].items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_processes, args=[name])])


def _processes(context: Any, name: str) -> list[ExecuteProcess]:
    folder = tempfile.mkdtemp(prefix="sim-launch-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    installed = executables("sim").get("sim")
    sim = [str(installed)] if installed else [sys.executable, "-m", "sim_node"]
    arguments = [f"{key}:={context.launch_configurations[key]}" for key in LAUNCH_FILES[name]]
    planner = subprocess.run(
        [*sim, "launch", name, *arguments, "--plan-into", folder],
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    if planner.returncode:
        raise RuntimeError(planner.stderr.strip())
    sys.stderr.write(planner.stderr)
    with open(f"{folder}/plan.json") as file:
        plan = json.load(file)
    return [
        ExecuteProcess(
            cmd=process["command"],
            name=process["name"],
            output="screen",
            on_exit=Shutdown(reason=f"{process['name']} ended") if process["essential"] else None,
        )
        for process in plan
    ]
