version: 1
description: A TurtleBot3 Burger among walls, crates and pillars that stand anew for each seed; for sim/Navigate-v0.
map:
  x_margin: [0, 8]
  y_margin: [0, 8]
  obstacles:
    - [[2.6, 0], [2.7, 0], [2.7, 1.6], [2.6, 1.6]]
    - [[0, 4.9], [1.4, 4.9], [1.4, 5.0], [0, 5.0]]
    - [[2.3, 4.9], [3.8, 4.9], [3.8, 6.3], [3.7, 6.3], [3.7, 5.0], [2.3, 5.0]]
    - [[3.7, 7.1], [3.8, 7.1], [3.8, 8], [3.7, 8]]
    - [[5.2, 2.4], [6.8, 2.4], [6.8, 3.1], [5.2, 3.1]]
physics: kinematic
step: 0.1
groups:
  robot:
    profile: turtlebot3_burger
    sensors: {scan: {beams: 72}, imu: null, joint_states: null, battery_state: null}
objects:
  crate: {count: 5, body: {box: [0.8, 0.5], static: true}}
  pillar: {count: 8, body: {radius: 0.15, static: true}}
