version: 1
description: Ten fish spread through Bluesim's tank.
physics: aquatic
tank: {box: [1.78, 1.78, 1.17]}
step: 0.05
duration: 120
log_period: 0.5
zones:
  start: {box: [0.64, 0.64, 1.14, 1.14]}
groups:
  fish:
    profile: bluebot
    count: 10
    zone: start
    z: [1.16, 1.17]
    controller: {type: spacing, distance: 1.0, period: 0.5, jitter: 0.1}
    observers: [{type: flock}]
