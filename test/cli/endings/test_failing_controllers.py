"""A user's controller that fails ends each command with a line that says which, for whom and when."""

import pytest

from support.worlds import LIDAR, scenario, sim, write_yaml

# Three robots face east, and only robot_1 has the wall within a metre.
POSES = [[0, 0, 0], [7.5, 2, 0], [0, 4, 0]]
MINE = """
from sim_node import Controller, RobotController


class Raises(RobotController):
    calls = 0

    def step(self, robot):
        self.calls += 1
        if self.calls > 3 * 7 and robot.readings["scan"][0] < 1:
            raise ValueError("too near")
        return 0.0, 0.0


class GivesNan(Controller):
    calls = 0

    def act(self, readings):
        self.calls += 1
        commands = self.robots.commands_for(0.0, 0.0)
        if self.calls > 7:
            commands[readings["scan"][:, 0] < 1] = float("nan")
        return commands
"""
PROBLEMS = {"Raises": "ValueError: too near", "GivesNan": "act returned [nan, nan]. Return finite numbers."}


@pytest.mark.parametrize(
    ("name", "controller"),
    [
        ("run", "Raises"),
        ("run", "GivesNan"),
        ("ros", "Raises"),
        ("serve", "GivesNan"),
        ("batch", "Raises"),
        ("launch", "GivesNan"),
    ],
)
def test_the_controller_is_named_with_its_robot_and_step(name, controller, command, tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    world = scenario(poses=POSES, sensors={"scan": LIDAR}, controller={"type": f"mine:{controller}", "period": 0.02})
    write_yaml(tmp_path / "world.yaml", world)
    done = sim(*command, *(["controller:=scenario"] if name == "launch" else []))
    assert done.returncode == 1, done.stderr
    assert f"controller {controller} of robot_1 failed at step 7: {PROBLEMS[controller]}" in done.stderr
    assert ("mine.py:11" in done.stderr) == (controller == "Raises")
    assert "Traceback" not in done.stderr
