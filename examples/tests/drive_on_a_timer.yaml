version: 1
scenario: turtlebot3
set: {groups.robot.poses: [], groups.robot.sensors.scan.noise: 0.01}
nodes:
  - python ../drive_on_a_timer.py
duration: 6
expect:
  - no_collision
