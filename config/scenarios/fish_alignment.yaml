version: 1
description: Seven fish turn on the spot until they all face one way.
include: [fish_dispersion]
tank: {box: [3.56, 3.56, 2.34]}
duration: 60
zones:
  start: {box: [1.28, 1.28, 2.28, 2.28]}
groups:
  fish:
    count: 7
    z: [2.33, 2.34]
    sensors: {neighbours: {range: 4.0, heading_noise: 0.175}}
    controller: {type: align, period: 0.5, jitter: 0.1}
