"""slam_toolbox itself, on a tour of every room."""

import cmath
import collections
import math

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid, Odometry

from sim_node.ros.dds.session import message_class
from sim_node.ros.poses import planar
from support.peer import LATCHED
from support.upstream import PATIENCE, needs, roomy_cells, ros2_launch
from support.worlds import write_yaml

pytestmark = needs("slam_toolbox")
CORNERS = [(-2, -1), (5.5, -1), (5.5, 3.5), (-1.5, 3), (0, 0)]


def tour(start):
    """Points as complex numbers, through the roomy cell nearest to each corner."""
    grid, roomy = roomy_cells("flat", 0.3)
    cells = np.argwhere(roomy)
    places = grid.to_map(cells[:, ::-1] + 0.5)
    stops = [tuple(cells[np.linalg.norm(places - each, axis=1).argmin()]) for each in (start, *CORNERS)]
    for first, last in zip(stops, stops[1:]):
        towards, queue = {last: None}, collections.deque([last])
        while first not in towards:
            row, column = here = queue.popleft()
            for step in ((row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)):
                if roomy[step] and step not in towards:
                    towards[step] = here
                    queue.append(step)
        cell = first
        while cell := towards[cell]:
            yield complex(*grid.to_map(np.array([cell[::-1]]) + 0.5)[0])


@pytest.mark.parametrize("start", [(0, 0, 0), (1, -1, 2)])
def test_a_tour_gives_a_clean_map_that_lies_on_the_true_one(ros, start, tmp_path):
    world = write_yaml(
        tmp_path / "world.yaml", {"include": "turtlebot3", "groups": {"robot": {"poses": [list(start)]}}}
    )
    ros2_launch(ros, "slam", "rviz:=false", "speed:=3", f"scenario:={world}")
    maps, truth = ros.listen(OccupancyGrid, "/map", LATCHED), ros.listen(Odometry, "/ground_truth", 1)
    odometry, tf = ros.listen(Odometry, "/odom", 1), ros.listen(message_class("tf2_msgs/msg/TFMessage"), "/tf", 10)
    commands, ahead, errors = ros.publisher(Twist, "/cmd_vel"), collections.deque(tour(start[:2])), []
    ros.until(lambda: maps and truth and odometry)

    def steer():
        x, y, yaw = planar(truth[-1].pose.pose)
        while ahead and abs(ahead[0] - complex(x, y)) < 0.3:
            ahead.popleft()
        bearing = cmath.phase((ahead[0] - complex(x, y)) / cmath.rect(1, yaw)) if ahead else 0.0
        command = Twist()
        command.linear.x, command.angular.z = 0.22 * max(0.0, 1 - abs(bearing)), max(-1.0, min(1.0, 2 * bearing))
        commands.publish(command)
        links = [link.transform for each in tf[-20:] for link in each.transforms if link.header.frame_id == "map"]
        if links and odometry[-1].header.stamp == truth[-1].header.stamp:
            shift, turn = links[-1].translation, 2 * math.atan2(links[-1].rotation.z, links[-1].rotation.w)
            estimate = complex(shift.x, shift.y) + complex(*planar(odometry[-1].pose.pose)[:2]) * cmath.rect(1, turn)
            errors.append(abs(estimate - complex(x, y)))

    ros.until(lambda: not ahead, steer, patience=PATIENCE)
    print(f"largest error {max(errors):.3f} m in {len(errors)} looks")
    assert len(errors) > 100 and max(errors) < 0.15

    info, (grid, near_no_wall) = maps[-1].info, roomy_cells("flat", 0.2)
    cells = np.reshape(maps[-1].data, (info.height, info.width))
    walls = (np.argwhere(cells == 100)[:, ::-1] + 0.5) * info.resolution + planar(info.origin)[:2]
    column, row = np.clip(grid.to_cells(walls).astype(int), 0, np.array(grid.cells.shape[::-1]) - 1).T
    assert near_no_wall[row, column].mean() < 0.01
    assert (cells == 0).sum() * info.resolution**2 > 0.75 * (grid.cells == 0).sum() * grid.resolution**2


def test_a_namespaced_scenario_is_mapped_by_its_first_robot(ros):
    ros2_launch(ros, "slam", "rviz:=false", "scenario:=swarm")
    maps = ros.listen(OccupancyGrid, "/map", LATCHED)
    ros.until(lambda: maps and 100 in maps[-1].data, patience=PATIENCE)
    assert -1 in maps[-1].data  # the true map has no unknown cells
    assert [each.node_name for each in ros.node.get_publishers_info_by_topic("/map")] == ["slam_toolbox"]
