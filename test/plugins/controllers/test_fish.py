import heapq
import json
import math

import numpy as np
import pytest

from sim_node import Array, Controller, InputError, Simulation, parse_leds, read_bluesim
from sim_node.engine.kernels.physics.swimming import swim
from support.worlds import load, sim

SEEDS = pytest.mark.parametrize("seed", range(3))
PERFECT = {"range": None, "blind_spot": 0, "occlusion": 0, "noise": 0}


def tank(places, vision=PERFECT, **top):
    """Fish at (x, y, z, yaw) in a 10 m cube."""
    fish = {"profile": "bluebot", "count": len(places), "sensors": {"neighbours": vision}}
    simulation = Simulation.load(
        {"physics": "aquatic", "tank": {"box": [10, 10, 10]}, "step": 0.05, "groups": {"fish": fish}, **top}
    )
    for index, (x, y, z, yaw) in enumerate(places):
        simulation.teleport(f"fish_{index}", [x, y, yaw], z)
    return simulation, simulation.groups["fish"]


@pytest.mark.parametrize("step", [0.05, 0.02])
@pytest.mark.parametrize(
    ("fins", "bluesim"),
    [
        ([0.5, 1, 0, 0], [411.2, 0, 0, 0]),
        ([1, 0, 0, 0], [0, 0, 195.7, 0]),
        ([0.5, 0, 1.5, 1.5], [-188.2, 0, 0, 0]),
        ([0.5, 0, 0, 1], [-90.9, 13.8, 0, 1.00]),
        ([0.5, 0.1, 0, 0.5], [-10.0, 46.0, 0, 0.83]),
    ],
)
def test_step_responses_equal_bluesims(fins, bluesim, step):
    simulation, fish = tank([(5, 5, 5, 0)], step=step)
    fish.command(fins)
    simulation.step(round(5 / step))
    assert (fish.position[0] - 5) * [1000, -1000, -1000] == pytest.approx(bluesim[:3], rel=0.02, abs=2)
    assert -fish.pose2d[0, 2] == pytest.approx(bluesim[3], rel=0.02, abs=1e-9)


def test_a_cylinder_holds_its_fish():
    simulation, fish = tank([(2, 2, 0.5, 0.3)], tank={"cylinder": [2, 1]})
    fish.command([0, 1, 0, 0])
    simulation.step(600)
    assert (math.dist(fish.position[0, :2], (2, 2)), fish.position[0, 2]) == pytest.approx((2, 1))


def mean_late(name, seed, metric, start, end, **options):
    simulation = Simulation.load(name, seed, **options)
    simulation.step(20 * start)
    return np.mean([simulation.step(20) or simulation.metrics()[metric] for _ in range(end - start)])


@pytest.mark.parametrize(("name", "bluesim"), [("fish_dispersion", 1.265), ("fish_aggregation", 0.4925)])
def test_spacing_settles_where_bluesims_does(name, bluesim):
    """Single runs of aggregation scatter by 8%."""
    spacings = [mean_late(name, seed, "pair_distance", 100, 120) for seed in range(8)]
    assert np.mean(spacings) == pytest.approx(bluesim, rel=0.1)


@SEEDS
def test_alignment_milling_and_flocking(seed):
    assert mean_late("fish_alignment", seed, "polarisation", 59, 60) > 0.95
    assert mean_late("fish_milling", seed, "radial_spread", 280, 300) < 0.15
    assert mean_late("fish_milling", seed, "milling", 280, 300) > 0.8
    assert mean_late("fish_flocking", seed, "polarisation", 120, 180) > 0.9
    assert mean_late("fish_flocking", seed, "pair_distance", 170, 180) < 1.3


def test_the_fountain_keeps_fish_further_from_the_predator_than_staying_put():
    def least(alarm, seed):
        simulation = Simulation.load("fish_fountain", seed, overrides={"groups.fish.controller.alarm": alarm})
        simulation.step(4800)
        assert simulation.metrics()["polarisation"] > 0.9
        return simulation.metrics()["predator_least_distance"]

    fleeing, staying = np.array([[least(alarm, seed) for seed in range(3)] for alarm in (2.0, 0.001)])
    assert (fleeing > 1.5 * staying).all() and fleeing.mean() > 0.5


def heap_run(seed, target):
    """Bluesim's scheduler: one fish at a time senses, decides and swims, while the others stand still."""
    rng = np.random.default_rng(seed)
    place = np.column_stack([rng.uniform(0.64, 1.14, (10, 2)), rng.uniform(1.16, 1.17, 10)])
    yaw, speeds, fins, means = (
        rng.uniform(-math.pi, math.pi, 10),
        np.zeros((10, 4)),
        np.zeros((10, 4)),
        np.zeros((1, 4)),
    )
    queue, spreads = sorted((rng.normal(0.5, 0.05), fish) for fish in range(10)), []
    while queue[0][0] < 120:
        time, fish = heapq.heappop(queue)
        offsets = np.delete(place, fish, axis=0) - place[fish]
        distance = np.minimum(np.linalg.norm(offsets, axis=1), target + 0.26)
        pull = np.mean(
            -(10 / distance * (12 * (target / distance) ** 12 - 12 * (target / distance) ** 6))[:, None] * offsets,
            axis=0,
        )
        bearing = math.degrees(math.remainder(math.atan2(pull[1], pull[0]) - yaw[fish], math.tau))
        turn = 0 if abs(bearing) < 10 else 0.5 + abs(bearing) / 155
        fins[fish, 1:] = (
            min(0.5 + np.linalg.norm(pull) / 250, 1) * (abs(bearing) < 35),
            turn * (bearing > 0),
            turn * (bearing < 0),
        )
        if abs(bearing) > 155:
            fins[fish, 2:] = 1.5
        if abs(pull[2]) > math.tan(math.radians(1)) * math.hypot(*pull[:2]):
            fins[fish, 0] = pull[2] < 0
        duration = rng.normal(0.5, 0.05)
        for _ in range(10):
            swim(fins[fish : fish + 1], duration / 10, speeds[fish : fish + 1], means)
            yaw[fish] += means[0, 3] * duration / 10
            planar = complex(*means[0, :2]) * np.exp(1j * yaw[fish])
            place[fish] = np.clip(
                place[fish] + np.array([planar.real, planar.imag, means[0, 2]]) * duration / 10, 0, [1.78, 1.78, 1.17]
            )
        heapq.heappush(queue, (time + duration, fish))
        if time > 90:
            spreads.append(np.linalg.norm(place[:, None] - place, axis=2).sum() / 90)
    return np.mean(spreads)


@pytest.mark.parametrize(("name", "target"), [("fish_dispersion", 1.0), ("fish_aggregation", 0.3)])
def test_outcomes_equal_those_of_a_one_at_a_time_heap(name, target):
    perfect = {"groups.fish.sensors.neighbours": PERFECT}
    ours = np.mean([mean_late(name, seed, "pair_distance", 90, 120, overrides=perfect) for seed in range(10)])
    assert ours == pytest.approx(np.mean([heap_run(seed, target) for seed in range(10)]), rel=0.1)


class Ticker(Controller):
    def arrays(self):
        return {"count": Array()}

    def act(self, readings):
        self.memory.count += 1
        return self.robots.commands_for(0, self.memory.count / 1000)


def test_ground_robots_can_have_their_own_clocks_too():
    simulation, robots = load(top={"step": 0.01}, count=20, controller={"type": Ticker, "period": 0.5, "jitter": 0.1})
    decided = np.diff([simulation.step() or robots.twist[:, 2] for _ in range(3000)], axis=0) > 5e-4
    periods = np.concatenate([np.diff(np.flatnonzero(column)) for column in decided.T]) * 0.01
    assert (periods.mean(), periods.std()) == pytest.approx((0.5, 0.05), abs=0.006)
    assert decided.sum(axis=1).max() < 8


OTHERS = [(6, 5, 5, 1.0), (7, 5.02, 5, 0), (4, 5.02, 8, 0), (5, 9.5, 5, 0)]


@pytest.mark.parametrize(
    ("settings", "distances"),
    [
        ({}, [1, 2, 3.16, 4.5]),
        ({"occlusion": 0.05}, [1, 3.16, 4.5]),
        ({"blind_spot": 0.05}, [1, 2, 4.5]),
        ({"range": 3.4}, None),
    ],
)
def test_each_filter_hides_whom_it_should(settings, distances):
    simulation, fish = tank([(5, 5, 5, 0), *OTHERS], {**PERFECT, **settings})
    if distances:
        seen = fish.read("neighbours")[0]
        assert np.linalg.norm(seen[seen[:, 4] >= 0, :3], axis=1) == pytest.approx(distances, abs=0.01)
        assert seen[0].tolist() == [1, 0, 0, 1, 0]
    else:
        fish.command([0.5, 0, 0, 0])
        counts = [(simulation.step() or fish.read("neighbours"))[0, :, 4].tolist().count(0) for _ in range(1000)]
        assert np.mean(counts) == pytest.approx(2 + 1 / (1 + math.exp(5 * (3.162 - 3.4))), abs=0.04)


def test_noise_is_within_five_percent_of_the_distance():
    simulation, fish = tank([(5, 5, 5, 0), (7, 5, 5, 0)], {**PERFECT, "noise": 0.1})
    fish.command([0.5, 0, 0, 0])
    errors = np.array([(simulation.step() or fish.read("neighbours"))[0, 0, :3] for _ in range(500)]) - [2, 0, 0]
    assert np.abs(errors).max(axis=0) == pytest.approx([0.1] * 3, abs=0.003)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("reflections", [True, False])
def test_raw_leds_parse_to_the_true_neighbours(seed, reflections):
    places = np.random.default_rng(seed).uniform([4, 4, 8.8, -3], [6, 6, 9.98, 3], (6, 4))
    _, raw = tank(places, {**PERFECT, "output": "leds", "reflections": reflections})
    for leds, depth, truth in zip(raw.read("neighbours"), raw.read("depth"), tank(places)[1].read("neighbours")):
        assert leds.any(axis=1).sum() == (30 if reflections else 15)
        np.testing.assert_allclose(parse_leds(leds, depth[0]), truth[:5, :4], atol=1e-6)


def test_fish_align_from_raw_leds():
    simulation = Simulation.load("fish_alignment", overrides={"groups.fish.sensors.neighbours.output": "leds"})
    simulation.step(1200)
    assert simulation.metrics()["polarisation"] > 0.95


def test_our_log_has_bluesims_layout_and_reads_back(tmp_path):
    assert sim("run", "fish_dispersion", "--duration", 10, "--bluesim-log", tmp_path / "run").returncode == 0
    meta, data = (
        json.loads((tmp_path / "run_meta.txt").read_text()),
        np.loadtxt(tmp_path / "run_data.txt", delimiter=","),
    )
    assert list(meta.values()) == ["dispersion", 10, 10, 2, [1780, 1780, 1170], 3000, 50, 50, 0.1]
    assert data.shape == (21, 80)
    assert data[0, 2:40:4].max() <= 10
    moved, by_speed = np.diff(data[:, :40], axis=0), (data[1:, 40:] + data[:-1, 40:]) / 4
    # The surface stops a rising fish between two rows.
    is_free = data[1:, :40] != 0
    np.testing.assert_allclose(moved[is_free], by_speed[is_free], atol=4)
    simulation = Simulation.load("fish_dispersion")
    simulation.step(200)
    np.testing.assert_allclose(
        read_bluesim(tmp_path / "run").pose[-1, :, :3], simulation.groups["fish"].position, atol=1e-5
    )
    (tmp_path / "run_data.txt").write_text("1,2,3\n")
    with pytest.raises(InputError, match=r"run_data\.txt: has 3 columns"):
        read_bluesim(tmp_path / "run")


def test_a_real_log_reads(samples):
    log = read_bluesim(samples / "bluesim/200510_162735_data.txt")
    assert log.pose.shape[:2] == (len(log.time), log.meta["Number of fishes"])
    assert ((log.pose[..., :3] >= 0) & (log.pose[..., :3] <= np.array(log.meta["Arena [mm]"]) / 1000)).all()
