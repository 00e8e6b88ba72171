"""Numbers that users publish."""

import logging
import math

import numpy as np
import pytest
import shapely

from sim_node import InputError, Observer, Simulation
from sim_node.engine.reachability import ReachabilityGrid
from support.reference import cores
from support.worlds import LIDAR, ROOM, load


def on_a_route(poses, walls=()):
    zones = {"goal": {"circle": [6, 2, 0.001]}}
    routes = [{"kind": "robot", "waypoints": [[5.99, 2], [6, 2]], "goal": "goal"}]
    top = {"map": {**ROOM, "obstacles": list(walls)}, "zones": zones, "routes": routes, "physics": "kinematic"}
    route = {"type": "route", "tolerance": 0.35, "reversible": False}
    return load(top=top, poses=poses, drive={"type": "omnidirectional"}, sensors={"route": route})


def test_time_and_length_are_means_over_the_robots_that_arrive():
    simulation, robots = on_a_route([[1.5, 2, 0], [0, 4, 0]])
    before = simulation.metrics()
    assert (before["success"], before["spl"]) == (0, 0)
    assert math.isnan(before["time_to_goal"]) and math.isnan(before["path_length"])
    robots.command([[1, 0, 0], [0, 0, 0]])
    simulation.step(500)
    metrics = simulation.metrics()
    assert metrics["success"] == 0.5
    assert (metrics["time_to_goal"], metrics["path_length"]) == pytest.approx((4, 4), abs=0.07)
    assert metrics["spl"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("walls", [[], [[[3, -1], [3, 3.5]]]])
def test_spl_weighs_a_success_by_the_shortest_way_round_the_walls(walls):
    simulation, robot = on_a_route([[0, 2, 0]], walls)
    for command, steps in ([0, 1, 0], 125), ([1, 0, 0], 300), ([0, -1, 0], 125):
        robot.command(command)
        simulation.step(steps)
    # Two tangents to a circle of the robot's radius round the wall's end, and the arc between them.
    round_the_end = 2 * (
        math.sqrt(3**2 + 1.5**2 - 0.15**2) + 0.15 * (math.atan(0.5) + math.asin(0.15 / math.hypot(3, 1.5)))
    )
    metrics = simulation.metrics()
    assert metrics["success"] == 1
    assert metrics["spl"] == pytest.approx(((round_the_end if walls else 6) - 0.5) / metrics["path_length"], rel=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_a_disc_passes_a_gap_only_if_it_fits(seed):
    rng = np.random.default_rng(seed)
    radius, middle, x = rng.uniform(0.1, 0.5), rng.uniform(1, 3), rng.uniform(2, 4)
    for share, fits in (0.95, False), (1.2, True):
        walls = [[[x - 1, -1], [x, middle - share * radius]], [[x, middle + share * radius], [x + 1, 5]]]
        grid = ReachabilityGrid(
            load(top={"map": {**ROOM, "obstacles": walls}}, count=0)[0].view.map.walls, radius, True
        )
        left, right = grid.region_of(ends := np.array([[-1.0, 2], [7, 2]]))
        assert (left == right > 0) == fits
        assert math.isfinite(grid.distance(*ends, 0.1)) == fits


class Clashing(Observer):
    def metrics(self):
        return {"distance": -1.0}


def test_an_observers_metric_does_not_replace_another(caplog):
    simulation, robot = load(top={"observers": [{"type": Clashing}]}, poses=[[0, 0, 0]])
    robot.command([1, 0])
    simulation.step(50)
    metrics = simulation.metrics()
    assert (metrics["distance"], metrics["clashing_distance"]) == (pytest.approx(1), -1)
    assert "called 'clashing_distance'" in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_zone_events_agree_with_plain_geometry(seed):
    zones = {
        "box": {"box": [1, 1, 3, 3]},
        "circle": {"circle": [5, 2, 1]},
        "notch": {"polygon": [[-1, 0], [4, 0], [0, 1], [4, 4], [-1, 4]]},
    }
    groups = {"disc": {"count": 15}, "box": {"count": 15, "body": {"box": [0.5, 0.2]}}}
    data = {"version": 1, "map": ROOM, "groups": groups, "zones": {k: {**v, "events": True} for k, v in zones.items()}}
    simulation, inside, rng = Simulation.load(data, seed), set(), np.random.default_rng(seed)
    for step in range(40):
        for group in simulation.groups.values():
            group.command(rng.uniform(-2, 2, (len(group), 2)))
        if step % 10 == 5:
            simulation.delete(min(inside)[1])
        simulation.step(5)
        for event in simulation.events():
            (inside.add if event.type == "entry" else inside.remove)((event.zone, event.name))
        names = [name for group in simulation.groups.values() for name in group.names]
        assert inside == {
            (zone, name)
            for zone, area in simulation.view.zones.items()
            for name, (core, radius) in zip(names, cores(simulation))
            if shapely.distance(area, core) <= radius
        }


def test_events_that_are_lost_are_counted_in_a_warning(monkeypatch, caplog, tmp_path):
    monkeypatch.setattr("sim_node.engine.zone_events.MAX_KEPT", 3)
    simulation, _ = load(top={"zones": {"all": {"box": [-2, -1, 8, 5], "events": True}}}, count=5)
    simulation.save(tmp_path / "full.snapshot")
    with caplog.at_level(logging.WARNING):
        assert len(Simulation.restore(tmp_path / "full.snapshot").events()) == 3
    assert "2 earlier ones are lost" in caplog.text


def faults_built(fault, **groups):
    simulation = Simulation.load({"version": 1, "map": ROOM, "groups": groups, "faults": [fault]})
    return [name for name, runtime in simulation.engine.runtimes.items() if runtime.faults]


@pytest.mark.parametrize("other", ["robot_big", "robot_7"])
def test_a_fault_is_built_only_for_the_group_that_it_names(other):
    fault = {"type": "sensor_dropout", "robot": other}
    assert faults_built(fault, robot={}, **{other: {"sensors": {"scan": LIDAR}}}) == [other]


def test_a_sensor_fault_without_a_robot_strikes_the_groups_that_have_the_sensor():
    assert faults_built({"type": "sensor_dropout"}, blind={}, seeing={"sensors": {"scan": LIDAR}}) == ["seeing"]
    with pytest.raises(InputError, match=r"no group has a sensor 'scna'\. Did you mean 'scan'"):
        faults_built({"type": "sensor_dropout", "sensor": "scna"}, blind={}, seeing={"sensors": {"scan": LIDAR}})


def test_a_deleted_robot_stays_in_the_totals(tmp_path):
    group = {"goals": [[1, 1], [2, 3]], "observers": [{"type": "social"}]}
    simulation, robots = load(poses=[[0, 1, 0], [0, 3, 0]], **group)
    robots.command([[2, 0], [0.2, 0]])
    simulation.step(250)
    totals = ("distance", "mean_speed", "collisions", "collisions_wall", "arrivals", "throughput")
    before = {name: simulation.metrics()[name] for name in totals}
    assert (before["collisions"], before["arrivals"]) == (1, 1)
    simulation.delete("robot_0")
    simulation.save(tmp_path / "s.snapshot")
    for each in (simulation, Simulation.restore(tmp_path / "s.snapshot")):
        assert {name: each.metrics()[name] for name in totals} == pytest.approx(before)
    simulation.reset()
    assert simulation.metrics()["distance"] == 0


def test_collisions_are_the_sum_of_their_kinds_also_after_the_goal():
    overrides = {"groups.people.drive.density": 0.3, "groups.robot.count": 3, "groups.blind": {"count": 5}}
    simulation = Simulation.load("crowd", 1, overrides=overrides)
    simulation.groups["blind"].command([1, 0.1])
    simulation.step(900)
    metrics = simulation.metrics()
    kinds = [metrics[f"collisions_{kind}"] for kind in ("wall", "robot", "object", "person")]
    assert metrics["success"] > 0
    assert metrics["collisions"] == sum(kinds) > max(kinds)
    own = [group.metrics() for group in simulation.groups.values() if "collisions_person" in group.metrics()]
    assert all(
        (each["collisions"] == sum(each[name] for name in each if name.startswith("collisions_"))).all() for each in own
    )
    assert len(own) == 1


@pytest.mark.parametrize(
    ("source", "overrides"),
    [
        ("warehouse_fleet", {}),
        ("warehouse_fleet", {"groups.robot.goals": []}),
        (
            "warehouse_fleet",
            {"groups.robot.goals": {"sequences": [[[2, 2], [3, 2]]], "repeat": True}, "groups.robot.count": 1},
        ),
        ("crowd", {"groups.robot.count": 0}),
    ],
)
def test_success_is_absent_where_nobody_can_have_it(source, overrides):
    assert "success" not in Simulation.load(source, overrides=overrides).metrics()
