import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import TransformStamped, Twist, TwistStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, LaserScan

from sim_node import Simulation
from sim_node.ros.poses import planar
from support.peer import LATCHED, seconds
from support.worlds import LIDAR, SIM, scenario, write_yaml

FRAGILE = """
from sim_node import Controller

class Fragile(Controller):
    def act(self, readings):
        return self.robots.commands_for(9 / int(readings["scan"][0, 0]), 0)
"""


def test_a_controller_drives_alike_in_process_and_through_the_bridge_from_another_lidar(ros):
    robot = {"poses": [[6, 2, 0.3]], "sensors": {"scan": {**LIDAR, "range_max": 8}}}
    simulation = Simulation.load(scenario(**robot, controller={"type": "avoid"}))
    # Over ROS the first scan comes one period in.
    simulation.groups["robot"].command([0, 0], timeout=0.1)

    # The real lidar faces backward and starts half a turn round, and reads 0 for a miss.
    other = {**robot["sensors"]["scan"], "mount": [0, 0, np.pi], "start_angle": -np.pi / 2, "miss": 0}
    ros.world(scenario(**{**robot, "sensors": {"scan": other}}), "--lockstep", "--lockstep-timeout", 60)
    truth = ros.listen(Odometry, "/robot_0/ground_truth")
    ros.start(*SIM, "bridge", "avoid", "--lidar-yaw", np.pi, "--stale", 60, "--ros-args", "-r", "__ns:=/robot_0")
    ros.until(lambda: truth and seconds(truth[-1].header.stamp) >= 12)
    # Lockstep does not wait for a mere listener, which may therefore miss any one message.
    at_the_end = next(each for each in truth if seconds(each.header.stamp) >= 12)
    simulation.step(round(seconds(at_the_end.header.stamp) / simulation.dt))
    assert simulation.groups["robot"].pose2d[0, 2] != pytest.approx(0.3, abs=0.01)
    assert planar(at_the_end.pose.pose) == pytest.approx(simulation.groups["robot"].pose2d[0], abs=1e-6)


def scan_of(distance):
    return LaserScan(angle_increment=np.pi / 2, range_max=8.0, ranges=[distance] * 4)


@pytest.mark.parametrize("ending", ["stale", "exception", "exit"])
def test_the_robot_is_stopped(ros, ending, tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    stale = 0.3 if ending == "stale" else 60
    bridge = ros.start(
        *SIM, "bridge", "fragile:Fragile", "--profile", "turtlebot3_burger", "--stale", stale, cwd=tmp_path
    )
    commands, scans = ros.listen(Twist, "/cmd_vel"), ros.publisher(LaserScan, "/scan")
    ros.until(lambda: commands and commands[-1].linear.x == 0.22, lambda: scans.publish(scan_of(3.0)))
    if ending == "exit":
        assert bridge.stop() == 0
    elif ending == "exception":
        ros.until(lambda: bridge.process.poll() == 1, lambda: scans.publish(scan_of(0.5)))
        assert "ZeroDivisionError" in bridge.output
        assert "fragile.py:6" in bridge.output
    else:
        ros.until(lambda: "nothing on /scan" in bridge.output)
    ros.until(lambda: commands[-1] == Twist())


ECHO = """
from sim_node import Controller

class Echo(Controller):
    def act(self, readings):
        return self.robots.commands_for(readings["scan"][0, 0], readings["imu.yaw_rate"])
"""


def test_it_takes_the_profiles_names_the_mount_in_tf_and_the_type_that_the_base_listens_to(ros, tmp_path):
    tf = pytest.importorskip("tf2_msgs.msg")
    (tmp_path / "echo.py").write_text(ECHO)
    names = {"namespace": "tb", "remap": {"cmd_vel": "base/twist", "scan": "/front", "imu": "imu/data"}}
    profile = write_yaml(tmp_path / "real.yaml", {"sensors": {"scan": LIDAR, "imu": {"type": "imu"}}, "ros": names})
    bridge = ros.start(*SIM, "bridge", "echo:Echo", "--profile", profile, "--stale", 60, cwd=tmp_path)

    # The lidar is 0.25 m ahead and faces backward, in a round room of 1 m.
    mount, scan, imu = TransformStamped(child_frame_id="tb/laser"), scan_of(1.0), Imu()
    mount.header.frame_id, scan.header.frame_id, imu.angular_velocity.z = "tb/base_link", "tb/laser", 0.3
    mount.transform.translation.x, mount.transform.rotation.z, mount.transform.rotation.w = 0.25, 1.0, 0.0
    scan.ranges[0] = 7.0
    ros.publisher(tf.TFMessage, "/tf_static", LATCHED).publish(tf.TFMessage(transforms=[mount]))
    scans, imus = ros.publisher(LaserScan, "/front"), ros.publisher(Imu, "/tb/imu/data")

    def publish():
        imus.publish(imu)
        scans.publish(scan)

    ros.until(lambda: "nobody listens to /tb/base/twist" in bridge.output, publish)
    commands = ros.listen(TwistStamped, "/tb/base/twist")
    ros.until(lambda: commands and commands[-1].twist.angular.z == 0.3, publish)
    assert commands[-1].twist.linear.x == pytest.approx(1.25, abs=0.01)
    assert bridge.stop() == 0
    ros.until(lambda: commands[-1].twist == Twist())
