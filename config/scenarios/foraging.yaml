version: 1
description: Robots live on energy items; the richest are behind a gate that a switch opens.
map:
  x_margin: [0, 12]
  y_margin: [0, 8]
  obstacles: [[[9, 0], [9.1, 0], [9.1, 3], [9, 3]], [[9, 5], [9.1, 5], [9.1, 8], [9, 8]]]
physics: kinematic
step: 0.1
log_period: 1
zones:
  field: {box: [0, 0, 8.8, 8]}
  garden: {box: [9.3, 0, 12, 8], color: "#d9f99d"}
groups:
  robot:
    count: 40
    zone: field
    body: {radius: 0.08}
    drive: {type: differential, max_speed: 0.3, max_turn_rate: 5.2}
    sensors:
      rays: {type: proximity, range: 0.6, ring_radius: 0.08, count: 24}
      ground: {type: ground}
      energy: {type: energy, initial: 50, capacity: 100, drain: 0.5}
    controller: {type: forage}
objects:
  food:
    count: 40
    zone: field
    body: {radius: 0.06, static: true, color: "#16a34a"}
    observers: [{type: item, footprint: 0.2, energy: 10, regrow: 10, relocate: true, zone: field}]
  fruit:
    count: 20
    zone: garden
    body: {radius: 0.09, static: true, color: "#dc2626"}
    observers: [{type: item, footprint: 0.25, energy: 40, regrow: 20}]
  gate:
    poses: [[9.05, 4, 0]]
    body: {box: [0.1, 2], static: true, color: "#7c3aed"}
    observers: [{type: item, regrow: 30}]
  switch:
    poses: [[7.5, 6.5, 0]]
    body: {radius: 0.1, static: true, color: "#7c3aed"}
    observers: [{type: item, footprint: 0.4, opens: gate_0, regrow: 35}]
