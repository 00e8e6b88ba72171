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
      inbox: {type: inbox, range: 5}
    actuators:
      radio: {type: signal, size: 2}
seed: 2
