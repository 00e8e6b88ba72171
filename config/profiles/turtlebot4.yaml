# Figures from Clearpath's description and iRobot's Create 3 simulator. On Jazzy the real base takes
# TwistStamped; to start with that, set `ros: {cmd_vel: stamped}`.
version: 1
description: Clearpath TurtleBot 4, whose lidar is turned a quarter to the left.
body: {radius: 0.171, height: 0.18, mass: 3.9}
drive:
  type: differential
  max_speed: 0.306
  max_turn_rate: 1.9
  max_acceleration: 0.9
  max_turn_acceleration: 7.725
  track: 0.233
  wheel_radius: 0.03575
  joints: [left_wheel_joint, right_wheel_joint]
  odometry: {}
sensors:
  scan:
    type: lidar
    beams: 640
    start_angle: -3.141592653589793
    range_min: 0.164
    range_max: 12.0
    rate: 10
    mount: [-0.04, 0, 1.5707963267948966]
    height: 0.193
    frame: rplidar_link
  imu: {type: imu, rate: 50, height: 0.084, frame: imu_link}
  bumper: {type: bumper, rate: 20, fov: 3.141592653589793}
  joint_states: {type: encoders, rate: 20}
  battery_state: {type: battery, rate: 1, capacity: 1.8, voltage: 14.4, idle_current: 0.5, drive_current: 0.7}
ros: {odom_rate: 62, frames: {base: '{link}'}}
