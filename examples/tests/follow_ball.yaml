version: 1
scenario: cameras
nodes:
  - python ../follow_ball.py
set: {groups.robot.poses: [[0, 0, 1.5]]}
duration: 14
zones:
  at_ball: {circle: [1.8, -0.4, 0.7]}
expect:
  - no_collision
  - {type: reach, zone: at_ball, within: 13}
