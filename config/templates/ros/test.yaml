version: 1
scenario: scenario.yaml
# This runs the source, so there is no need to build first.
nodes: [python -m PROJECT.driver]
seeds: [0, 1]
duration: 30
expect:
  - no_collision
  - {type: metric, name: distance, min: 3}
