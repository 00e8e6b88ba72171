# Figures from ROBOTIS' description and driver. The body is the disc of the vendor's Nav2 settings;
# for the true outline, set `body: {polygon: [[0.069, 0.153], [-0.197, 0.153], [-0.197, -0.153], [0.069, -0.153]]}`.
version: 1
description: ROBOTIS TurtleBot3 Waffle or Waffle Pi with the LDS-01 lidar.
body: {radius: 0.15, height: 0.11, mass: 1.8}
drive: {type: differential, max_speed: 0.26, max_turn_rate: 1.82, track: 0.287, wheel_radius: 0.033, odometry: {}}
sensors:
  scan:
    {type: lidar, beams: 360, range_min: 0.12, range_max: 3.5, rate: 5, mount: [-0.064, 0, 0], height: 0.122, frame: base_scan}
  imu: {type: imu, rate: 20, height: 0.068, frame: imu_link}
  joint_states: {type: encoders, rate: 20}
  battery_state: {type: battery, rate: 1, capacity: 1.8, voltage: 11.1, idle_current: 0.75, drive_current: 0.7}
ros: {odom_rate: 20, base_height: 0.010}
