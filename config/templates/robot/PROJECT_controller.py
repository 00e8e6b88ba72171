import math

from sim_node import RobotController


class GoToGoal(RobotController):
    """Turns toward a goal and drives there, steering round whatever its lidar sees in the way."""

    class Params(RobotController.Params):
        goal: tuple[float, float] = (0.0, 0.0)  # x and y in metres
        speed: float = 0.2  # m/s
        margin: float = 0.6  # metres within which an obstacle makes it steer

    def step(self, robot):
        """Called in every step. Returns the forward speed in m/s, and the turn rate in rad/s to the left."""
        x, y, yaw = robot.readings["pose"]
        to_x, to_y = self.params.goal[0] - x, self.params.goal[1] - y
        if math.hypot(to_x, to_y) < 0.1:
            robot.outputs["led"] = (0, 1, 0)  # red, green and blue
            return 0, 0

        # The lidar has a beam for each degree, anticlockwise from straight ahead.
        scan = robot.readings["scan"]
        left, right = scan[:45].min(), scan[-45:].min()
        if min(left, right) < self.params.margin:
            return self.params.speed / 2, 1.0 if left > right else -1.0

        bearing = math.remainder(math.atan2(to_y, to_x) - yaw, math.tau)
        return self.params.speed * max(math.cos(bearing), 0), bearing
