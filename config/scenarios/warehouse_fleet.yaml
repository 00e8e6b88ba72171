version: 1
description: Thirty robots that navigate from one random goal to the next, in a warehouse.
map: warehouse
duration: 120
groups:
  robot:
    count: 30
    body: {radius: 0.2, height: 0.25}
    drive: {max_speed: 1.0, max_turn_rate: 3.0}
    sensors:
      scan: {type: lidar, beams: 180, rate: 10}
    goals: random
    controller: {type: navigate}
