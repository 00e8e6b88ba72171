version: 1
description: Ten fish form a circle from one bit of sight each.
include: [fish_dispersion]
tank: {box: [5.34, 5.34, 3.51]}
duration: 300
zones:
  start: {box: [2.42, 2.42, 2.92, 2.92]}
groups:
  fish:
    z: [3.5, 3.51]
    sensors: {neighbours: {range: null, blind_spot: 0, occlusion: 0, noise: 0}}
    controller: {type: milling, period: 0.5, jitter: 0.1}
