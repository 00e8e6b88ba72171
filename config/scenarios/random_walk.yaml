version: 1
description: The wanderers, on straight runs between random turns.
include: [wander]
groups:
  robot: {controller: {type: random_walk}}
