version: 1
description: People at a natural walking speed, as many as the routes and crowded zones call for.
kind: person
body: {radius: 0.25, height: 1.7, mass: 70, friction: 0, color: "#ff3232"}
drive: {type: social_force}
