# Figures from GCtronic's e-puck2, with the topics of the Cyberbotics ROS 2 driver. That driver
# builds its scan from the proximity sensors, as the coarse lidar here does.
version: 1
description: GCtronic e-puck2 with eight proximity sensors and a time-of-flight sensor.
body: {radius: 0.035, height: 0.045, mass: 0.13}
drive:
  {type: differential, max_speed: 0.154, max_turn_rate: 5.8, track: 0.053, wheel_radius: 0.0205, joints: [left wheel motor, right wheel motor], odometry: {}}
sensors:
  scan:
    {type: lidar, beams: 21, fov: 5.235987755982989, range_min: 0.035, range_max: 0.095, rate: 10, height: 0.033, frame: laser_scanner}
  ps:
    type: range
    bearings: [-0.261799, -0.785398, -1.570796, -2.617994, 2.617994, 1.570796, 0.785398, 0.261799]
    ring_radius: 0.035
    range_max: 0.06
    rate: 10
    height: 0.033
    frame: ps
  tof: {type: range, ring_radius: 0.035, range_max: 2.0, rate: 10, height: 0.033, frame: tof}
  imu: {type: imu, rate: 10}
  joint_states: {type: encoders, rate: 10}
