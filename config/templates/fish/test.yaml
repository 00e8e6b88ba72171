version: 1
scenario: scenario.yaml
seeds: [0, 1, 2]
duration: 60
expect:
  - {type: metric, name: height, min: 0.47, max: 0.67}
