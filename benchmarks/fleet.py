"""The world node under load: `python -m benchmarks.fleet [ROBOTS]...`. This process is the other side."""

from __future__ import annotations

import argparse
import contextlib
import functools
import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy

from benchmarks.workloads import lidar
from sim_node.ros.dds.domains import environment_with, private_domain
from sim_node.ros.dds.session import ros_context
from sim_node.ros.dds.subscriptions import FleetNode
from sim_node.ros.launch.processes import Process, Processes
from sim_node.ros.messages.cdr import CdrReader, CdrWriter
from sim_node.ros.messages.incoming import FLOAT_ARRAY, TWIST

SENSOR_DATA = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
SCAN, ODOMETRY = "sensor_msgs/msg/LaserScan", "nav_msgs/msg/Odometry"
SCANS_PER_SECOND = 10
DISCOVERY_LIMIT = 120.0


def stamp_of(message: bytes) -> float:
    seconds, nanoseconds = struct.unpack_from("<ii", message, 4)
    return seconds + nanoseconds * 1e-9


def turn_rate_of(odometry: bytes) -> float:
    reader = CdrReader(odometry)
    reader.read("i", 2)
    reader.skip_text()
    reader.skip_text()
    return reader.read("d", 7 + 36 + 6)[-1]


def twist(speed: float, turn_rate: float) -> bytes:
    return CdrWriter().put("d", speed, 0, 0, 0, 0, turn_rate).finished()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def world(robots: int, *arguments: str) -> Iterator[tuple[FleetNode, int]]:
    """The LIDAR workload at the default step, without a controller, in a process of its own."""
    scenario = {**lidar(robots, "dynamic"), "step": 0.02}
    del scenario["groups"]["robot"]["controller"]
    with tempfile.TemporaryDirectory() as folder, private_domain() as domain, environment_with(domain):
        path = Path(folder, "fleet.json")
        path.write_text(json.dumps(scenario))
        with ros_context() as context, Processes() as processes:
            node = FleetNode("benchmark", context=context)
            command = [sys.executable, "-m", "sim_node", "ros", str(path), *arguments]
            processes.start(Process("world", command), subprocess.DEVNULL)  # type: ignore[arg-type]
            yield node, processes.running[0][1].pid


class Fleet:
    """Reads every scan, odometry and TF message, and answers every scan with a command."""

    def __init__(self, node: FleetNode, robots: int, qos: QoSProfile) -> None:
        names = [f"robot_{index}" for index in range(robots)]
        self.scans = [node.open_subscription(SCAN, f"{name}/scan", qos) for name in names]
        self.odometry = [node.open_subscription(ODOMETRY, f"{name}/odom", qos) for name in names]
        self.commands = [node.open_publisher(TWIST, f"{name}/cmd_vel", QoSProfile(depth=1)) for name in names]
        self.tf = node.open_subscription("tf2_msgs/msg/TFMessage", "/tf", QoSProfile(depth=100))
        self.stamps: list[float] = []
        self.moving: set[int] = set()
        self.delays: list[float] = []
        self.transforms = 0
        # The last robot's turn rate changes with each command, so that its odometry shows which one acted.
        self._probes: dict[float, float] = {}
        self._command = twist(0.2, 0.5)

    def poll(self, discovering: bool) -> None:
        time.sleep(0.02 if len(self.scans) > 100 else 0.002)
        for scans, odometry, commands in zip(self.scans, self.odometry, self.commands):
            while scan := scans.take():
                self.stamps.append(stamp_of(scan))
                commands.publish(self._probe() if scans is self.scans[-1] else self._command)
            while message := odometry.take():
                if discovering and turn_rate_of(message):
                    self.moving.add(id(odometry))
                if scans is self.scans[-1] and (sent := self._probes.pop(round(turn_rate_of(message), 4), None)):
                    self.delays.append(time.monotonic() - sent)
        while message := self.tf.take():
            self.transforms += struct.unpack_from("<I", message, 4)[0]

    def _probe(self) -> bytes:
        turn_rate = round(0.1 + len(self.stamps) % 9973 * 1e-4, 4)
        self._probes[turn_rate] = time.monotonic()
        return twist(0.0, turn_rate)


def full_fleet(robots: int, seconds: float, qos: QoSProfile) -> dict[str, Any]:
    started = time.monotonic()
    with world(robots) as (node, pid):
        fleet = Fleet(node, robots, qos)
        while len(fleet.moving) < robots:
            fleet.poll(discovering=True)
            if time.monotonic() - started > DISCOVERY_LIMIT:
                return {"robots": robots, "failed": f"only {len(fleet.moving)} connected"}
        discovery, settled = time.monotonic() - started, time.monotonic() + 3
        while time.monotonic() < settled:
            fleet.poll(discovering=False)
        first = max(fleet.stamps)
        fleet.stamps, fleet.delays, fleet.transforms = [first], [], 0
        began, cpu, own_cpu = time.monotonic(), cpu_seconds(pid), time.process_time()
        while time.monotonic() - began < seconds:
            fleet.poll(discovering=False)
        elapsed, cpu, own_cpu = time.monotonic() - began, cpu_seconds(pid) - cpu, time.process_time() - own_cpu
    stamps = np.array(fleet.stamps)
    # The first and last rounds may have been cut in two.
    counted = np.sum((stamps > first + 0.05) & (stamps < stamps.max() - 0.05))
    rounds = round((stamps.max() - first) * SCANS_PER_SECOND) - 1
    return {
        "robots": robots,
        "speed": round((stamps.max() - first) / elapsed, 3),
        "scans delivered %": round(100 * counted / (robots * rounds), 2),
        "transforms/s": round(fleet.transforms / elapsed),
        "start to all moving s": round(discovery, 1),
        "cmd_vel to odom ms": round(1000 * statistics.median(fleet.delays)) if fleet.delays else None,
        "node CPU %": round(100 * cpu / elapsed, 1),
        "peer CPU %": round(100 * own_cpu / elapsed, 1),
    }


def unread(robots: int, seconds: float) -> dict[str, Any]:
    with world(robots) as (node, pid):
        clock = node.open_subscription("rosgraph_msgs/msg/Clock", "/clock", SENSOR_DATA)
        while not ((message := clock.take()) and stamp_of(message) > 5):
            clock.wait(0.1)
        cpu = cpu_seconds(pid)
        time.sleep(seconds)
        return {"robots, nobody reading": robots, "node CPU %": round(100 * (cpu_seconds(pid) - cpu) / seconds, 1)}


def answer_scans(node: FleetNode, seconds: float, topics: tuple[str, str], types: tuple[str, str], reply: bytes) -> Any:
    """Returns the time of the first scan, and the speed and share of scans delivered after it."""
    scans = node.open_subscription(types[0], topics[0], QoSProfile(depth=2))
    commands = node.open_publisher(types[1], topics[1], QoSProfile(depth=1))
    arrivals: list[tuple[float, float]] = []
    while not arrivals or arrivals[-1][0] - arrivals[0][0] < seconds:
        scans.wait(0.1)
        if scan := scans.take():
            commands.publish(reply)
            arrivals.append((time.monotonic(), stamp_of(scan)))
    (wall_0, sim_0), (wall_1, sim_1) = arrivals[0], arrivals[-1]
    delivered = (len(arrivals) - 1) / round((sim_1 - sim_0) * SCANS_PER_SECOND)
    return wall_0, round((sim_1 - sim_0) / (wall_1 - wall_0), 2), round(100 * delivered, 2)


def one_robot(seconds: float, *arguments: str) -> dict[str, Any]:
    started = time.monotonic()
    with world(1, *arguments) as (node, _):
        first, speed, _ = answer_scans(node, seconds, ("robot_0/scan", "robot_0/cmd_vel"), (SCAN, TWIST), twist(0.3, 1))
    return {"one robot": " ".join(arguments) or "real time", "first scan s": round(first - started, 2), "speed": speed}


def camera(seconds: float, qos: QoSProfile) -> dict[str, Any]:
    sensor = json.dumps({"type": "camera", "resolution": [640, 480], "rate": 30, "height": 0.25})
    with world(1, "--set", f"groups.robot.sensors.camera={sensor}") as (node, pid):
        images = node.open_subscription("sensor_msgs/msg/Image", "robot_0/camera/image_raw", qos)
        stamps: list[float] = []
        while not images.take():
            images.wait(0.1)
        began, cpu = time.monotonic(), cpu_seconds(pid)
        while (elapsed := time.monotonic() - began) < seconds:
            images.wait(0.1)
            stamps += map(stamp_of, iter(images.take, None))
        return {
            "camera": "640 x 480 at 30 Hz",
            "speed": round((stamps[-1] - stamps[0]) / elapsed, 2),
            "images/s": round(len(stamps) / elapsed, 1),
            "node CPU %": round(100 * (cpu_seconds(pid) - cpu) / elapsed, 1),
        }


def stacked(robots: int, seconds: float) -> dict[str, Any]:
    reply = CdrWriter().put("I", 0, 0).sequence("d", np.tile([0.05, 0.5], robots)).finished()
    side = json.dumps([0, 50 * (robots / 1000) ** 0.5])
    settings = ["ros.topics=stacked", "physics=kinematic", "step=0.1", f"map.x_margin={side}", f"map.y_margin={side}"]
    with world(robots, *(word for setting in settings for word in ("--set", setting))) as (node, _):
        topics = ("robot/stacked/scan", "robot/stacked/commands")
        _, speed, delivered = answer_scans(node, seconds, topics, ("sensor_msgs/msg/Image", FLOAT_ARRAY), reply)
    return {"robots, stacked": robots, "speed": speed, "scans delivered %": delivered}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", type=int, nargs="*", help="fleet sizes to try, in place of the whole set")
    parser.add_argument("--seconds", type=float, default=15.0, help="of each measurement")
    parser.add_argument("--reliable", action="store_true", help="subscribe reliably, and not as sensor data")
    options = parser.parse_args()
    qos = QoSProfile(depth=5) if options.reliable else SENSOR_DATA
    runs: list[Any] = [
        functools.partial(full_fleet, robots, options.seconds, qos) for robots in options.robots or (20, 1000)
    ]
    if not options.robots:
        runs += [
            lambda: unread(1000, 5),
            lambda: one_robot(1),
            lambda: one_robot(5, "--lockstep"),
            lambda: camera(5, qos),
            lambda: stacked(5000, options.seconds),
        ]
    for run in runs:
        print(" | ".join(f"{name}: {value}" for name, value in run().items()), flush=True)


if __name__ == "__main__":
    main()
