import pytest

from sim_node import Simulation
from support.worlds import ROOM, load


def table(bottom, **more):
    return {"poses": [[2, 0, 0]], "body": {"box": [1, 1.6], "bottom": bottom, "height": 0.05, "static": True}, **more}


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
@pytest.mark.parametrize(("bottom", "end"), [(0.3, 4), (0.29, 1.35)])
def test_a_robot_passes_under_what_is_above_it(physics, bottom, end):
    sensors = {"flat": {"type": "lidar", "beams": 1}, "low": {"type": "lidar", "beams": 1, "in_plane": True}}
    top = {"physics": physics, "objects": {"table": table(bottom)}}
    simulation, robot = load(poses=[[0, 0, 0]], body={"height": 0.3}, sensors=sensors, top=top)
    assert (robot.read("flat").item(), robot.read("low").item()) == pytest.approx((1.5, 8))
    robot.command([1, 0])
    simulation.step(200)
    assert robot.pose2d[0, 0] == pytest.approx(end, abs=1e-3) and simulation.objects["table"].position[0, 2] == bottom


def test_a_robot_pushes_a_box_under_a_table_that_stops_a_taller_one():
    objects = {
        "table": table(0.3),
        "box": {"poses": [[1.7, -0.4, 0]], "body": {"box": [0.3, 0.3], "height": 0.1, "mass": 0.2}},
    }
    groups = {"low": {"poses": [[0, -0.4, 0]]}, "tall": {"poses": [[0, 0.4, 0]], "body": {"height": 1}}}
    simulation = Simulation.load({"map": ROOM, "groups": groups, "objects": objects})
    for group in simulation.groups.values():
        group.command([1, 0])
    simulation.step(200)
    assert simulation.objects["box"].pose2d[0, 0] > 4
    assert simulation.groups["tall"].pose2d[0, 0] == pytest.approx(1.35, abs=1e-3)
