"""How large readings can get, worked out from a robot's drive and sensors."""

from __future__ import annotations

import itertools
import math

import numpy as np

from sim_node.controllers.base import Robots
from sim_node.core import limits
from sim_node.drives.base import ForceDrive
from sim_node.drives.thrusters import Thrusters
from sim_node.rl.agents import Agents
from sim_node.sensors.battery import Battery
from sim_node.sensors.encoders import Encoders
from sim_node.sensors.imu import Imu
from sim_node.sensors.ranging import RangingParams

# Standard deviations of noise that a bound leaves room for.
SIGMAS = 5
# A robot that cannot move along some axis can still be pushed along it, and a Box needs some width.
SLOWEST = 0.01


def largest_twist(robots: Robots) -> tuple[float, float]:
    """The speed (m/s) and turn rate (rad/s) that commands can ask for; force and torque for a drive that pushes."""
    limit = robots.drive.limits(robots.drive_params)
    # Many thrusters have too many corners to try, but their effects add up.
    pushes = issubclass(robots.drive, ForceDrive)
    commands = np.diag(limit) if pushes else np.array(list(itertools.product(*((-each, each) for each in limit))))
    twist = np.zeros((len(commands), 3))
    robots.drive.to_twist(robots.drive_params, commands.astype(np.float64), twist)
    largest = np.abs(twist).sum(axis=0) if pushes else np.abs(twist).max(axis=0)
    return max(*largest[:2].tolist(), SLOWEST), max(float(largest[2]), SLOWEST)


def _top_speeds(agents: Agents) -> tuple[float, float]:
    speed, turn_rate = largest_twist(agents.robots)
    if issubclass(agents.robots.drive, Thrusters):
        body = agents.crew.group.body
        seconds = min(agents.time_limit, 1 / body.damping if body.damping else math.inf)
        return min(speed / body.mass * seconds, limits.SPEED), min(turn_rate / body.moment * seconds, limits.SPEED)
    return speed, turn_rate


def reading_bounds(agents: Agents, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest of one robot's reading of a sensor, or of `odom`."""
    (speed, turn_rate), seconds = _top_speeds(agents), agents.time_limit + agents.period
    if name == "odom":
        high = np.array([speed * seconds, speed * seconds, math.pi, speed, speed, turn_rate])
        return -high, high
    sensor = agents.crew.sensors[name]
    params, ones = sensor.params, np.ones(sensor.reading().shape)
    if isinstance(params, RangingParams):
        return params.range_min * ones, params.range_max * ones
    if np.dtype(sensor.reading().dtype) == np.bool_:
        return 0 * ones, ones
    if hasattr(sensor, "reading_range"):
        return np.multiply(sensor.reading_range[0], ones), np.multiply(sensor.reading_range[1], ones)
    rim_speed = math.sqrt(2) * speed + turn_rate * agents.robots.radius
    if isinstance(sensor, Battery):
        drain = params.idle_current + params.drive_current * rim_speed
        return np.array([0, 0.9 * params.voltage, -drain]), np.array([1, 1.1 * params.voltage, params.charge_current])
    if isinstance(sensor, Imu):
        jolt = rim_speed * (2 / sensor.dt + turn_rate) + SIGMAS * params.acceleration_noise
        high = np.array([math.pi, turn_rate + abs(params.gyro_bias) + SIGMAS * params.gyro_noise, jolt, jolt])
    elif isinstance(sensor, Encoders):
        lever = np.hypot(*sensor.wheels.wheel_mounts()[:, :2].T).max()
        high = (math.sqrt(2) * speed + turn_rate * lever) / sensor.wheels.wheel_radii().min() * ones * [[seconds], [1]]
    else:
        high = limits.METRES * ones
    return -high, high
