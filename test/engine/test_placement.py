import cv2
import numpy as np
import pytest

from sim_node import InputError
from support.reference import deepest_overlaps
from support.worlds import load


@pytest.mark.parametrize("seed", range(3))
def test_a_dense_mixed_start_overlaps_nothing(seed):
    objects = {"plank": {"count": 12, "body": {"box": [1.2, 0.1]}}, "post": {"poses": [[0, 0, 0]]}}
    simulation, robots = load(top={"map": "arena", "objects": objects}, seed=seed, count=500)
    assert deepest_overlaps(simulation, 0) == (0, 0)
    assert simulation.engine.world.map.is_open(robots.pose2d[:, :2]).all()
    assert not robots.touching.any()


def test_robots_start_in_the_largest_region_known_to_be_free(tmp_path):
    image = np.full((100, 300), 205, np.uint8)
    image[10:50, 10:50] = image[10:90, 100:160] = 254
    cv2.imwrite(str(tmp_path / "m.png"), image)
    _, robots = load(top={"map": str(tmp_path / "m.png")}, count=40)
    assert ((robots.pose2d[:, :2] > [5, 0.5]) & (robots.pose2d[:, :2] < [8, 4.5])).all()


@pytest.mark.parametrize("divider", [[[2, -1], [2.2, -1], [2.2, 6], [2, 6]], [[2, -1], [2, 6]]])
def test_robots_start_on_the_larger_side_of_a_dividing_wall(divider):
    _, robots = load(top={"map": {"x_margin": [0, 9], "y_margin": [0, 5], "obstacles": [divider]}}, count=80)
    assert robots.pose2d[:, 0].min() > 2


def test_given_poses_come_first_and_the_rest_go_in_the_zone():
    _, robots = load(top={"zones": {"pen": {"circle": [5, 2, 1]}}}, count=9, poses=[[0, 0, 7]], zone="pen")
    np.testing.assert_allclose(robots.pose2d[0], [0, 0, 7 - 2 * np.pi])
    assert (np.hypot(*(robots.pose2d[1:, :2] - [5, 2]).T) < 1).all()


@pytest.mark.parametrize("group", [{"count": 700}, {"count": 100_000}, {"body": {"radius": 3.1}}])
def test_no_room_is_said(group):
    with pytest.raises(InputError, match=r"groups\.robot\.count: there is no room"):
        load(**group)


@pytest.mark.parametrize(
    ("pose", "words"), [([9, 0, 0], "off the map"), ([7.9, 0, 0], "overlaps a wall"), ([0.2, 0, 0], "overlaps robot_0")]
)
def test_a_given_pose_that_is_taken_is_named(pose, words):
    with pytest.raises(InputError, match=rf"poses\[1\]: robot_1 .* {words}"):
        load(poses=[[0, 0, 0], pose])
