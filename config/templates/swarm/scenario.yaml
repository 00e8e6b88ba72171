version: 1
map: arena
physics: kinematic
step: 0.1
groups:
  robot:
    count: 30
    body: {radius: 0.1}
    drive: {type: differential, max_speed: 0.4, max_turn_rate: 3}
    sensors:
      rays: {type: proximity, range: 0.6, ring_radius: 0.1, bearings: [-0.9, -0.45, 0, 0.45, 0.9]}
    actuators:
      led: {type: led}
    controller: {type: PROJECT_controller:Explorer, speed: 0.3}
    observers: [{type: PROJECT_observer:Reach}]
