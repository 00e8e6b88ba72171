version: 1
include: [fish_dispersion]
groups:
  fish:
    controller: {type: PROJECT_controller:Diver, period: 0.5, jitter: 0.1}
    observers: [{type: flock}, {type: PROJECT_observer:MeanHeight}]
