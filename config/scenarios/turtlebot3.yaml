version: 1
description: One TurtleBot3 Burger in a flat, on /scan and /cmd_vel as the real one is.
map: flat
ros: {namespace: ""}
groups:
  robot:
    profile: turtlebot3_burger
    poses: [[0, 0, 0]]
