version: 1
scenario: turtlebot3
set: {groups.robot.poses: [[0, -1, 3.1416]], groups.robot.sensors.scan.noise: 0.01}
nodes:
  - python ../stop_at_wall.py
seeds: [0, 1]
duration: 15
zones:
  near_sofa: {box: [-2, -1.5, -1.3, -0.5]}
expect:
  - no_collision
  - {type: reach, zone: near_sofa, within: 10}
  - {type: stop_before_wall, nearest: 0.2, furthest: 0.5}
