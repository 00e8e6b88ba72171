version: 1
scenario: swarm
set: {groups.robot.count: 3, map: arena}
nodes:
  - {command: python -m sim_node.ros.examples.roam, per_robot: true}
duration: 40
faults:
  - {type: sensor_dropout, robot: robot_0, start: 5, duration: 2}
  - {type: sensor_latency, robot: robot_1, delay: 0.2, start: 10}
  - {type: lost_commands, probability: 0.2}
  - {type: wheel_slip, slip: 0.3, start: 20, duration: 5}
expect:
  - no_collision
  - {type: metric, name: distance, min: 30}
