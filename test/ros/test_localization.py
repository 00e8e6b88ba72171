"""Who publishes which transform, and what `initialpose` does."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import LaserScan
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from sim_node.ros.poses import planar, set_planar
from support.peer import seconds
from support.worlds import LIDAR, scenario


def one_robot(**ros):
    return scenario(poses=[[1, 2, 0.5]], sensors={"scan": LIDAR}, ros={"namespace": "", **ros})


def estimate(x, y, yaw):
    message = PoseWithCovarianceStamped()
    message.header.frame_id = "map"
    set_planar(message.pose.pose, x, y, yaw)
    return message


def test_the_odometry_transform_can_be_left_to_an_ekf(ros):
    ros.world(one_robot(publish_odom_tf=False))
    tf, odometry = ros.listen(TFMessage, "/tf"), ros.listen(Odometry, "/odom")
    ros.until(lambda: len(tf) > 3 and odometry)
    assert {(link.header.frame_id, link.child_frame_id) for each in tf for link in each.transforms} == {("map", "odom")}


def test_a_pose_estimate_moves_the_robot_until_amcl_appears(ros):
    world = ros.world(one_robot())
    truth, estimates = ros.listen(Odometry, "/ground_truth"), ros.publisher(PoseWithCovarianceStamped, "/initialpose")
    ros.until(lambda: truth and truth[-1].pose.pose.position.x == 5, lambda: estimates.publish(estimate(5, 3, -1)))
    assert planar(truth[-1].pose.pose) == pytest.approx((5, 3, -1))
    ros.node.create_publisher(PoseWithCovarianceStamped, "/amcl_pose", 1)
    ros.until(lambda: "ros.publish_localization=false" in world.output)
    ros.until(lambda: "left to AMCL" in world.output, lambda: estimates.publish(estimate(3, 3, 0)))
    count = len(truth)
    ros.until(lambda: len(truth) > count + 3)
    assert truth[-1].pose.pose.position.x == 5


def test_a_localizer_is_told_the_pose_until_it_answers_and_again_after_a_reset(ros):
    ros.world(one_robot(publish_localization=False, publish_initial_pose=True))
    told, answers = (
        ros.listen(PoseWithCovarianceStamped, "/initialpose"),
        ros.publisher(PoseWithCovarianceStamped, "/amcl_pose"),
    )
    ros.until(lambda: len(told) >= 2)
    assert (told[0].header.frame_id, planar(told[0].pose.pose)) == ("map", pytest.approx((1, 2, 0.5)))
    answers.publish(told[-1])
    ros.spin_for(1.5)
    count = len(told)
    ros.spin_for(2.5)
    assert len(told) == count
    ros.call("reset")
    ros.until(lambda: len(told) > count)


def test_a_teleport_in_a_paused_world_is_published_with_a_later_stamp(ros):
    ros.world(one_robot())
    truth, scans = ros.listen(Odometry, "/ground_truth"), ros.listen(LaserScan, "/scan")
    tf, markers = ros.listen(TFMessage, "/tf"), ros.listen(MarkerArray, "/markers")
    poses, pose = ros.publisher(PoseStamped, "/sim/set_pose"), PoseStamped()
    ros.until(lambda: truth and scans and tf and markers)
    paused_at = ros.call("pause").message
    set_planar(pose.pose, 5, 2, 0)
    poses.publish(pose)
    ros.until(lambda: truth[-1].pose.pose.position.x == 5 and scans[-1].ranges[0] == pytest.approx(3))
    ros.until(lambda: tf[-1].transforms[0].transform.translation.x == 5 and markers[-1].markers[0].pose.position.x == 5)
    assert seconds(truth[-1].header.stamp) > seconds(truth[-2].header.stamp)
    assert ros.call("pause").message == paused_at
