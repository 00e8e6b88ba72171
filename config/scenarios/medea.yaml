version: 1
description: Embodied evolution, in which genomes spread by meeting.
map: arena
physics: kinematic
step: 0.1
duration: 2000
log_period: 40
groups:
  robot:
    count: 200
    body: {radius: 0.025}
    drive: {type: differential, max_speed: 0.2, max_turn_rate: 5.2}
    sensors:
      rays: {type: proximity, range: 0.16, ring_radius: 0.02, count: 16}
      landmarks: {type: landmarks}
      # 2 outputs x (16 rays + 2 landmark inputs) weights, and a fitness and a sigma.
      inbox: {type: inbox, size: 38, rays: rays}
    actuators:
      radio: {type: signal, size: 39}
      led: {type: led}
    controller: {type: medea, landmarks: landmarks, generation: 40}
objects:
  landmark:
    poses: [[-1.5, 1.5, 0], [1.5, -1.5, 0]]
    body: {radius: 0.1, solid: false, color: "#f59e0b"}
