"""Our ready-made bytes, decoded by rclpy's own deserializer."""

import math
from xml.etree import ElementTree

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from sim_node import Array, Sensor, Simulation
from sim_node.core import resources
from sim_node.ros.messages.catalogue import streams_of
from sim_node.ros.messages.cdr import LayoutCache
from sim_node.ros.messages.incoming import TWIST, TWIST_STAMPED, read_float_array, read_twist
from sim_node.ros.messages.readings import LaserScans
from sim_node.ros.poses import planar
from support.messages import decoded
from support.reference import placed
from support.worlds import LIDAR, load

PROFILES = pytest.mark.parametrize(
    "profile", [name for name in resources.profiles() if not name.startswith(("pedestrian", "bluebot"))]
)


def fleet(profile, **ros):
    groups = {"robot": {"profile": profile, "count": 11}}
    simulation = Simulation.load({"map": "arena", "ros": ros, "groups": groups})
    robots = simulation.groups["robot"]
    robots.command(np.full(len(robots.command_fields), 0.1))
    simulation.step(50)
    return simulation


@PROFILES
def test_every_profile_passes_slam_toolboxs_beam_count_rule(profile):
    for scan in decoded(fleet(profile))["robot_10/scan"]:
        span = scan.angle_max - scan.angle_min
        steps = round(span / scan.angle_increment)
        full_turn = abs(span - math.tau) < scan.angle_increment
        full_turn &= not (span > math.radians(350) and len(scan.ranges) == steps + 1)
        assert len(scan.ranges) == (steps if full_turn else steps + 1)
        assert scan.time_increment == 0


@PROFILES
@pytest.mark.parametrize("tf", ["shared", "per_robot"])
def test_every_frame_resolves_in_its_robots_tree(profile, tf):
    topics = decoded(fleet(profile, tf=tf))
    for robot in ("robot_0", "robot_10"):
        place, prefix = ("", f"{robot}/") if tf == "shared" else (robot, "")
        links = [
            each for name in ("tf", "tf_static") for message in topics[f"{place}/{name}"] for each in message.transforms
        ]
        parents = {link.child_frame_id: link.header.frame_id for link in links}
        assert len(parents) == len(links)
        own = [message for topic, messages in topics.items() if topic.startswith(f"{robot}/") for message in messages]
        frames = {message.header.frame_id for message in own if hasattr(message, "header")}
        frames |= {message.child_frame_id for message in own if hasattr(message, "child_frame_id")}
        urdf = ElementTree.fromstring(topics[f"{robot}/robot_description"][0].data)
        frames |= {prefix + link.get("name") for link in urdf.iter("link")}
        assert len(frames) >= 4
        for frame in frames:
            while frame != "map":
                assert frame.startswith(prefix)
                frame = parents[frame]  # noqa: PLW2901


def test_scan_points_land_on_the_walls_when_carried_through_tf():
    lidar = {**LIDAR, "mount": [0.1, -0.05, 1.0], "fov": 4.0, "beams": 77}
    simulation, robots = load(poses=[[3, 2, 0.7]], sensors={"scan": lidar}, drive={"drift": {"angular": 0.5}})
    robots.command([0.5, 0.4])
    simulation.step(50)
    topics = decoded(simulation)
    (scan,) = topics["robot_0/scan"]
    links = {link.child_frame_id: link for name in ("/tf", "/tf_static") for link in topics[name][0].transforms}
    angles = scan.angle_min + scan.angle_increment * np.arange(77)
    points, frame = (
        np.array(scan.ranges)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]),
        scan.header.frame_id,
    )
    while frame != "map":
        shift, turn = links[frame].transform.translation, links[frame].transform.rotation
        points, frame = placed(points, [shift.x, shift.y, 2 * math.atan2(turn.z, turn.w)]), links[frame].header.frame_id
    assert np.abs(np.hstack([points - [-2, -1], points - [8, 5]])).min(axis=1).max() < 1e-5
    assert links["robot_0/odom"].header.stamp == scan.header.stamp
    assert (scan.header.stamp.sec, scan.scan_time) == (1, pytest.approx(0.1))


def test_odometry_and_ground_truth():
    simulation, robots = load(poses=[[3, 2, math.pi / 2]])
    robots.command([0.5, 0])
    simulation.step(60)
    (odom,), (truth,) = (decoded(simulation)[f"robot_0/{name}"] for name in ("odom", "ground_truth"))
    assert (odom.header.frame_id, odom.child_frame_id) == ("robot_0/odom", "robot_0/base_footprint")
    assert (truth.header.frame_id, truth.header.stamp.sec, truth.header.stamp.nanosec) == ("map", 1, 200_000_000)
    assert planar(odom.pose.pose) == pytest.approx((0.6, 0, 0))
    assert planar(truth.pose.pose) == pytest.approx((3, 2.6, math.pi / 2))
    assert (truth.twist.twist.linear.x, truth.twist.twist.linear.y) == pytest.approx((0.5, 0))
    assert odom.pose.covariance[[0, 7, 35]].tolist() == [0.001, 0.001, 0.01]


class Matrix(Sensor):
    def reading(self):
        return Array((2, 3))

    def sense(self, out):
        out[:] = np.arange(6).reshape(2, 3)


def test_the_other_sensors():
    sensors = {
        "ps": {"type": "range", "count": 2, "fov": 0.2, "radiation": "ultrasound", "range_max": 3},
        **{kind: {"type": kind} for kind in ("imu", "bumper", "encoders", "battery")},
        "mine": {"type": Matrix},
    }
    simulation, robots = load(poses=[[7.8, 2, 0], [0, 2, 0]], sensors=sensors, drive={"wheel_radius": 0.05})
    robots.command([[1, 0], [0, 0.5]])
    simulation.step(10)
    topics = {topic: messages[0] for topic, messages in decoded(simulation).items()}
    assert (topics["robot_1/ps0"].range, topics["robot_1/ps1"].range) == pytest.approx((math.inf, 2.0))
    assert (topics["robot_1/ps1"].radiation_type, topics["robot_1/ps1"].header.frame_id) == (0, "robot_1/ps1_link")
    imu = topics["robot_1/imu"]
    assert (imu.orientation.z, imu.angular_velocity.z, imu.linear_acceleration.z) == pytest.approx(
        (math.sin(0.05), 0.5, 9.80665)
    )
    assert (topics["robot_0/bumper"].data, topics["robot_1/bumper"].data) == (True, False)
    assert topics["robot_1/encoders"].name == ["wheel_left_joint", "wheel_right_joint"]
    assert list(topics["robot_1/encoders"].velocity) == pytest.approx([-1.2, 1.2])
    battery = topics["robot_0/battery"]
    assert (battery.current, battery.capacity, battery.present) == (-2.5, 2.0, True)
    assert battery.power_supply_status == battery.POWER_SUPPLY_STATUS_DISCHARGING
    assert list(topics["robot_1/mine"].data) == list(range(6))
    assert [(axis.size, axis.stride) for axis in topics["robot_1/mine"].layout.dim] == [(2, 6), (3, 3)]


def test_the_map_and_the_markers():
    simulation = Simulation.load("pushing")
    topics = decoded(simulation)
    (grid,), (markers,) = topics["map"], topics["markers"]
    cells = simulation.engine.world.map.occupancy.cells
    np.testing.assert_array_equal(np.reshape(grid.data, (grid.info.height, grid.info.width)), cells)
    assert grid.header.stamp.nanosec > 0
    for name, bodies in {**simulation.groups, **simulation.objects}.items():
        shown = [planar(marker.pose) for marker in markers.markers if marker.ns == name]
        np.testing.assert_allclose(shown, bodies.pose2d, atol=1e-9)
    assert len({(marker.ns, marker.id) for marker in markers.markers}) == len(markers.markers)


def test_a_large_fleet_is_stacked_and_its_tf_is_split():
    simulation, robots = load(top={"map": "warehouse", "ros": {"topics": "both"}}, count=400, sensors={"scan": LIDAR})
    topics = decoded(simulation)
    (image,) = topics["robot/stacked/scan"]
    assert (image.encoding, image.height, image.width, image.step) == ("32FC1", 400, 360, 1440)
    np.testing.assert_array_equal(np.frombuffer(image.data, np.float32).reshape(400, 360), robots.read("scan"))
    np.testing.assert_array_equal(
        np.frombuffer(topics["robot/stacked/ground_truth"][0].data).reshape(400, 6)[:, :3], robots.pose2d
    )
    assert [len(message.transforms) for message in topics["/tf"]] == [500, 300]
    assert len(next(marker for marker in topics["markers"][0].markers if marker.ns == "robot").points) == 400


@pytest.mark.parametrize("frame", ["", "a", "base_link", "twelve_chars"])
def test_commands_written_by_rclpy_are_read(frame):
    stamped = TwistStamped(twist=Twist())
    stamped.header.frame_id, stamped.twist.linear.x, stamped.twist.angular.z = frame, 0.25, -1.5
    assert read_twist(serialize_message(stamped), TWIST_STAMPED) == (0.25, 0, 0, 0, 0, -1.5)
    assert read_twist(serialize_message(stamped.twist), TWIST) == (0.25, 0, 0, 0, 0, -1.5)
    array = Float64MultiArray(data=[1.0, 2.0])
    array.layout.dim = [MultiArrayDimension(label=frame)]
    assert read_float_array(serialize_message(array)).tolist() == [1, 2]


def test_a_spawn_lays_out_only_the_newcomers_messages(monkeypatch):
    simulation, layouts, laid_out = fleet("turtlebot3_burger"), LayoutCache(), []
    lay_out = LaserScans.lay_out
    monkeypatch.setattr(LaserScans, "lay_out", lambda self, frame: laid_out.append(frame) or lay_out(self, frame))
    streams_of(simulation.view, layouts)
    assert len(laid_out) == 11
    simulation.spawn("robot", name="late")
    streams_of(simulation.view, layouts)
    assert laid_out[11:] == ["late/base_scan"]


def test_stacked_scans_hold_nothing_stale_during_a_dropout():
    faults = [
        {"type": "sensor_dropout", "robot": "robot_0", "start": 0.15},
        {"type": "sensor_dropout", "robot": "robot_1", "start": 0.35},
    ]
    simulation, _ = load(count=2, sensors={"scan": LIDAR}, top={"ros": {"topics": "stacked"}, "faults": faults})
    simulation.step(15)
    (image,) = decoded(simulation)["robot/stacked/scan"]
    rows = np.frombuffer(image.data, np.float32).reshape(2, -1)
    assert np.isnan(rows[0]).all() and not np.isnan(rows[1]).any()
    assert image.header.stamp.nanosec == 300_000_000
    simulation.step(5)
    assert "robot/stacked/scan" not in decoded(simulation)
