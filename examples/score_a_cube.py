"""Fetches a cube on `first_field`, and scores it in the red goal."""

from __future__ import annotations

import math

from sim_node import Field, Simulation

sim = Simulation.load("first_field")
robot = Field(sim).robot("robot")


def drive_toward(x: float, y: float, until) -> None:
    while not until():
        if sim.time > 60:
            raise SystemExit("out of time")
        here_x, here_y, yaw = robot.pose
        bearing = math.remainder(math.atan2(y - here_y, x - here_x) - yaw, math.tau)
        robot.drive(0.5 if abs(bearing) < 0.1 else 0.0, max(-1.5, min(1.5, 4 * bearing)))
        sim.step()
    robot.drive(0, 0)


cube_x, cube_y, _ = sim.objects["cube"].pose2d[0]
drive_toward(cube_x, cube_y, until=lambda: robot.distance(0) < 0.08)
robot.grip(True)
sim.step(25)
print("holding the cube:", robot.holding)

drive_toward(-2.6, 0, until=lambda: robot.color(0) == "#ef4444")
robot.grip(False)
robot.drive(-0.5, 0)
sim.step(50)
for event in sim.events():
    print(f"{event.time:.1f} s: {event.type} of {event.name} at {event.zone}")
