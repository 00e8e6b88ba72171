version: 1
description: A robot follows its route across a busy square.
map: square
step: 0.1
duration: 90
groups:
  robot:
    body: {radius: 0.35, height: 0.8, mass: 40}
    drive: {type: differential, max_speed: 1.2, max_turn_rate: 2.0, max_acceleration: 2.0}
    sensors:
      scan: {type: lidar, beams: 272, start_angle: -3.141592653589793, range_max: 10}
      route: {type: route}
    controller: {type: follow_route}
    observers: [{type: social}]
  people:
    profile: pedestrian
    drive: {density: 0.1}
