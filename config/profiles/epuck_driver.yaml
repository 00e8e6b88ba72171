# The e-puck2 as the Cyberbotics ROS 2 driver shows it. The driver builds its scan from the eight proximity sensors and,
# straight ahead, the time-of-flight sensor. The twelve beams between them read 0, and open space reads 0.035.
version: 1
description: GCtronic e-puck2 with the scan, rates and frames of its ROS 2 driver.
body: {radius: 0.035, height: 0.045, mass: 0.13}
drive:
  type: differential
  max_speed: 0.15
  max_turn_rate: 5.3
  track: 0.05685
  wheel_radius: 0.02
  odometry: {ticks: 1000, window: 0.064}
sensors:
  scan:
    type: lidar
    beams: 21
    fov: 5.235987755982989
    reach: [0.06, 0, 0, 0, 0.06, 0, 0, 0.06, 0, 0.06, 1.035, 0.06, 0, 0.06, 0, 0, 0.06, 0, 0, 0, 0.06]
    range_min: 0.044
    range_max: 1.035
    miss: 0.035
    too_near: 0.04
    rate: 15.625
    height: 0
    frame: laser_scanner
  ps:
    type: range
    bearings: [-0.261799, -0.785398, -1.570796, -2.617994, 2.617994, 1.570796, 0.785398, 0.261799]
    ring_radius: 0.035
    range_max: 0.025
    miss: 0.05
    rate: 15.625
    height: 0
    frame: ps
  tof: {type: range, ring_radius: 0.035, range_max: 1.0, rate: 15.625, height: 0, frame: tof}
  imu: {type: imu, rate: 15.625}
ros: {odom_rate: 15.625, frames: {base: '{link}'}, cmd_timeout: null}
