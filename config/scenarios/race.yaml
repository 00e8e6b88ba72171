version: 1
description: Three car-like racers follow the gap round a track.
map: racetrack
groups:
  robot:
    profile: racer
    poses: [[4, -7.2, 0], [1, -6.6, 0], [-2, -7.2, 0]]
    controller: {type: follow_gap, speed: 3.0}
