version: 1
description: A competition field with game pieces, and a mecanum robot with a gripper.
map: {x_margin: [-3, 3], y_margin: [-2, 2]}
zones:
  red_goal: {box: [-3, -0.7, -2.2, 0.7], color: "#ef4444", events: true}
  blue_goal: {box: [2.2, -0.7, 3, 0.7], color: "#3b82f6", events: true}
groups:
  robot:
    poses: [[-1.6, -1.3, 0]]
    body: {half_extents: [0.2, 0.17, 0.08], mass: 8}
    drive:
      type: wheels
      wheels:
        - {position: [0.14, 0.17], channel: 0, rollers: -0.7854, max_force: 15}
        - {position: [0.14, -0.17], channel: 1, rollers: 0.7854, max_force: 15}
        - {position: [-0.14, 0.17], channel: 2, rollers: 0.7854, max_force: 15}
        - {position: [-0.14, -0.17], channel: 3, rollers: -0.7854, max_force: 15}
    actuators:
      gripper: {type: gripper, mount: [0.2, 0, 0]}
    sensors:
      held: {type: holding, rate: 25}
      touch_0: {type: bumper, fov: 1.56, rate: 25}
      range_0: {type: range, mount: [0.2, 0, 0], range_max: 4, rate: 25}
      gyro_0: {type: imu, rate: 25}
      color_0: {type: ground, offset: [0.15, 0], rate: 25}
      joint_states: {type: encoders, rate: 25}
objects:
  barrier:
    poses: [[0, 1.5, 1.5708], [0, -1.5, 1.5708]]
    body: {half_extents: [0.5, 0.05, 0.15], static: true, color: "#475569"}
  cube: {poses: [[0.9, 0.2, 0.3], [1.4, -1.2, 0]], body: {half_extents: [0.06, 0.06, 0.06], mass: 0.2, color: "#a855f7"}}
  ball:
    poses: [[-0.8, 1.2, 0]]
    body: {look: ball, radius: 0.08, mass: 0.1, floor_friction: 0.02, restitution: 0.5, color: "#f97316"}
  cone: {poses: [[1.3, 1.3, 0]], body: {look: cone, half_extents: [0.09, 0.09, 0.15], mass: 0.3, color: "#eab308"}}
