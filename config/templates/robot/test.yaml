version: 1
scenario: scenario.yaml
seeds: [0, 1, 2]
duration: 45
expect:
  - no_collision
  - {type: reach, zone: goal}
