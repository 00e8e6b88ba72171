# The robots of a map that is run without a scenario. A small map gets fewer.
version: 1
groups:
  robot:
    count: 20
    body: {radius: 0.15}
    drive: {type: differential, max_speed: 0.5, max_turn_rate: 2.0}
    sensors:
      scan: {type: lidar, beams: 360, range_max: 8.0, rate: 10}
    controller: {type: avoid, sensor: scan, speed: 0.5, distance: 0.5, turn_rate: 1.5}
  # As many as the map's pedestrian routes and crowded zones call for; most maps have none.
  people: {profile: pedestrian}
