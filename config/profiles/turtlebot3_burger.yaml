# Figures from ROBOTIS' description and driver. The real LDS-01 driver also publishes best effort
# and reads 0 for a miss; for that, add `best_effort: true, miss: 0, too_near: 0` to the scan.
version: 1
description: ROBOTIS TurtleBot3 Burger with the LDS-01 lidar.
body: {radius: 0.1, height: 0.16, mass: 1.0}
drive: {type: differential, max_speed: 0.22, max_turn_rate: 2.84, track: 0.160, wheel_radius: 0.033, odometry: {}}
sensors:
  scan:
    {type: lidar, beams: 360, range_min: 0.12, range_max: 3.5, rate: 5, mount: [-0.032, 0, 0], height: 0.172, frame: base_scan}
  imu: {type: imu, rate: 20, mount: [-0.032, 0, 0], height: 0.068, frame: imu_link}
  joint_states: {type: encoders, rate: 20}
  battery_state: {type: battery, rate: 1, capacity: 1.8, voltage: 11.1, idle_current: 0.6, drive_current: 0.5}
ros: {odom_rate: 20, base_height: 0.010}
