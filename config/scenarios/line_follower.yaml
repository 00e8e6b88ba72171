version: 1
description: A small robot follows a black line with two ground sensors, and its laps are timed.
map: {x_margin: [0, 3], y_margin: [0, 2], wall_height: 0.1}
# The image is stretched over the map. To draw your own course, name another.
floor: {sensed: line_follower.png}
groups:
  robot:
    poses: [[1.1, 0.3, 0]]
    body: {radius: 0.06, color: crimson}
    drive: {type: differential, max_speed: 1.5, max_turn_rate: 8, max_acceleration: 2, max_turn_acceleration: 40}
    sensors:
      left: {type: ground, offset: [0.05, 0.015]}
      right: {type: ground, offset: [0.05, -0.015]}
    controller: {type: follow_line, speed: 0.2, gain: 2}
    observers:
      - type: laps
        radius: 0.1
        checkpoints: [[1.2, 0.3], [2.64, 0.49], [2.35, 1.8], [1.5, 0.8], [0.65, 1.8], [0.25, 1.05]]
