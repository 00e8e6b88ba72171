version: 1
description: The wanderers, flocking with whoever their rays hit.
include: [wander]
groups:
  robot: {controller: {type: boids}}
