"""Long use of the world node: `python -m benchmarks.soak [fleet] [resets] [spawns]`. Exits with 1 if a part fails."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import random
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
import shapely
import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from benchmarks.fleet import ODOMETRY, stamp_of
from benchmarks.measuring import alone
from sim_node import Simulation
from sim_node.core import resources
from sim_node.ros.dds.domains import environment_with, private_domain
from sim_node.ros.dds.session import ros_context
from sim_node.ros.dds.subscriptions import FleetNode
from sim_node.ros.launch.processes import Process, Processes
from sim_node.ros.messages.cdr import CdrReader
from sim_node.ros.node import Options, world_node

SCENARIO, MAP, RADIUS, STEPS_PER_SCAN = "swarm", "office", 0.15, 5
CONTROLLERS = 4
# With these the example controller never brakes and hardly turns, so its robots ram the walls and each other.
RECKLESS = ["-p", "clearance:=0.001", "-p", "turn_rate:=0.2"]
SAMPLES = 10
# How deep a robot may be in a wall (m), and how much memory may grow after the first sample.
DEPTH_ALLOWED, GROWTH_ALLOWED = 1e-3, 0.05
# ROS keeps a little for every topic name that it has ever seen: this many MiB are allowed for each new robot's.
KEPT_PER_NAME = 2 / 1024
# Wall seconds of silence after which a process counts as hung.
PATIENCE = 120.0


class WallAudit:
    """Judges positions against the map's image with shapely, and shares no geometry with the simulator."""

    def __init__(self, map_file: Path, radius: float) -> None:
        settings = yaml.safe_load(map_file.read_text())
        image = cv2.imread(str(map_file.with_name(settings["image"])), cv2.IMREAD_GRAYSCALE)
        grey = np.flipud(np.asarray(image))
        rows, columns = np.nonzero(1 - grey / 255 >= settings["occupied_thresh"])
        cells = shapely.union_all(shapely.box(columns, rows, columns + 1, rows + 1)).simplify(0)
        free = shapely.box(0, 0, *grey.shape[::-1]).difference(cells)
        self._free = shapely.transform(free, lambda xy: xy * settings["resolution"] + settings["origin"][:2])
        shapely.prepare(self._free)
        self._edge, self._radius = self._free.boundary, radius
        shapely.prepare(self._edge)
        self.positions = self.touching = self.crossings = 0
        self.deepest = 0.0

    def check(self, positions: np.ndarray) -> None:
        """`positions` is (n, 2), in metres."""
        points = shapely.points(np.nan_to_num(positions, nan=1e9))  # nowhere is outside
        self.positions += len(points)
        inside = shapely.contains(self._free, points)
        doubtful = ~inside | shapely.dwithin(self._edge, points, self._radius + DEPTH_ALLOWED)
        clearance = shapely.distance(self._edge, points[doubtful]) * np.where(inside[doubtful], 1, -1)
        self.touching += len(clearance)
        self.deepest = float((self._radius - clearance).max(initial=self.deepest))

    def check_moves(self, moves: np.ndarray) -> None:
        """`moves` is (n, 2, 2): where a robot was, and where it was a moment later."""
        self.crossings += int(shapely.intersects(self._edge, shapely.linestrings(moves)).sum())


@dataclass
class Findings:
    """What one part saw of the process that held the world."""

    pid: int
    total: float
    growth_allowed: float = GROWTH_ALLOWED
    extra_growth: float = 0.0  # MiB
    walls: WallAudit = field(default_factory=lambda: WallAudit(resources.maps()[MAP], RADIUS))
    samples: list[dict[str, float]] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)

    def sample_if_due(self, done: float) -> None:
        if len(self.samples) == SAMPLES or done < self.total * (len(self.samples) + 1) / SAMPLES:
            return
        status = dict(line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines())
        self.samples.append(
            {
                "done": round(done),
                "RSS MiB": round(int(status["VmRSS"].split()[0]) / 1024, 1),
                "of it private": round(int(status["RssAnon"].split()[0]) / 1024, 1),
                "threads": int(status["Threads"]),
                "open files": len(os.listdir(f"/proc/{self.pid}/fd")),
            }
        )
        _show(self.samples[-1])

    def conclude(self) -> list[str]:
        """Print the figures, and return what went wrong."""
        walls, faults = self.walls, []
        first, peak = self.samples[0]["RSS MiB"], max(sample["RSS MiB"] for sample in self.samples)
        audit = {"positions checked": walls.positions, "at a wall": walls.touching, "crossings": walls.crossings}
        _show({**self.figures, **audit, "deepest mm": round(1000 * walls.deepest, 4)})
        if peak > first * (1 + self.growth_allowed) + self.extra_growth:
            faults.append(f"memory grew from {first} to {peak} MiB")
        if not walls.positions:
            faults.append("no position was checked")
        if walls.deepest > DEPTH_ALLOWED:
            faults.append(f"a robot was {walls.deepest:.4f} m into a wall")
        if walls.crossings:
            faults.append(f"robots went through walls {walls.crossings} times")
        return faults


def _show(figures: dict[str, Any]) -> None:
    print(" | ".join(f"{name}: {value}" for name, value in figures.items()), flush=True)


class Tracks:
    """Follows every robot's ground truth, as any node could."""

    def __init__(self, node: FleetNode, robots: int) -> None:
        qos = QoSProfile(depth=50)
        self._inboxes = [
            node.open_subscription(ODOMETRY, f"robot_{index}/ground_truth", qos) for index in range(robots)
        ]
        self.stamps = np.zeros(robots)
        self._poses: list[tuple[float, ...]] = [(math.nan,) * 7] * robots
        # The example controller always steers a little, so a robot that hears it turns, even in a jam.
        self.has_turned = np.zeros(robots, bool)

    def audit(self, walls: WallAudit, continuous: bool) -> None:
        seen, moves = [], []
        for robot, inbox in enumerate(self._inboxes):
            while message := inbox.take():
                stamp, pose, before = stamp_of(message), _pose_in(message), self._poses[robot]
                seen.append(pose[:2])
                # Over a longer gap a straight line might cut a corner that the robot went round.
                if continuous and self.stamps[robot] and stamp - self.stamps[robot] < 0.25:
                    moves.append((before[:2], pose[:2]))
                    self.has_turned[robot] |= before[3:] != pose[3:]
                self.stamps[robot], self._poses[robot] = stamp, pose
        walls.check(np.reshape(seen, (-1, 2)))
        walls.check_moves(np.reshape(moves, (-1, 2, 2)))


def _pose_in(odometry: bytes) -> tuple[float, ...]:
    """x, y, z and the quaternion."""
    reader = CdrReader(odometry)
    reader.read("i", 2)
    reader.skip_text()
    reader.skip_text()
    return tuple(reader.read("d", 7))


@contextlib.contextmanager
def _world_process(robots: int, *arguments: str) -> Iterator[tuple[FleetNode, Processes, int]]:
    """`sim ros` in a process and a domain of its own. Yields a node to talk to it, and its process id."""
    command = [sys.executable, "-m", "sim_node", "ros", SCENARIO, "--set", f"groups.robot.count={robots}", *arguments]
    with private_domain() as domain, environment_with(domain), ros_context() as context, Processes() as processes:
        processes.start(Process("world", command, essential=True))
        yield FleetNode("soak", context=context), processes, processes.running[0][1].pid


class Controller:
    """A process of the example controller for some of the robots."""

    def __init__(self, name: str, robots: np.ndarray, processes: Processes, output: IO) -> None:
        self.name, self.robots, self._processes, self._output = name, robots, processes, output
        self.starts, self.pid, self.restart_at = 0, 0, 0.0
        # From a start until all its robots obey: the simulated and the wall time of that start.
        self.unheard_since: tuple[float, float] | None = None

    @property
    def is_obeyed(self) -> bool:
        return self.restart_at == math.inf and self.unheard_since is None

    def start(self, now: float) -> None:
        topics = [f"/robot_{robot}/scan" for robot in self.robots]
        manner = RECKLESS if self.starts % 3 == 1 else []
        command = [sys.executable, "-m", "sim_node.ros.examples.roam", *topics, "--ros-args", *manner]
        self._processes.start(Process(self.name, [*command, "-r", f"__node:={self.name}"]), self._output)
        self.starts, self.pid, self.restart_at = self.starts + 1, self._processes.running[-1][1].pid, math.inf
        self.unheard_since = now, time.monotonic()

    def kill(self, number: int, restart_at: float) -> None:
        os.kill(self.pid, number)
        self.restart_at = restart_at


def fleet(robots: int, seconds: float, kill_every: float, speed: str, growth: float) -> list[str]:
    """Robots driven by controller processes, of which one is ended and started again every so often."""
    with (
        _world_process(robots, "--set", "groups.robot.controller=null", "--speed", speed) as (node, processes, pid),
        tempfile.TemporaryFile() as output,
    ):
        findings, tracks = Findings(pid, seconds, growth), Tracks(node, robots)
        shares = np.array_split(np.arange(robots), min(CONTROLLERS, robots))
        controllers = [Controller(f"roam_{index}", share, processes, output) for index, share in enumerate(shares)]
        now, kills, started = 0.0, 0, time.monotonic()
        heard, recoveries = started, []
        while now < seconds or not all(controller.is_obeyed for controller in controllers):
            time.sleep(0.1)
            tracks.audit(findings.walls, continuous=True)
            if tracks.stamps.min() > now:
                now, heard = float(tracks.stamps.min()), time.monotonic()
            if any(process.essential for process, _ in processes.ended()) or time.monotonic() > heard + PATIENCE:
                return [f"the world ended or fell silent at {now:.1f} s"]
            findings.sample_if_due(now)
            for controller in controllers:
                if now >= controller.restart_at:
                    controller.start(now)
                    tracks.has_turned[controller.robots] = False
                if controller.unheard_since and tracks.has_turned[controller.robots].all():
                    # At the first start the world is not yet up, so only restarts are timed.
                    if controller.starts > 1:
                        recoveries.append(now - controller.unheard_since[0])
                    controller.unheard_since = None
                elif controller.unheard_since and time.monotonic() > controller.unheard_since[1] + PATIENCE:
                    return [f"some robots never obeyed {controller.name} by {now:.0f} s"]
            victim = controllers[kills % len(controllers)]
            if (kills + 1) * kill_every <= now < seconds and victim.is_obeyed:
                # Mostly without the chance to take leave of DDS.
                victim.kill(signal.SIGTERM if kills % 5 == 4 else signal.SIGKILL, now + kill_every / 5)
                kills += 1
        findings.figures = {
            "wall s": round(time.monotonic() - started),
            "controllers ended": kills,
            "restart to obeyed s, median": round(float(np.median(recoveries or [math.nan])), 1),
            "longest": round(max(recoveries, default=math.nan), 1),
        }
        return findings.conclude()


def resets(robots: int, count: int, growth: float) -> list[str]:
    """Each round sets a new seed, resets and steps to the first scan, all through the node's services."""
    with _world_process(robots, "--paused") as (node, _, pid):
        findings, tracks = Findings(pid, count, growth), Tracks(node, robots)
        executor = SingleThreadedExecutor(context=node.context)
        executor.add_node(node)
        services = {"set_parameters": SetParameters, "reset": Trigger, "step": Trigger}
        clients = {name: node.create_client(service, f"/sim/{name}") for name, service in services.items()}

        def call(name: str, **fields: Any) -> Any:
            answer, asked = clients[name].call_async(services[name].Request(**fields)), time.monotonic()
            # Not spin_until_future_complete, which keeps a core busy while it waits.
            while not answer.done():
                if time.monotonic() > asked + PATIENCE:
                    raise TimeoutError(f"/sim/{name} did not answer")
                executor.spin_once(timeout_sec=1.0)
            return answer.result()

        def step_until_all_are_heard() -> None:
            before = tracks.stamps.copy()
            while not (tracks.stamps > before).all():
                if time.monotonic() > deadline:
                    raise TimeoutError("some robots' ground truth did not come")
                for _ in range(STEPS_PER_SCAN):
                    call("step")
                tracks.audit(findings.walls, continuous=False)

        if not all(client.wait_for_service(PATIENCE) for client in clients.values()):
            return ["the world's services did not appear"]
        started = time.monotonic()
        for seed in range(1, count + 1):
            call("set_parameters", parameters=[Parameter("seed", value=seed).to_parameter_msg()])
            if not (answer := call("reset")).success:
                return [f"reset {seed} was refused: {answer.message}"]
            deadline = time.monotonic() + PATIENCE
            step_until_all_are_heard()
            findings.sample_if_due(seed)
        findings.figures = {"wall s": round(time.monotonic() - started)}
        return findings.conclude()


def spawns(robots: int, count: int, growth: float) -> list[str]:
    """Each round deletes a random robot, adds one with a new name, and steps to the next scan after each.

    The node is in this process, since the services for this need simulation_interfaces.
    """
    simulation = Simulation.load(SCENARIO, overrides={"groups.robot.count": robots})
    findings = Findings(os.getpid(), count, growth, extra_growth=count * KEPT_PER_NAME)
    chance, started = random.Random(0), time.monotonic()
    with private_domain() as domain, environment_with(domain), world_node(lambda *_: simulation, Options()) as made:
        runner, world = made

        def step_and_audit() -> None:
            world.poll()
            runner.step(STEPS_PER_SCAN)
            findings.walls.check(simulation.groups["robot"].pose2d[:, :2])

        for done in range(1, count + 1):
            simulation.delete(chance.choice(simulation.groups["robot"].names))
            step_and_audit()
            simulation.spawn("robot")
            step_and_audit()
            findings.sample_if_due(done)
    findings.figures = {"wall s": round(time.monotonic() - started)}
    return findings.conclude()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="fleet, resets or spawns; all if absent")
    parser.add_argument("--robots", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=3600.0, help="simulated, of the fleet")
    parser.add_argument("--kill-every", type=float, default=30.0, metavar="S", help="simulated seconds")
    parser.add_argument("--speed", default="1", metavar="X", help="of the fleet, times real time")
    parser.add_argument("--rounds", type=int, default=10_000, help="of resets, and of spawns and deletes")
    parser.add_argument("--growth", type=float, default=GROWTH_ALLOWED, metavar="SHARE", help="of memory, at most")
    options = parser.parse_args()
    parts: dict[str, tuple[Any, ...]] = {
        "fleet": (fleet, options.robots, options.seconds, options.kill_every, options.speed),
        "resets": (resets, options.robots, options.rounds),
        "spawns": (spawns, options.robots, options.rounds),
    }
    if unknown := [name for name in options.parts if name not in parts]:
        parser.error(f"there is no part '{unknown[0]}'. Choose from {', '.join(parts)}.")
    if not all(number > 0 for number in (options.robots, options.seconds, options.kill_every, options.rounds)):
        parser.error("--robots, --seconds, --kill-every and --rounds are above 0.")
    failed = False
    for name in options.parts or parts:
        print(name, flush=True)
        faults = alone(*parts[name], options.growth)
        print(f"{name}: {'FAILED: ' + '; '.join(faults) if faults else 'passed'}", flush=True)
        failed |= bool(faults)
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
