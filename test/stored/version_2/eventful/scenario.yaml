version: 1
map:
  x_margin: [-2, 8]
  y_margin: [-1, 5]
groups:
  robot:
    poses:
    - [0, 1, 0]
    - [0, 3, 0]
    sensors:
      scan: {type: lidar, beams: 12, range_max: 12.0, rate: 10, noise: 0.01}
      imu: {type: imu}
    actuators:
      led: {type: led}
objects:
  box:
    poses:
    - [3, 3, 0]
    body:
      box: [0.4, 0.4]
zones:
  door:
    box: [0.3, 0, 1, 2]
    events: true
faults:
- {type: lost_commands, probability: 0.3, robot: robot_1}
seed: 5
