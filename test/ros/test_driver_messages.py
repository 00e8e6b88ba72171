"""What the bridge makes of drivers' messages is what the controller would have read in the world."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import BatteryState, JointState, Range

from sim_node import InputError
from sim_node.plugins.info import sensor_frames
from sim_node.ros.bridge.driver_messages import RealRobot, inputs_of
from support.messages import decoded
from support.worlds import LIDAR, load

BALL = {"objects": {"ball": {"poses": [[2.5, 2.5, 0]], "body": {"radius": 0.3, "static": True}}}}


def bridged(simulation, name, real=None):
    """The reading for the sensor `name`, from the messages of the sensor `real`, which TF places."""
    fleet, topics, real = simulation.view.fleets["robot"], decoded(simulation), real or name
    mount = next(iter(sensor_frames(real, fleet.info.sensors[real]).values()), None)
    robot = RealRobot(fleet.group.body.radius, mount_of=lambda frame: mount)
    for source in inputs_of(name, fleet.info.sensors[name], robot):
        (message,) = topics[f"robot_0/{source.topic.replace(name, real)}"]
        reading = source.read(message)
    return reading


def test_every_sensor_with_a_standard_message_is_supplied():
    sensors = {
        "ring": {"type": "range", "count": 5, "range_min": 0.2, "range_max": 3, "miss": 9},
        "bumper": {"type": "bumper", "zones": 4},
        **{name: {"type": name} for name in ("encoders", "battery", "ground", "pose")},
    }
    simulation, robots = load(poses=[[7.7, 2, 0]], sensors=sensors)
    robots.command([0.5, 0.1])
    simulation.step(20)
    assert robots.read("bumper").any() and {9, -math.inf} < set(robots.read("ring")[0])
    for name in sensors:
        reading = bridged(simulation, name)
        assert reading.dtype == robots.read(name).dtype
        np.testing.assert_allclose(reading, robots.read(name)[0], rtol=1e-6)


@pytest.mark.parametrize("has_orientation", [True, False])
def test_an_imu_that_is_mounted_otherwise_reads_as_the_expected_one(has_orientation):
    sensors = {
        "imu": {"type": "imu", "mount": [0, 0, 0.5]},
        "real": {"type": "imu", "mount": [0, 0, 2], "upside_down": True},
    }
    simulation, robots = load(poses=[[2, 2, 1]], sensors=sensors, drive={"max_acceleration": 1})
    infos = simulation.view.fleets["robot"].info.sensors
    (source,) = inputs_of(
        "imu", infos["imu"], RealRobot(mount_of=lambda _: sensor_frames("real", infos["real"])["real_link"])
    )
    for _ in range(10):
        simulation.step()
        (message,) = decoded(simulation)["robot_0/real"]
        message.orientation_covariance[0] = 0 if has_orientation else -1
        assert source.read(message) == pytest.approx(robots.read("imu")[0], abs=1e-9)
        robots.command([1, 0.7])


@pytest.mark.parametrize("upside_down", [False, True])
def test_a_scan_from_another_place_on_the_robot_is_the_expected_lidars(upside_down):
    real = {**LIDAR, "beams": 200, "mount": [0.12, -0.05, 2.0], "upside_down": upside_down}
    simulation, robots = load(top=BALL, poses=[[7.5, 4.4, 0.4]], sensors={"scan": LIDAR, "real": real})
    simulation.step(5)
    error = np.abs(bridged(simulation, "scan", "real") / robots.read("scan")[0] - 1)
    assert np.quantile(error, 0.9) < 0.04 and np.median(error) < 0.01 and np.isfinite(error).all()


def test_a_cloud_from_another_place_on_the_robot_is_the_expected_lidars():
    lidar = {"type": "lidar3d", "beams": 90, "rings": 1, "lowest": 0, "highest": 0, "height": 0.3}
    real = {**lidar, "beams": 1440, "mount": [0.12, -0.05, 2.0]}
    simulation, robots = load(poses=[[7, 4, 0.4]], sensors={"cloud": lidar, "real": real})
    simulation.step()
    assert np.median(np.abs(bridged(simulation, "cloud", "real") / robots.read("cloud")[0] - 1)) < 0.03


def test_the_epuck_drivers_open_space_is_open_for_both_profiles():
    driver, robots = load(profile="epuck_driver", poses=[[3, -0.95, 0]])
    driver.step(4)
    (scan,) = decoded(driver)["robot_0/scan"]
    np.testing.assert_array_equal(bridged(driver, "scan"), robots.read("scan")[0])
    released = load(profile="epuck")[0].view.fleets["robot"].info.sensors["scan"]
    (source,) = inputs_of("scan", released, RealRobot(0.035))
    assert source.read(scan) == pytest.approx([math.inf] * 4 + [0.05] + [math.inf] * 16)


def only_input(sensor, **group):
    (source,) = inputs_of(
        "x", load(sensors={"x": sensor}, **group)[0].view.fleets["robot"].info.sensors["x"], RealRobot()
    )
    return source


def test_drivers_habits():
    ranges = only_input({"type": "range", "range_min": 0.1})
    readings = [ranges.read(Range(max_range=1.0, range=each))[0] for each in (1.0, math.nan, 0.05, 0.5)]
    assert readings == [math.inf, math.inf, -math.inf, 0.5]
    assert only_input({"type": "battery"}).read(BatteryState(percentage=85.0))[0] == pytest.approx(0.85)

    joints = only_input({"type": "encoders"})
    assert joints.read(JointState(name=["arm", "wheel_right_joint"], position=[9.0, 2.0])) is None
    with pytest.raises(InputError, match="no position for wheel_left_joint, only arm, wheel_right_joint"):
        joints.check()
    later = JointState(name=["tb/wheel_right_joint", "tb/wheel_left_joint"], position=[3.0, 1.0])
    later.header.stamp.sec = 2
    assert joints.read(later).tolist() == [[1, 3], [0, 0.5]]
