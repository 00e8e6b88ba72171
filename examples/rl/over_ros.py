"""Try the policy over ROS: `sim ros` plays a TurtleBot3, and `sim bridge` drives it from scan and odom alone."""

from __future__ import annotations

import argparse
import cmath
import collections
import contextlib
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from network import Network
from policy import WEIGHTS

from sim_node import SimError
from sim_node.core.optional import require_ros
from sim_node.rl import SimEnv
from sim_node.ros.dds.domains import environment_with, private_domain

PROFILE = "turtlebot3_burger"
# As in sim/Navigate-v0: metres from the goal, and simulated seconds.
RADIUS, TIME_LIMIT = 0.2, 60.0
# Wall seconds without news after which something is broken.
PATIENCE = 90.0


def scenario(world: str, **robot: Any) -> dict[str, Any]:
    """Unlike in training, there are 360 beams, lost returns, drifting odometry and dynamic physics."""
    sensors = {"scan": {"noise": 0.01, "dropout": 0.01}, "bumper": {"type": "bumper", "rate": 10}}
    group = {"profile": PROFILE, "drive": {"drift": {"linear": 0.01, "angular": 0.005}}, "sensors": sensors, **robot}
    return {"version": 1, "map": world, "ros": {"namespace": ""}, "groups": {"robot": group}}


@contextlib.contextmanager
def running(log: Path, *arguments: str) -> Iterator[subprocess.Popen]:
    with log.open("ab") as output:
        command = [sys.executable, "-m", "sim_node", *arguments]
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=Path(__file__).parent)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()


class Referee:
    """Judges by the true pose and the bumper, which the policy does not get."""

    def __init__(self, node: Any, goal: complex) -> None:
        from nav_msgs.msg import Odometry
        from std_msgs.msg import Bool

        self._goal, self._heard_at = goal, time.monotonic()
        self.verdict: str | None = None
        self._subscriptions = [
            node.create_subscription(Odometry, "ground_truth", self._on_pose, 10_000),
            node.create_subscription(Bool, "bumper", self._on_bumper, 10_000),
        ]
        self._node = node

    def connected(self) -> bool:
        return all(self._node.count_publishers(each.topic_name) for each in self._subscriptions)

    def waited_in_vain(self) -> bool:
        return time.monotonic() - self._heard_at > PATIENCE

    def _on_pose(self, truth: Any) -> None:
        self._heard_at, place = time.monotonic(), truth.pose.pose.position
        if abs(complex(place.x, place.y) - self._goal) <= RADIUS:
            self.verdict = self.verdict or "arrived"
        elif truth.header.stamp.sec >= TIME_LIMIT:
            self.verdict = self.verdict or "ran out of time"

    def _on_bumper(self, pressed: Any) -> None:
        if pressed.data:
            self.verdict = self.verdict or "collided"


def episode(world: str, start: list[float], goal: complex, weights: Path, folder: Path) -> str:
    """One drive from x, y, yaw to x + iy, both in the map frame. Returns the referee's verdict."""
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.node import Node

    from sim_node.ros.dds.session import ros_context

    file, log = folder / "world.yaml", folder / "ros.log"
    file.write_text(yaml.safe_dump(scenario(world, poses=[start])))
    log.write_text("")
    # Odometry starts at zero wherever the robot stands.
    ahead = (goal - complex(*start[:2])) * cmath.exp(-1j * start[2])
    settings = ["--set", f"goal=[{ahead.real:.6f}, {ahead.imag:.6f}]", "--set", f"weights={weights.resolve()}"]
    with contextlib.ExitStack() as stack:
        stack.enter_context(environment_with(stack.enter_context(private_domain())))
        context = stack.enter_context(ros_context())
        node, executor = Node("referee", context=context), SingleThreadedExecutor(context=context)
        stack.callback(node.destroy_node)
        stack.callback(executor.shutdown)
        executor.add_node(node)
        referee = Referee(node, goal)
        processes = [stack.enter_context(running(log, "ros", str(file), "--lockstep", "--speed", "10"))]
        while not referee.verdict:
            # In lockstep the world waits for the bridge, so the referee misses nothing.
            if len(processes) == 1 and referee.connected():
                bridge = running(
                    log,
                    "exec",
                    "--",
                    sys.executable,
                    "-m",
                    "sim_node",
                    "bridge",
                    "policy:GoTo",
                    "--profile",
                    PROFILE,
                    *settings,
                )
                processes.append(stack.enter_context(bridge))
            if referee.waited_in_vain() or any(process.poll() is not None for process in processes):
                raise SimError(f"the world or the bridge has stopped. They said:\n{log.read_text()}")
            executor.spin_once(timeout_sec=0.05)
        return referee.verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--map", default="flat", help="a built-in map or a map file")
    parser.add_argument("--episodes", type=int, default=30)
    parser.add_argument("--weights", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    if options.episodes < 1:
        parser.error("--episodes counts from 1")

    verdicts: collections.Counter[str] = collections.Counter()
    world = str(Path(options.map).resolve()) if Path(options.map).is_file() else options.map
    try:
        require_ros("over_ros.py")
        Network.load(options.weights)
        starts_and_goals = SimEnv(scenario(world), goal="point")
        with tempfile.TemporaryDirectory() as folder:
            for seed in range(options.episodes):
                _, info = starts_and_goals.reset(seed=seed)
                verdict = episode(world, info["pose"].tolist(), complex(*info["goal"]), options.weights, Path(folder))
                verdicts[verdict] += 1
                print(f"episode {seed}: {verdict}", flush=True)
    except SimError as error:
        parser.exit(2, f"{error}\n")
    print(f"Of {options.episodes}: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.most_common())}")


if __name__ == "__main__":
    main()
