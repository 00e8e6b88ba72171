"""For tests with upstream's own programs, which run wherever those are installed."""

import math
import shutil
import sys

import cv2
import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.wait_for_message import wait_for_message

from sim_node.io.packages import installed
from sim_node.ros.poses import planar, set_planar
from sim_node.scenario.compile import load_scenario
from support.worlds import ROOT

# Only a failing test waits this long for a stack or a goal.
PATIENCE = 300


def needs(*packages):
    missing = [each for each in ("launch_ros", "ros2launch", *packages) if each not in installed()]
    return pytest.mark.skipif(bool(missing), reason=f"needs the ROS packages {', '.join(missing)}")


def ros2(ros, *arguments, **options):
    """On this Python, so that a launch plans with this checkout whether or not sim is in a workspace."""
    return ros.start(sys.executable, shutil.which("ros2"), *arguments, **options)


def ros2_launch(ros, file, *arguments, **options):
    path = ROOT / "launch" / f"{file}.launch.py" if isinstance(file, str) else file
    return ros2(ros, "launch", path, *arguments, **options)


def roomy_cells(source, clearance):
    """The map's grid, and which of its cells are so far from every wall."""
    grid = load_scenario(source).map.occupancy
    distance = cv2.distanceTransform((grid.cells == 0).astype(np.uint8), cv2.DIST_L2, 5) * grid.resolution
    return grid, distance >= clearance


def random_goals(source, count, seed, clearance=0.45):
    grid, roomy = roomy_cells(source, clearance)
    rng = np.random.default_rng(seed)
    places = grid.to_map(rng.choice(np.argwhere(roomy), count)[:, ::-1] + 0.5)
    return np.column_stack([places, rng.uniform(-3, 3, count)]).tolist()


class Navigator:
    def __init__(self, ros, namespace=""):
        from nav2_msgs.action import NavigateToPose
        from rclpy.action import ActionClient

        self._ros, self._goal = ros, NavigateToPose.Goal
        self._client = ActionClient(ros.node, NavigateToPose, f"{namespace}/navigate_to_pose")
        self._namespace = namespace

    def send(self, pose):
        """Returns once the goal is accepted, which it is not while Nav2 is coming up."""
        goal, self.pose = self._goal(), pose
        goal.pose.header.frame_id = "map"
        set_planar(goal.pose.pose, *pose)
        self._ros.until(self._client.server_is_ready, patience=PATIENCE)

        def accepted():
            self._ros.spin_for(0.5)
            sent = self._client.send_goal_async(goal)
            self._ros.until(sent.done)
            return sent.result().accepted and sent.result()

        self._result = self._ros.until(accepted, patience=PATIENCE).get_result_async()

    def arrives(self):
        """By Nav2's word and by the truth, which may differ from its estimate."""
        self._ros.until(self._result.done, patience=PATIENCE)
        # Not followed all along, since that would take a share of the CPU that Nav2 needs.
        _, truth = wait_for_message(Odometry, self._ros.node, f"{self._namespace}/ground_truth", time_to_wait=PATIENCE)
        return self._result.result().status == 4 and math.dist(planar(truth.pose.pose)[:2], self.pose[:2]) < 0.4

    def reaches(self, pose):
        self.send(pose)
        return self.arrives()
