version: 1
map: {file: /opt/sim/maps/flat.yaml}
groups:
  robot:
    drive: {type: '__main__:Hover'}
    sensors:
      dice: {type: '__main__:Dice'}
    actuators:
      horn: {type: '__main__:Horn'}
seed: 0
