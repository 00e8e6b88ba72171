# Flakysworld's figures. Two bodies' friction and restitution multiply, so each has the root of 0.5 and 0.2.
version: 1
description: Flaky, a triangle with two thrusters and an eye, among 100 loose hexagons.
map: {x_margin: [-5, 5], y_margin: [-5, 5], wall_friction: 0.707, wall_restitution: 0.447}
step: 0.05
groups:
  flaky:
    poses: [[0, 0, 0]]
    body:
      polygon: [[0.6, 0], [-0.3, 0.3], [-0.3, -0.3]]
      <<: &material {friction: 0.707, restitution: 0.447, floor_friction: 0, damping: 0.2, rest_speed: 0.01, height: 0.2}
      mass: 0.27
    drive:
      type: thrusters
      thrusters: {thrl: [-0.3, 0.3, 0], thrr: [-0.3, -0.3, 0]}
    sensors:
      eye: {type: lidar, beams: 32, fov: 1.5707963267948966, range_max: 6.0, mount: [0.3, 0, 0]}
objects:
  hexagon:
    count: 100
    body:
      polygon: [[0, 0.3], [-0.259808, 0.15], [-0.259808, -0.15], [0, -0.3], [0.259808, -0.15], [0.259808, 0.15]]
      <<: *material
      mass: 0.234
