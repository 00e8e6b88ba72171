version: 1
scenario: scenario.yaml
seeds: [0, 1, 2]
duration: 30
expect:
  - {type: metric, name: reach, min: 2}
