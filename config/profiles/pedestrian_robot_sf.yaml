version: 1
description: "People with robot_sf's figures: larger, slower and all alike."
kind: person
body: {radius: 0.4, height: 1.7, mass: 70, friction: 0, color: "#ff3232"}
drive: {type: social_force, speed: 0.65, speed_spread: 0, reach: 20, wall_strength: 10}
