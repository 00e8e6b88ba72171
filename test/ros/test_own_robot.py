"""A user's robot in a user's world, over DDS."""

import math

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image, LaserScan

from support.descriptions import write_cart
from support.worlds import SIM, scenario, write_yaml


def test_the_launch_file_runs_a_xacro_in_a_gazebo_world_on_its_own_topics(ros, tmp_path):
    wall = "<collision name='c'><pose>0 3 0 0 0 0</pose><geometry><box><size>9 2 1</size></box></geometry></collision>"
    (tmp_path / "w.sdf").write_text(
        f"<sdf><world name='w'><model name='m'><link name='l'>{wall}</link></model></world></sdf>"
    )
    arguments = [f"robot:={write_cart(tmp_path)}", f"map:={tmp_path / 'w.sdf'}", "xacro_args:=simulator:=control"]
    ros.start(*SIM, "launch", "robot", *arguments, "pose:=0,1,0", "rviz:=false")
    scans, odometry = ros.listen(LaserScan, "/front/scan"), ros.listen(Odometry, "/diff_cont/odom")
    commands, command = ros.publisher(Twist, "/diff_cont/cmd_vel_unstamped"), Twist()
    command.linear.x = 5.0
    ros.until(lambda: scans and odometry and odometry[-1].pose.pose.position.x > 0.1, lambda: commands.publish(command))
    assert max(each.twist.twist.linear.x for each in odometry) == pytest.approx(0.6)
    assert (scans[0].header.frame_id, min(scans[0].ranges)) == ("laser", pytest.approx(0.95, abs=1e-3))


def test_a_car_takes_ackermann_drive_messages(ros, tmp_path):
    messages = pytest.importorskip("ackermann_msgs.msg", reason="needs the ROS package ackermann_msgs")
    ros.world(write_yaml(tmp_path / "car.yaml", scenario(profile="racer", poses=[[3, 1, 0]], ros={"namespace": ""})))
    odometry, command = ros.listen(Odometry, "/odom"), messages.AckermannDriveStamped()
    command.header.frame_id, command.drive.speed, command.drive.steering_angle = "base_link", 0.5, 0.25
    commands, wanted = ros.publisher(messages.AckermannDriveStamped, "/drive"), 0.5 * math.tan(0.25) / 0.33
    ros.until(
        lambda: odometry and odometry[-1].twist.twist.angular.z == pytest.approx(wanted),
        lambda: commands.publish(command),
    )
    assert odometry[-1].twist.twist.linear.x == pytest.approx(0.5)


def test_large_images_reach_a_best_effort_subscriber(ros, tmp_path):
    camera = {"type": "camera", "resolution": [640, 480], "rate": 5}
    ros.world(write_yaml(tmp_path / "camera.yaml", scenario(sensors={"camera": camera}, ros={"namespace": ""})))
    images = ros.listen(Image, "/camera/image_raw", QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT))
    ros.until(lambda: len(images) >= 12)
    frames = [round(5 * (image.header.stamp.sec + 1e-9 * image.header.stamp.nanosec)) for image in images[2:12]]
    assert frames == list(range(frames[0], frames[0] + 10))
    assert len(images[-1].data) == 640 * 480 * 3
