version: 1
description: Small robots with proximity rays wander round an arena.
map: arena
physics: kinematic
step: 0.1
groups:
  robot:
    count: 300
    body: {radius: 0.04}
    drive: {type: differential, max_speed: 0.2, max_turn_rate: 5.2}
    sensors:
      rays: {type: proximity, range: 0.3, ring_radius: 0.04, count: 16}
    controller: {type: wander}
    observers: [{type: flock, neighbourhood: 0.35}]
