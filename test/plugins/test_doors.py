import math

import numpy as np
import pytest

from sim_node import InputError
from support.worlds import load

WALLS = [[[3, -1], [3.1, -1], [3.1, 1.5], [3, 1.5]], [[3, 2.5], [3.1, 2.5], [3.1, 5], [3, 5]]]
ROOMS = {"x_margin": [-2, 8], "y_margin": [-1, 5], "obstacles": WALLS}


def mover(pose, box, **observer):
    return {"mover": {"poses": [pose], "body": {"box": box, "static": True}, "observers": [observer]}}


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
@pytest.mark.parametrize(
    ("how", "opened"),
    [({"slide": [1, 0]}, [3.05, 3, math.pi / 2]), ({"hinge": [-0.5, 0], "angle": -math.pi / 2}, [3.55, 1.5, 0])],
)
def test_a_door_opens_for_a_robot_and_shuts_behind_it(physics, how, opened):
    objects = mover([3.05, 2, math.pi / 2], [1, 0.04], type="door", **how)
    top = {"map": ROOMS, "objects": objects, "physics": physics}
    simulation, _ = load(poses=[[0, 2, 0]], goals=[[7, 2]], controller={"type": "navigate"}, top=top)
    door = simulation.objects["mover"]
    simulation.step(150)
    assert door.pose2d[0] == pytest.approx(opened)
    simulation.step(350)
    assert door.pose2d[0] == pytest.approx([3.05, 2, math.pi / 2])
    assert (simulation.metrics()["success"], simulation.metrics()["collisions"]) == (1, 0)


def test_the_timeline_holds_a_door_shut_and_then_open():
    timeline = [{"at": at, "door": {"name": "mover_0", "open": is_open}} for at, is_open in ((0, False), (5, True))]
    top = {
        "map": ROOMS,
        "objects": mover([3.05, 2, math.pi / 2], [1, 0.1], type="door", slide=[1, 0]),
        "timeline": timeline,
    }
    simulation, robot = load(poses=[[2, 2, 0]], sensors={"scan": {"type": "lidar", "beams": 1}}, top=top)
    assert [(simulation.step(200), robot.read("scan").item())[1] for _ in range(2)] == pytest.approx([1, 6])


@pytest.mark.parametrize(("physics", "end"), [("dynamic", 7.85), ("kinematic", 5)])
def test_an_obstacle_pushes_a_robot_and_stops_short_of_crushing_it(physics, end):
    objects = mover([4, 2, 0], [0.4, 3], type="follow_path", waypoints=[[9, 2]], speed=0.8, repeat=False)
    simulation, robot = load(poses=[[5, 2, 1]], top={"objects": objects, "physics": physics})
    gaps = [
        (simulation.step(), robot.pose2d[0, 0] - simulation.objects["mover"].pose2d[0, 0] - 0.35)[1] for _ in range(400)
    ]
    assert robot.pose2d[0, 0] == pytest.approx(end, abs=0.002) and -0.02 < min(gaps) < 0.02


def test_an_obstacle_goes_round_its_path_and_is_detected_with_its_speed():
    objects = mover([4, 0, 0], [0.4, 0.4], type="follow_path", waypoints=[[4, 2], [4, 0]], speed=1)
    simulation, robot = load(poses=[[2, 0, 0]], sensors={"seen": {"type": "detections"}}, top={"objects": objects})
    seen = [(simulation.step(steps), robot.read("seen")[0, 0, [1, 10]])[1] for steps in (50, 100, 100)]
    np.testing.assert_allclose(seen, [[1, 1], [1, -1], [1, 1]], atol=0.05)


def test_only_static_objects_can_be_moved_and_only_doors_opened():
    with pytest.raises(InputError, match="static: true"):
        load(observers=[{"type": "door", "slide": [1, 0]}])
    with pytest.raises(InputError, match="robot_0 is no door"):
        load()[0].open_door("robot_0")


def test_an_open_door_shuts_where_it_was_and_then_opens_by_its_new_angle():
    door = {"poses": [[4, 3, 0]], "body": {"box": [1, 0.05], "static": True}}
    simulation, _ = load(
        count=0, top={"objects": {"door": {**door, "observers": [{"type": "door", "hinge": [0.5, 0]}]}}}
    )
    poses = []
    for is_open in (True, False, True):
        simulation.open_door("door_0", is_open)
        simulation.step(60)
        poses.append(simulation.objects["door"].pose2d[0])
        simulation.change_setting("objects.door.observers.0.angle", 1.0)
    opened = [[4.5 - 0.5 * np.cos(angle), 3 - 0.5 * np.sin(angle), angle] for angle in (np.pi / 2, 0, 1)]
    np.testing.assert_allclose(poses, opened, atol=1e-9)
