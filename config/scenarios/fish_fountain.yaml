version: 1
description: An aligned school parts to both sides of a predator, and aligns again.
include: [fish_alignment]
tank: {box: [9, 9, 2.34]}
duration: 240
zones:
  start: {box: [4, 4, 5, 5]}
groups:
  fish: {controller: {type: fountain, period: 0.5, jitter: 0.1}}
objects:
  predator:
    body: {polygon: [[0.2, 0], [-0.2, 0.08], [-0.2, -0.08]], height: 0.15, solid: false, color: "#dc2626"}
    observers: [{type: predator}]
