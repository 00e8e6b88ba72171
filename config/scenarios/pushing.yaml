version: 1
description: Omnidirectional robots among pallets and barrels that can be pushed.
map: warehouse
zones:
  dock: {box: [1, 1, 9, 19]}
groups:
  robot:
    profile: omni_base
    count: 8
    zone: dock
    # A short distance lets them nudge things before they turn away.
    controller: {type: avoid, speed: 0.6, distance: 0.3}
objects:
  pallet: {count: 6, zone: dock, body: {box: [1.2, 0.8], height: 0.4, mass: 15}}
  barrel: {count: 10, zone: dock, body: {radius: 0.28, height: 0.9, mass: 8, color: "#64748b"}}
