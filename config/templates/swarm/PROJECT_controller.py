from sim_node import Array, RobotController


class Explorer(RobotController):
    """Drives ahead, and turns away from whatever is near. For speed, subclass Controller and implement `act`."""

    class Params(RobotController.Params):
        speed: float = 0.3

    def arrays(self):
        return {"turn": Array()}

    def step(self, robot):
        distances = robot.readings["rays"][:, 0]  # from right to left
        if distances.min() > 0.3:
            robot.memory.turn = 0
            robot.outputs.led = (0, 0, 0)
            return self.params.speed, 0
        if robot.memory.turn == 0:
            robot.memory.turn = 2 if distances[-1] >= distances[0] else -2
        robot.outputs.led = (1, 0, 0)
        return 0, robot.memory.turn
