import math

from sim_node import Array, RobotObserver


class Reach(RobotObserver):
    """Measures how far the robots get from where they started."""

    def arrays(self):
        return {"home": Array((2,)), "furthest": Array()}

    def start(self):
        self.state.home = self.world.bodies.pose[self.group.rows, :2]

    def after_robot(self, index):
        position = self.world.bodies.pose[self.group.rows][index, :2]
        self.state.furthest[index] = max(self.state.furthest[index], math.dist(position, self.state.home[index]))

    def metrics(self):
        return {"reach": self.state.furthest.mean()}
