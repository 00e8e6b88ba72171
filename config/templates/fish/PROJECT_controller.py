import math

from sim_node import RobotController


class Diver(RobotController):
    """Holds a depth, and turns toward the nearest fish that it sees."""

    class Params(RobotController.Params):
        depth: float = 0.6

    def step(self, robot):
        x, y, _z, _heading, group = robot.readings["neighbours"][0]  # the nearest; group is -1 if there is none
        bearing = math.atan2(y, x) if group >= 0 else 1.0
        dorsal = 1.0 if robot.readings["depth"][0] < self.params.depth else 0.0
        return dorsal, 0.15, max(bearing, 0) / 3, max(-bearing, 0) / 3  # dorsal, caudal, right, left
