"""Drives up to a red ball, by `camera/image_raw` alone. It knows nothing of sim."""

from __future__ import annotations

import numpy as np
import rclpy
from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import Image

NEAR_ENOUGH = 0.3  # the ball's width as a share of the image's


class FollowBall(Node):
    def __init__(self) -> None:
        super().__init__("follow_ball")
        self._commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.create_subscription(Image, "camera/image_raw", self._on_image, 2)

    def _on_image(self, image: Image) -> None:
        red, green, blue = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3).T.astype(int)
        columns, command = np.flatnonzero((red > 2 * np.maximum(green, blue) + 20).any(axis=1)), Twist()
        if len(columns):
            aside = 0.5 - columns.mean() / image.width
            command.angular.z = 2.0 * aside
            command.linear.x = 0.2 if len(columns) < NEAR_ENOUGH * image.width and abs(aside) < 0.2 else 0.0
        else:
            command.angular.z = 0.8
        self._commands.publish(command)


def main() -> None:
    rclpy.init()
    rclpy.spin(FollowBall())


if __name__ == "__main__":
    main()
