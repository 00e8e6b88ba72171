"""Keeps each of N robots on its way to a random place of the warehouse, through Nav2's action."""

import random
import sys
from typing import Any

import rclpy
from nav2_msgs.action import NavigateToPose
from nav_msgs.msg import OccupancyGrid
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.wait_for_message import wait_for_message

rclpy.init()
node = rclpy.create_node("dispatcher")
_, grid = wait_for_message(
    OccupancyGrid, node, "map", qos_profile=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
)
free = [index for index, cell in enumerate(grid.data) if not cell]


def send(client: ActionClient) -> None:
    def await_result(sent: Any) -> None:
        sent.result().get_result_async().add_done_callback(lambda _: send(client))

    goal, (row, column) = NavigateToPose.Goal(), divmod(random.choice(free), grid.info.width)
    place, origin, size = goal.pose.pose.position, grid.info.origin.position, grid.info.resolution
    place.x, place.y = origin.x + column * size, origin.y + row * size
    client.send_goal_async(goal, lambda _: None).add_done_callback(await_result)


for robot in range(int(sys.argv[1])):
    send(ActionClient(node, NavigateToPose, f"robot_{robot}/navigate_to_pose"))
rclpy.spin(node)
