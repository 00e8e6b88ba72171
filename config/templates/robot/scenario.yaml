version: 1
description: One TurtleBot3 drives round two obstacles to the green mat.
map:
  x_margin: [0, 6]
  y_margin: [0, 4]
  obstacles:
    - [[2, 1], [2.6, 1.5], [2.1, 2], [1.7, 1.5]]
    - [[3.6, 2.9], [4.1, 2.9], [4.1, 3.4], [3.6, 3.4]]
duration: 45
zones:
  start: {box: [0.3, 0.3, 1.2, 1.5]}
  goal: {circle: [5.2, 3, 0.3], color: palegreen}
groups:
  robot:
    profile: turtlebot3_burger
    zone: start   # each seed starts it at another place in this zone
    sensors:
      pose: {type: pose}
    actuators:
      led: {type: led}
    controller: {type: PROJECT_controller:GoToGoal, goal: [5.2, 3]}
