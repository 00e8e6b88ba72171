# A 1:10 car of the F1TENTH kind with a Hokuyo UST-10LX. base_link is on the rear axle.
version: 1
description: A 1:10 Ackermann racer with a 270 degree lidar.
body: {polygon: [[0.455, 0.155], [-0.125, 0.155], [-0.125, -0.155], [0.455, -0.155]], height: 0.1, mass: 3.5}
drive:
  type: ackermann
  wheelbase: 0.33
  track: 0.28
  wheel_radius: 0.05
  max_speed: 7.0
  max_acceleration: 7.5
  max_steering: 0.4189
  max_steering_rate: 3.2
  odometry: {}
sensors:
  scan:
    {type: lidar, beams: 1081, fov: 4.71238898038469, range_min: 0.06, range_max: 10.0, rate: 40, mount: [0.275, 0, 0], height: 0.12, frame: laser}
  imu: {type: imu, rate: 50}
  joint_states: {type: encoders, rate: 20}
ros: {odom_rate: 50, frames: {base: '{link}'}}
