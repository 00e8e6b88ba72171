version: 1
description: A school of twelve fish cruises round a circular tank.
include: [fish_alignment]
tank: {cylinder: [4, 2.34]}
duration: 180
zones:
  start: {box: [3.4, 3.4, 4.6, 4.6]}
groups:
  fish:
    count: 12
    controller: {type: school, period: 0.5, jitter: 0.1}
