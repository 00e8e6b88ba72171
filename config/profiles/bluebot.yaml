# Bluesim's figures for the BlueBot. Its mass and drag belong to the fins drive.
version: 1
description: A fish robot with four fins, vision and a depth sensor, for a tank.
body: {polygon: [[0.075, 0], [0.03, 0.025], [-0.075, 0.008], [-0.075, -0.008], [0.03, -0.025]], height: 0.08, mass: 0.5}
drive: {type: fins}
sensors:
  neighbours: {type: vision}
  depth: {type: depth}
# A fish decides twice a second, and its fins must hold until it does.
ros: {cmd_timeout: 1.0}
