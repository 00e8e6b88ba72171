"""What a newcomer tries first either works, or says how to mend it."""

import statistics

import numpy as np
import pytest
import yaml

from sim_node import Array, Controller, InputError, Observer, PluginError, RobotController, Simulation
from sim_node.io import yaml_text
from support.worlds import LIDAR, load

POSES = [[0, 0, 0], [0, 2, 0], [0, 4, 0]]
LED = {"led": {"type": "led"}}


@pytest.mark.parametrize(
    ("color", "expected"),
    [("red", (255, 0, 0)), ("SteelBlue", (70, 130, 180)), ("#0f8", (0, 255, 136)), ("#3366CC", (51, 102, 204))],
)
def test_a_colour_is_a_name_or_a_code_wherever_it_stands(color, expected):
    room = {"x_margin": [-2, 2], "y_margin": [-2, 2], "wall_color": color}
    top = {"map": room, "zones": {"mat": {"circle": [0, 0, 1], "color": color}}}
    simulation, robots = load(top=top, poses=POSES[:1], body={"color": color}, sensors={"floor": {"type": "ground"}})
    assert tuple(simulation.view.bodies.color[0]) == tuple(simulation.view.map.wall_color) == expected
    np.testing.assert_allclose(robots.read("floor")[0] * 255, expected, atol=1e-3)


@pytest.mark.parametrize(("color", "words"), [("gren", "Did you mean 'green'"), ([1, 0, 0], "name such as red")])
def test_a_wrong_colour_is_explained(color, words):
    with pytest.raises(InputError, match=f"body.color: .*{words}"):
        load(body={"color": color})


@pytest.mark.parametrize("code", ["#ff0000", "#f00"])
def test_a_colour_that_yaml_takes_for_a_comment_brings_a_warning(code, tmp_path, caplog):
    path = tmp_path / "s.yaml"
    path.write_text(f"version: 1\nmap: arena\n# color: #00ff00\ngroups:\n  robot:\n    body:\n      color: {code}\n")
    Simulation.load(path)
    assert [each for each in caplog.messages if "colour" in each] == [
        f"{path}:7: this colour is ignored, because # starts a comment. Put it in quotes: '{code}'."
    ]


@pytest.mark.parametrize(
    ("robots", "chosen"),
    [("ada", [0]), (["robot_2", "ada"], [2, 0]), (("robot_1", 2), [1, 2]), (np.array(["robot_1"]), [1]), (1, [1])],
)
def test_robots_are_chosen_by_name_as_by_index(robots, chosen):
    digests = []
    for selection in (robots, chosen):
        simulation, group = load(poses=POSES, names=["ada"], actuators=LED, goals=[])
        group.command([[0.1 * (1 + row), 0] for row in range(len(chosen))], robots=selection)
        group.set("led", [1, 0, 0], robots=selection)
        group.set_goal([5, 2], robots=selection)
        simulation.step(10)
        np.testing.assert_allclose(group.twist[chosen, 0], 0.1 * (1 + np.arange(len(chosen))))
        assert np.count_nonzero(group.twist[:, 0]) == len(chosen)
        group.release(selection)
        simulation.step()
        assert not group.twist.any()
        digests.append(simulation.digest())
    assert digests[0] == digests[1]


@pytest.mark.parametrize(("name", "words"), [("robto_1", "Did you mean 'robot_1'"), ("box_0", "in the group 'box'")])
def test_a_wrong_robot_is_explained(name, words):
    _, group = load(poses=POSES, top={"objects": {"box": {}}})
    with pytest.raises(InputError, match=words):
        group.command([0, 0], robots=[name])


class LightsForAll(Controller):
    def arrays(self):
        return {"count": Array()}

    def act(self, readings):
        assert list(self.outputs) == ["led"] and "count" in self.memory
        self.memory["count"] += 1
        self.outputs["led"] = (0, 0, 1)
        return self.robots.commands_for(self.memory["count"] / 10, 0)


class LightsForOne(RobotController):
    arrays = LightsForAll.arrays

    def step(self, robot):
        robot.memory["count"] += 1
        robot.outputs["led"] = (0, 0, 1)
        return robot.memory["count"] / 10, 0


@pytest.mark.parametrize("controller", [LightsForAll, LightsForOne])
def test_outputs_and_memory_take_brackets_as_readings_do(controller):
    simulation, group = load(poses=POSES, actuators=LED, controller={"type": controller})
    simulation.step(3)
    assert simulation.view.bodies.color.tolist() == [[0, 0, 255]] * 3
    np.testing.assert_allclose(group.twist[:, 0], 0.3)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda self, robot: robot.readings["scna"], "no sensor 'scna'. Did you mean 'scan'"),
        (lambda self, robot: robot.readings["scna.range"], "no sensor 'scna'. Did you mean 'scan'"),
        (lambda self, robot: self.robots.sensors["scna"], "no sensor 'scna'. Did you mean 'scan'"),
        (lambda self, robot: self.robots.actuators["lde"], "no actuator 'lde'. Did you mean 'led'"),
        (lambda self, robot: robot.outputs["leds"], "'leds' is not .* Did you mean 'led'"),
        (lambda self, robot: robot.outputs.leds, "'leds' is not .* Did you mean 'led'"),
        (lambda self, robot: statistics.mean([]), "StatisticsError"),
    ],
)
def test_a_mistake_in_a_controller_is_explained_with_its_line(mistake, words):
    mistaken = type("Mistaken", (RobotController,), {"step": mistake})
    simulation, _ = load(sensors={"scan": LIDAR}, actuators=LED, controller={"type": mistaken})
    with pytest.raises(PluginError, match=words) as raised:
        simulation.step()
    assert str(raised.value).endswith(f"({__file__}:{mistake.__code__.co_firstlineno})")


def test_a_mistyped_zone_in_an_observer_gets_the_nearest_one():
    mistaken = type("Mistaken", (Observer,), {"after_step": lambda self: self.world.zones["hmoe"]})
    simulation, _ = load(top={"zones": {"home": {"circle": [0, 0, 1]}}, "observers": [{"type": mistaken}]})
    with pytest.raises(PluginError, match=r"no zone 'hmoe'\. Did you mean 'home'"):
        simulation.step()


@pytest.mark.parametrize("clock", [{}, {"period": 0.1, "jitter": 0.3}])
def test_a_robot_knows_its_name_its_index_and_the_map(clock):
    seen = set()

    class Caller(RobotController):
        def step(self, robot):
            assert robot.name in self.robots.names and len(robot.readings["map"].segments) == 4
            seen.add((robot.name, robot.index, round(robot.readings["pose"][1])))
            return 0, 0

    sensors = {"pose": {"type": "pose"}}
    simulation, _ = load(poses=POSES, names=["ada"], sensors=sensors, controller={"type": Caller, **clock})
    simulation.step(20)
    assert seen == {("ada", 0, 0), ("robot_1", 1, 2), ("robot_2", 2, 4)}
    seen.clear()
    simulation.delete("robot_1")
    simulation.step(20)
    assert seen == {("ada", 0, 0), ("robot_2", 1, 4)}


@pytest.mark.parametrize(
    ("text", "line"),
    [("a:\n\tb: 1\n", 2), ("a:\n  b: 1\n\tc: 2\n", 3), ("a:\n  b: 1\n  \tc: 2\n", 3), ("a:\n  - x\n\t- y\n", 3)],
)
def test_a_tab_in_yaml_is_named(text, line):
    with pytest.raises(InputError, match=f"^s.yaml:{line}: has a tab.* Indent with spaces"):
        yaml_text.parse_yaml(text, "s.yaml")


@pytest.mark.skipif(not yaml.__with_libyaml__, reason="only libyaml takes tabs between brackets")
def test_a_harmless_tab_is_not_blamed():
    with pytest.raises(InputError, match="Check the indentation and brackets"):
        yaml_text.parse_yaml("a: [1,\n\t2}\n", "s.yaml")
