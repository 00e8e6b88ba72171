version: 1
map:
  x_margin: [0, 8]
  y_margin: [0, 6]
  obstacles: []
physics: kinematic
groups:
  robot:
    poses:
    - [1, 1, 0]
    - [1, 3, 0]
    sensors:
      scan: {type: lidar, beams: 4, rate: 10}
    goals: random
    controller: {type: navigate}
    realistic: true
    ros: {odom_child: base_link}
objects:
  door:
    poses:
    - [4, 3, 0]
    body:
      box: [1, 0.05]
      static: true
    observers:
    - type: door
      hinge: [0.5, 0]
faults:
- {type: sensor_latency, delay: 0.06, start: 0.2}
- {type: command_latency, delay: 0.05}
seed: 2
