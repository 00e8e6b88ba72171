import csv
import math

import cv2
import numpy as np
import pytest
import shapely

from sim_node import Array, InputError, RobotController, RobotObserver, Simulation
from sim_node.plugins.controllers.networks import Network
from support.reference import cast, cores, placed, ring_edges
from support.worlds import load, sim

STATIC = {"radius": 0.05, "static": True}


def metrics_after(source, seconds, seed, **overrides):
    simulation = Simulation.load(
        source, seed, overrides={f"groups.robot.{key}": each for key, each in overrides.items()}
    )
    simulation.step(round(seconds / simulation.dt))
    return simulation.metrics()


@pytest.mark.parametrize("seed", range(3))
def test_boids_align_far_more_than_wanderers(seed):
    def alignment(name):
        simulation = Simulation.load(name, seed)
        simulation.step(600)
        return np.mean([simulation.step(30) or simulation.metrics()["local_alignment"] for _ in range(20)])

    assert alignment("boids") > max(0.5, alignment("wander") + 0.3)


@pytest.mark.parametrize("name", ["wander", "random_walk"])
def test_walkers_keep_moving_and_rarely_touch(name):
    metrics = metrics_after(name, 120, 0)
    assert metrics["mean_speed"] > 0.12
    assert metrics["collisions"] < 30


@pytest.mark.parametrize("seed", range(3))
def test_evolved_robots_meet_more_and_stay_more_active_than_ones_that_inherit_nothing(seed):
    evolved, control = (
        metrics_after("medea", 1001, seed, **{"controller.mutation": mutation}) for mutation in ("adaptive", "redraw")
    )
    assert evolved["generation"] == 25
    assert evolved["active"] > 1.3 * control["active"]
    assert evolved["met"] > 2 * control["met"]


def test_selection_by_fitness_raises_fitness_and_the_log_has_a_row_for_each_generation(tmp_path):
    settings = ["--set", "groups.robot.controller.selection=best", "--set", "groups.robot.count=300"]
    assert sim("run", "medea", "--duration", 401, "--log", tmp_path / "log.csv", *settings).returncode == 0
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert [int(row["generation"]) for row in rows] == list(range(11))
    assert float(rows[-1]["fitness_mean"]) > 3 * float(rows[1]["fitness_mean"])
    assert sim("run", "medea", "--steps", 1, "--log", tmp_path / "log.csv").returncode == 2


@pytest.mark.parametrize(("kind", "weights"), [("perceptron", 6), ("mlp", 16 + 10), ("elman", 32 + 10)])
def test_networks_equal_one_worked_out_by_hand(kind, weights):
    rng, network = np.random.default_rng(0), Network(kind, 3, [4], 2)
    genomes, context, hidden = rng.uniform(-1, 1, (5, weights)), np.zeros((5, network.memory)), np.zeros(4)
    assert network.weights == weights
    for inputs in rng.random((3, 5, 3)):
        if kind == "perceptron":
            expected = np.tanh(genomes[2].reshape(2, 3) @ inputs[2])
        else:
            hidden = np.tanh(genomes[2, :-10].reshape(4, -1) @ [*inputs[2], 1, *(hidden if kind == "elman" else [])])
            expected = np.tanh(genomes[2, -10:].reshape(2, 5) @ [*hidden, 1])
        np.testing.assert_allclose(network.run(genomes, inputs, context)[2], expected)


@pytest.mark.parametrize("seed", range(3))
def test_energy_is_accounted_for_and_the_gate_lets_robots_reach_the_fruit(seed):
    metrics = metrics_after("foraging", 120, seed)
    assert metrics["energy"] == pytest.approx(40 * 50 + metrics["energy_gained"] - metrics["energy_spent"])
    assert 0 < metrics["energy_gained"] <= 10 * metrics["food_taken"] + 40 * metrics["fruit_taken"]
    assert metrics["gate_taken"] > 0
    assert metrics["fruit_taken"] > 0
    shut = Simulation.load("foraging", seed, overrides={"objects.switch.count": 0})
    shut.step(1200)
    assert shut.metrics()["fruit_taken"] == 0


@pytest.mark.parametrize("physics", ["kinematic", "dynamic"])
def test_a_switch_opens_its_gate_which_waits_for_its_place_to_clear(physics):
    objects = {
        "gate": {
            "poses": [[2, 2, 0]],
            "body": {"box": [0.1, 6], "static": True},
            "observers": [{"type": "item", "regrow": 0.5}],
        },
        "switch": {
            "poses": [[0, 4, 0]],
            "body": STATIC,
            "observers": [{"type": "item", "footprint": 0.5, "opens": "gate_0"}],
        },
    }
    simulation, robots = load(top={"physics": physics, "objects": objects}, poses=[[1, 1, 0], [-1, 4, 0]])
    robots.command([[1, 0], [0, 0]])
    simulation.step(100)
    assert robots.pose2d[0, 0] == pytest.approx(1.8, abs=1e-3)
    simulation.teleport("robot_1", [-0.4, 4, 0])
    robots.command([1, 0], robots=[0], timeout=0.2)
    simulation.step(100)
    assert not simulation.objects["gate"].present[0]
    robots.command([1, 0], robots=[0])
    simulation.step(50)
    assert robots.pose2d[0, 0] > 2.7
    assert simulation.objects["gate"].present[0]


def eating(item, seed=0, poses=([0.3, 2, 0],), **group):
    top = {
        "objects": {
            "food": {"poses": [[0, 2, 0]], "body": STATIC, "observers": [{"type": "item", "footprint": 0.5, **item}]}
        }
    }
    return load(top=top, seed=seed, poses=poses, sensors={"energy": {"type": "energy", "initial": 0}}, **group)


@pytest.mark.parametrize(("gives", "level"), [("all", 16), ("asked", 4), ("asked_and_regrows_sooner", 16)])
def test_energy_modes(gives, level):
    request = {"request": {"type": "signal", "initial": 0.25}}
    simulation, robots = eating({"energy": 8, "gives": gives, "regrow": 0.8}, actuators=request)
    simulation.step(80)
    assert robots.read("energy")[0, 0] == level


def test_an_item_relocates_to_a_free_place():
    simulation, _ = eating({"regrow": 0.1, "relocate": True})
    simulation.step(10)
    assert simulation.objects["food"].present[0]
    assert math.dist(simulation.objects["food"].pose2d[0, :2], (0, 2)) > 0.1


class Grabber(RobotObserver):
    def arrays(self):
        return {"firsts": Array()}

    def before_robot(self, index):
        self.state.firsts[index] += self.state.firsts.sum() == self.world.clock.tick

    def metrics(self):
        return {f"first_{index}": count for index, count in enumerate(self.state.firsts)}


class Queuer(RobotController):
    def arrays(self):
        return {"firsts": Array()}

    def step(self, robot):
        robot.memory.firsts += self.memory.firsts.sum() == round(robot.readings["odom"][2] / self.dt / 0.01)
        return 0, 0.01


def test_no_index_gains_from_the_order():
    ring = [[0.4 * math.cos(angle), 2 + 0.4 * math.sin(angle), 0] for angle in (0, 2, 4)]
    simulation, robots = eating(
        {"energy": 0.01, "regrow": 0}, poses=ring, observers=[{"type": Grabber}], controller={"type": Queuer}
    )
    simulation.step(1500)
    np.testing.assert_allclose(robots.read("energy")[:, 0] / 0.01, 500, rtol=0.15)
    np.testing.assert_allclose([simulation.metrics()[f"first_{index}"] for index in range(3)], 500, rtol=0.15)
    np.testing.assert_allclose(simulation.engine.runtimes["robot"].controller.memory.firsts, 500, rtol=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_proximity_rays_equal_brute_force(seed):
    rays = {"type": "proximity", "range": 1.5, "count": 13, "ring_radius": 0.1}
    top = {"map": "arena", "objects": {"crate": {"count": 30, "body": {"box": [0.5, 0.2]}}}}
    simulation, robots = load(top=top, seed=seed, count=40, sensors={"rays": rays})
    bodies, walls = cores(simulation), simulation.engine.world.map.walls.segments
    edges = np.concatenate([ring_edges(shapely.get_coordinates(core)[:-1]) for core, radius in bodies if not radius])
    for index, (pose, reading) in enumerate(zip(robots.pose2d, robots.read("rays"))):
        discs = [(*other[:2], 0.15) for other in np.delete(robots.pose2d, index, axis=0)]
        for ray, angle in zip(reading, np.arange(13) * math.tau / 13):
            origin = placed([[0.1 * math.cos(angle), 0.1 * math.sin(angle)]], pose)[0]
            by_kind = {1: (walls, ()), 2: (walls[:0], discs), 4: (edges, ())}
            distance, kind = min(
                [(1.5, 0), *((cast(origin, pose[2] + angle, *each), kind) for kind, each in by_kind.items())]
            )
            assert (ray[0], ray[1]) == (pytest.approx(distance, abs=1e-6), kind)


def test_a_ray_reports_who_it_hit_with_heading_and_light():
    rays = {"type": "proximity", "count": 1, "range": 2}
    simulation, robots = load(
        poses=[[0, 2, 0], [1, 2, 1.0]], sensors={"rays": rays}, actuators={"led": {"type": "led"}}
    )
    robots.set("led", [1, 0.2, 0], robots=[1])
    simulation.step()
    np.testing.assert_allclose(robots.read("rays")[0, 0], [0.85, 2, 0, 1, 1.0, 1, 0.2, 0], rtol=1e-6)


def test_ground_and_landmarks(tmp_path):
    cv2.imwrite(
        str(tmp_path / "floor.png"), np.array([[[0, 0, 255], [255, 0, 0]], [[0, 255, 0], [255, 255, 255]]], np.uint8)
    )
    marks = {"landmark": {"poses": [[0, 0, 0], [6, 4, 0]], "body": {"solid": False}}}
    top = {"floor": {"sensed": str(tmp_path / "floor.png")}, "objects": marks}
    sensors = {"ground": {"type": "ground"}, "marks": {"type": "landmarks"}}
    _, robots = load(top=top, poses=[[0, 3, 0], [5, 4, 1], [0, 0.1, 0]], sensors=sensors)
    assert robots.read("ground").tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 0]]
    np.testing.assert_allclose(robots.read("marks")[:, 0], [[3, -math.pi / 2], [1, -1], [0.1, -math.pi / 2]])


def chatting(**inbox):
    top = {"map": {"x_margin": [0, 9], "y_margin": [0, 4], "obstacles": [[[2, 0], [2, 2]]]}}
    poses = [[1.5, 1, 0], [2.5, 1, 0], [1.5, 2.5, 0], [1, 1, 0], [7, 1, 0]]
    sensors = {"inbox": {"type": "inbox", "range": 2, **inbox}}
    simulation, robots = load(top=top, poses=poses, sensors=sensors, actuators={"radio": {"type": "signal", "size": 2}})
    robots.set("radio", [[1, 10], [1, 11], [1, 12], [0, 13], [1, 14]])
    return simulation, robots


@pytest.mark.parametrize(("inbox", "heard"), [({}, {11, 12}), ({"line_of_sight": True}, {12}), ({"slots": 1}, {11})])
def test_messages_go_by_range_and_sight(inbox, heard):
    simulation, robots = chatting(**inbox)
    simulation.step()
    assert {slot[4] for slot in robots.read("inbox")[0] if slot[1] >= 0} == heard


def test_messages_are_lost_at_the_rate_asked_for_and_a_wrong_size_is_refused():
    simulation, robots = chatting(loss=0.3)
    arrived = [(simulation.step() or robots.read("inbox"))[0, :, 1].max() == 2 for _ in range(1000)]
    assert np.mean(arrived) == pytest.approx(0.7, abs=0.05)
    with pytest.raises(InputError, match="needs size 4"):
        chatting(size=3)
