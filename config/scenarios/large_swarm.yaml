version: 1
description: Ten thousand small robots, with one stacked topic of each kind for all.
map: {x_margin: [0, 100], y_margin: [0, 100]}
physics: kinematic
step: 0.1
ros: {topics: stacked}
groups:
  robot:
    count: 10000
    body: {radius: 0.085}
    drive: {type: differential, max_speed: 0.1, max_turn_rate: 1.5}
    sensors:
      scan: {type: lidar, beams: 8, range_max: 0.3}
    controller: {type: avoid, speed: 0.1, distance: 0.25}
