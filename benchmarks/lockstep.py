"""How fast `sim test` runs ROS nodes: `python -m benchmarks.lockstep [NAME]...`. Nav2's rows need that installed."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from sim_node.io.packages import installed
from sim_node.maps.nav2 import export_nav2
from sim_node.scenario.compile import load_scenario

TESTS, NODES = Path(__file__).resolve().parents[1] / "examples" / "tests", Path(__file__).resolve().with_name("nodes")
MOVES = [{"type": "metric", "name": "distance", "min": 0.1}]
PURE_PURSUIT = {"plugin": "nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController"}


def wall_seconds(test: dict[str, Any], **changes: object) -> float:
    """Of the whole command, from its start to its end. Every seed must pass."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "t.yaml").write_text(yaml.safe_dump({**test, "expect": MOVES, "seeds": [0], **changes}))
        started = time.monotonic()
        command = [sys.executable, "-m", "sim_node", "test", "t.yaml"]
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - started


def example(name: str) -> dict[str, Any]:
    test = yaml.safe_load((TESTS / f"{name}.yaml").read_text())
    nodes = [each.replace("../", f"{TESTS.parent}/") if isinstance(each, str) else each for each in test["nodes"]]
    return {**test, "nodes": nodes, "faults": []}


def dispatched(robots: int) -> dict[str, Any]:
    settings = {"groups.robot.count": robots, "groups.robot.goals": []}
    nodes = [f"python {NODES / 'dispatcher.py'} {robots}"]
    return {
        "scenario": "warehouse_fleet",
        "set": {**settings, "groups.robot.controller": {"type": "navigate"}},
        "nodes": nodes,
    }


def composed_nav2(folder: Path, controller: dict[str, str] | None) -> dict[str, Any]:
    """Stock, with AMCL. A new goal comes before the robot gets to the last, so that it never rests."""
    export_nav2(load_scenario("turtlebot3").map, folder / "map.yaml")
    parameters = yaml.safe_load(
        (installed()["nav2_bringup"] / "share/nav2_bringup/params/nav2_params.yaml").read_text()
    )
    if controller:
        parameters["controller_server"]["ros__parameters"]["FollowPath"] = controller
    (file := folder / f"{bool(controller)}.yaml").write_text(yaml.safe_dump(parameters))
    goals = [
        {"pose": {"header": {"frame_id": "map"}, "pose": {"position": {"x": x, "y": -1}}}} for x in (5.5, -1.5) * 2
    ]
    return {
        "scenario": "turtlebot3",
        "set": {"ros.publish_map": False, "ros.publish_localization": False, "ros.publish_initial_pose": True},
        "nodes": [
            f"ros2 launch nav2_bringup bringup_launch.py use_sim_time:=true map:={folder}/map.yaml params_file:={file}"
        ],
        "timeline": [
            {
                "at": 1 + 15 * index,
                "action": {"name": "navigate_to_pose", "type": "nav2_msgs/NavigateToPose", "goal": goal},
            }
            for index, goal in enumerate(goals)
        ],
    }


def workloads(folder: Path) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Each with the simulated seconds over which it is timed."""
    yield from ((name, example(name), 200) for name in ("drive_on_a_timer", "stop_at_wall", "roam"))
    racers = [f"python {NODES / 'racing.py'} {role}" for role in ("voter a", "voter b", "driver")]
    yield "racing", {"scenario": "turtlebot3", "nodes": racers}, 200
    if "nav2_msgs" in installed():
        yield "dispatcher", dispatched(50), 60
    if "nav2_bringup" in installed():
        yield "pure_pursuit", composed_nav2(folder, PURE_PURSUIT), 50
        yield "mppi", composed_nav2(folder, None), 50


def main() -> None:
    # The first run may compile.
    wall_seconds(timer := example("drive_on_a_timer"))
    with tempfile.TemporaryDirectory() as folder:
        for name, test, seconds in workloads(Path(folder)):
            if name in sys.argv[1:] or not sys.argv[1:]:
                short, long = (wall_seconds(test, duration=each) for each in (5, 5 + seconds))
                print(f"{name}: {seconds / (long - short):.1f} times real time, and {short:.1f} s for 5 s", flush=True)
    if not sys.argv[1:]:
        print(f"drive_on_a_timer, 1 s: {wall_seconds(timer, duration=1, expect=['no_collision']):.1f} s")
        print(f"drive_on_a_timer, 20 seeds of 6 s: {wall_seconds(timer, seeds='0..19'):.1f} s")


if __name__ == "__main__":
    main()
