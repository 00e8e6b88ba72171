version: 1
description: One TurtleBot3 at a random place in a flat, on /scan and /cmd_vel.
map: flat
ros: {namespace: ""}
groups:
  robot:
    profile: turtlebot3_burger
    sensors: {scan: {noise: 0.01}}
