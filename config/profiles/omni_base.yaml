# A generic base with three omni wheels, about the size of a Festo Robotino.
version: 1
description: A round omnidirectional base with a lidar, a ring of range sensors and a bumper.
body: {radius: 0.225, height: 0.25, mass: 20}
drive:
  {type: omnidirectional, max_speed: 1.0, max_turn_rate: 2.0, max_acceleration: 2.0, max_turn_acceleration: 6.0, wheel_radius: 0.06, odometry: {}}
sensors:
  scan: {type: lidar, beams: 720, start_angle: -3.141592653589793, range_min: 0.15, range_max: 12.0, rate: 10, height: 0.28, frame: laser}
  range: {type: range, count: 9, ring_radius: 0.225, range_min: 0.04, range_max: 0.3, rate: 10, height: 0.06}
  bumper: {type: bumper, rate: 20}
  imu: {type: imu, rate: 50}
  joint_states: {type: encoders, rate: 20}
ros: {odom_rate: 20}
