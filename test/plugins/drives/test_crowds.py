import numpy as np
import pytest

from sim_node import Simulation
from support.reference import deepest_overlaps
from support.worlds import load


def test_the_campus_holds_upstreams_count_for_ten_minutes_with_nobody_in_a_building(samples):
    simulation = Simulation.load(
        samples / "robot_sf/uni_campus_big.json", overrides={"step": 0.1, "groups.robot.count": 2}
    )
    people = simulation.groups["people"]
    assert len(people) == 15 + 66
    assert deepest_overlaps(simulation) == (0, 0)
    for _ in range(600):
        simulation.step(10)
        assert simulation.engine.world.map.is_open(people.pose2d[:, :2]).all()
    assert np.hypot(*people.twist[:, :2].T).mean() > 0.9


def corridor(density, seed=0, both_ways=True):
    ends = {"west": {"box": [0, 0, 4, 6]}, "east": {"box": [46, 0, 50, 6]}}
    routes = [{"kind": "pedestrian", "waypoints": [[4, 3], [45, 3]], "spawn": "west"}]
    routes += [{"kind": "pedestrian", "waypoints": [[46, 3], [5, 3]], "spawn": "east"}] * both_ways
    people = {"profile": "pedestrian", "count": round(density * 300), "drive": {"half_width": 3, "party_ratio": 0}}
    world = {"map": {"x_margin": [0, 50], "y_margin": [0, 6]}, "step": 0.1, "zones": ends, "routes": routes}
    return Simulation.load({**world, "groups": {"people": people}}, seed)


def lane_order(simulation):
    """1 if everyone in a person's strip, up to 4 m ahead and behind, walks their way; 0 if half do."""
    position, way = simulation.groups["people"].pose2d[:, :2], simulation.engine.runtimes["people"].drive.state.way
    apart = np.abs(position[:, None] - position)
    in_strip = (apart[:, :, 0] < 4) & (apart[:, :, 1] < 0.4) & ~np.eye(len(way), dtype=bool)
    in_strip &= (np.abs(position[:, 0] - 25) < 15)[:, None]
    return 2 * (way[:, None] == way)[in_strip].mean() - 1


@pytest.mark.parametrize("seed", range(3))
def test_opposing_streams_form_lanes(seed):
    simulation = corridor(0.4, seed)
    assert abs(lane_order(simulation)) < 0.3
    simulation.step(300)
    assert np.mean([simulation.step(20) or lane_order(simulation) for _ in range(20)]) > 0.45


def test_people_walk_slower_in_a_denser_crowd():
    def pace(density):
        simulation = corridor(density)
        simulation.step(100)
        return np.mean(
            [simulation.step(10) or np.hypot(*simulation.groups["people"].twist[:, :2].T).mean() for _ in range(20)]
        )

    sparse, busy, packed = map(pace, (0.05, 0.5, 1.2))
    assert sparse == pytest.approx(1.34, abs=0.15)
    assert sparse > busy + 0.1 > packed + 0.2


def test_parties_keep_together_and_stay_in_their_zone_on_an_image_map():
    people = {"profile": "pedestrian", "drive": {"density": 0.2, "zones": ["dock"], "party_ratio": 0.8}}
    world = {"map": "warehouse", "step": 0.1, "zones": {"dock": {"box": [1, 1, 9, 19]}}, "groups": {"people": people}}
    simulation = Simulation.load(world)
    simulation.step(600)
    position, party = simulation.groups["people"].pose2d[:, :2], simulation.engine.runtimes["people"].drive.state.party
    assert len(position) == 29
    assert position[:, 0].max() < 11
    apart, mates = (
        np.linalg.norm(position[:, None] - position, axis=2),
        (party[:, None] == party) & ~np.eye(29, dtype=bool),
    )
    assert np.median(apart[mates]) < 1.6
    assert np.median(apart[~mates]) > 2 * np.median(apart[mates])


def test_a_person_shows_in_lidar_and_walks_round_a_robot():
    routes = [{"kind": "pedestrian", "waypoints": [[-1, 2.05], [7.5, 2.05]]}]
    groups = {
        "robot": {"poses": [[3, 2, np.pi]], "sensors": {"scan": {"type": "lidar"}}, "observers": [{"type": "social"}]}
    }
    groups["people"] = {"profile": "pedestrian", "poses": [[-1, 2, 0]]}
    simulation, robots = load(top={"routes": routes, "groups": groups})
    assert robots.read("scan")[0, 0] == pytest.approx(3.75)
    while simulation.groups["people"].pose2d[0, 0] < 5:
        simulation.step()
        assert simulation.time < 20
    metrics = simulation.metrics()
    assert (metrics["collisions_person"], metrics["personal_space_time"] > 0) == (
        0,
        metrics["least_person_distance"] < 0.5,
    )
    assert 0.1 < metrics["least_person_distance"] < 1.5


def test_the_robot_reaches_its_goal_through_the_crowd_in_both_directions(sim_test):
    expect = [{"type": "metric", "name": "success", "min": 1}, {"type": "metric", "name": "collisions_wall", "max": 0}]
    outcomes = sim_test(scenario="crowd", seeds=list(range(6)), duration=120, expect=expect)
    assert all(20 < each.metrics["path_length"] < each.metrics["time_to_goal"] for each in outcomes)
    assert all(each.metrics["personal_space_time"] <= each.metrics["time_to_goal"] for each in outcomes)
    starts = {
        int(Simulation.load("crowd", seed).engine.runtimes["robot"].sensors["route"].state.route[0])
        for seed in range(20)
    }
    assert starts == {0, 1, 2, 3}
