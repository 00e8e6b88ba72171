import json
import os

import numpy as np
import pytest

from sim_node import Array, Controller, InputError, Observer, PluginError, Simulation
from sim_node.core import resources
from support.worlds import LIDAR, load, scenario, sim, write_yaml

AVOID = {"type": "avoid"}


def busy(physics="dynamic", **group):
    """Noisy, and so crowded that robots keep colliding."""
    sensors = {"scan": {**LIDAR, "noise": 0.02, "rate": 25}}
    robot = {"count": 200, "sensors": sensors, "drive": {"drift": {"linear": 0.1}}, **group}
    return scenario(top={"physics": physics}, controller={**AVOID, "distance": 0.16}, **robot)


def digest_after(source, steps, **options):
    simulation = Simulation.load(source, **options)
    simulation.step(steps)
    return simulation.digest()


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
def test_a_seed_gives_one_digest_in_any_process_with_any_number_of_threads(physics, tmp_path):
    path = write_yaml(tmp_path / "busy.yaml", busy(physics))
    other = sim("run", path, "--steps", 300, "--seed", 4, "--json", env={**os.environ, "PYTHONHASHSEED": "7"})
    result = json.loads(other.stdout)
    assert result["metrics"]["collisions"] > 100
    assert result["digest"] == digest_after(path, 300, seed=4, threads=1) == digest_after(path, 300, seed=4, threads=2)
    assert result["digest"] != digest_after(path, 300, seed=5)


def test_reset_equals_a_fresh_load():
    simulation = Simulation.load(busy(), seed=1)
    robots = simulation.groups["robot"]
    robots.command([1, 1])
    simulation.step(60)
    simulation.delete("robot_3")
    simulation.reset(seed=2)
    assert (simulation.time, len(robots)) == (0, 200)
    simulation.step(100)
    assert simulation.digest() == digest_after(busy(), 100, seed=2)


def test_looking_or_adding_a_sensor_changes_nothing_else():
    extra = {**busy()["groups"]["robot"]["sensors"], "extra": {**LIDAR, "noise": 0.1}}
    plain, watched, unwatched = (Simulation.load(each) for each in (busy(), busy(sensors=extra), busy(sensors=extra)))
    for _ in range(52):
        for simulation in (plain, watched, unwatched):
            simulation.step()
        watched.groups["robot"].read("extra")
    np.testing.assert_array_equal(plain.groups["robot"].pose2d, watched.groups["robot"].pose2d)
    assert watched.digest() == unwatched.digest()


def test_arrays_that_were_read_or_given_are_the_callers_own():
    simulation, robots = load(poses=[[0, 2, 0]], sensors={"scan": LIDAR})
    pose, scan, speeds = robots.pose2d, robots.read("scan"), np.array([[1.0, 0]])
    robots.command(speeds)
    speeds[:] = 0
    simulation.step(50)
    assert (pose[0, 0], scan[0, 0], simulation.time) == (0, 8, 1.0)
    np.testing.assert_allclose(robots.position, [[1, 2, 0]])


def test_an_outside_command_overrides_the_controller_for_one_robot_until_it_times_out():
    simulation, robots = load(poses=[[0, 1, 0], [0, 3, 0]], sensors={"scan": LIDAR}, controller=AVOID)
    robots.command([[-1, 0]], robots=[1], timeout=0.2)
    simulation.step(20)
    np.testing.assert_allclose(robots.pose2d[:, 0], [0.2, -0.2 + 0.1])


@pytest.mark.parametrize(("degrees", "turns"), [(45, True), (-45, True), (46, False), (-46, False)])
def test_avoid_looks_45_degrees_to_each_side_inclusive(degrees, turns):
    x, y = 0.4 * np.cos(np.radians(degrees)), 0.4 * np.sin(np.radians(degrees))
    top = {"objects": {"pin": {"poses": [[x, 2 + y, 0]], "body": {"radius": 0.002}}}}
    simulation, robots = load(top=top, poses=[[0, 2, 0]], sensors={"scan": LIDAR}, controller=AVOID)
    simulation.step()
    np.testing.assert_allclose(robots.twist, [[0, 0, 1.5] if turns else [0.5, 0, 0]], atol=1e-9)


@pytest.mark.parametrize("speeds", [[[1, 2, 3]], [[np.nan, 0]], "fast", [[1, 2], [3, 4]]])
def test_a_bad_command_is_refused(speeds):
    with pytest.raises(InputError, match="robot"):
        load()[1].command(speeds)


class Counter(Controller):
    def arrays(self):
        return {"calls": Array()}

    def act(self, readings):
        self.memory.calls += 1
        return self.robots.commands_for(0.0, self.memory.calls / 100)


def test_spawning_and_deleting_keep_everyone_elses_name_and_memory():
    simulation, robots = load(poses=[[0, 0, 0], [0, 2, 0]], sensors={"scan": LIDAR}, controller={"type": Counter})
    assert simulation.spawn("robot", [1, 2, 0], name="visitor") == "visitor"
    assert robots.read("scan")[1, 0] == pytest.approx(0.85)
    simulation.step(10)
    simulation.delete("robot_0")
    assert simulation.spawn("robot") == "robot_3"
    assert simulation.spawn("turtlebot4") == "turtlebot4_0"
    simulation.step()
    assert robots.names == ("robot_1", "visitor", "robot_3")
    np.testing.assert_allclose(robots.twist[:, 2], [0.11, 0.11, 0.01])


def test_a_refused_change_leaves_the_world_as_it_was():
    simulation, _ = load(poses=[[0, 0, 0], [2, 2, 0]])
    before = simulation.digest()
    for change, words in [
        (lambda: simulation.spawn("robot", [0.1, 0, 0]), "overlaps robot_0"),
        (lambda: simulation.spawn("robot", name="robot_1"), "taken"),
        (lambda: simulation.spawn("robot", name="9 lives"), "ROS would refuse"),
        (lambda: simulation.spawn("robots"), "Did you mean 'robot'"),
        (lambda: simulation.teleport("robot_0", [20, 0, 0]), "off the map"),
        (lambda: simulation.teleport("robot_0", [np.nan, 0, 0]), "finite"),
        (lambda: simulation.delete("robot_7"), "no robot or object"),
    ]:
        with pytest.raises(InputError, match=words):
            change()
    assert simulation.digest() == before


@pytest.mark.parametrize("physics", ["dynamic", "kinematic"])
def test_an_empty_world_steps_and_can_be_filled(physics):
    simulation, robots = load(top={"physics": physics}, count=0, sensors={"scan": LIDAR}, controller=AVOID)
    simulation.step(6)
    assert robots.read("scan").shape == (0, 360)
    simulation.spawn("robot", [0, 2, 0])
    simulation.step(50)
    assert robots.pose2d[0, 0] == pytest.approx(0.5)


def test_a_controller_decides_at_its_period():
    simulation, robots = load(controller={"type": Counter, "period": 0.1})
    simulation.step(50)
    assert robots.twist[0, 2] == pytest.approx(0.10)


class Broken(Controller):
    def act(self, readings):
        return np.array([[0, 0], [np.nan, 0]]) if self.robots.count == 2 else readings["sacn"]


@pytest.mark.parametrize(("count", "words"), [(2, "Broken of robot_1 failed at step 0"), (3, "Did you mean 'scan'")])
def test_a_failing_controller_is_named(count, words):
    simulation, _ = load(count=count, sensors={"scan": LIDAR}, controller={"type": Broken})
    with pytest.raises(PluginError, match=words):
        simulation.step()


class Conveyor(Observer):
    def arrays(self):
        return {"returns": Array()}

    def after_step(self):
        if self.world.bodies.pose[0, 0] > 1:
            self.world.teleport("robot_0", [0, 2, 0])
            self.state.returns += 1

    def metrics(self):
        return {"returns": self.state.returns}


def test_observers_change_the_world_and_add_metrics():
    observers = [{"type": Conveyor}, {"type": "visits", "zone": "half"}]
    simulation, robots = load(
        top={"observers": observers, "zones": {"half": {"box": [0.5, 0, 2, 4]}}}, poses=[[0, 2, 0]]
    )
    robots.command([1.01, 0])
    simulation.step(200)
    assert simulation.metrics()["returns"] == 4
    assert simulation.metrics()["half_seconds"] == pytest.approx(2.0, abs=0.1)


@pytest.mark.parametrize("name", resources.scenarios())
def test_every_built_in_scenario_runs_and_repeats(name):
    assert digest_after(name, 20) == digest_after(name, 20) != digest_after(name, 0)


def test_the_racers_lap_without_touching_anything():
    simulation = Simulation.load("race")
    simulation.step(1750)
    assert simulation.metrics()["collisions"] == 0
    assert simulation.metrics()["distance"] > 3 * 90


def test_mean_speed_counts_each_robot_for_as_long_as_it_has_been_there():
    simulation, robots = load(poses=[[0, 0, 0]])
    robots.command([0.5, 0])
    simulation.step(100)
    simulation.spawn("robot")
    assert simulation.metrics()["mean_speed"] == pytest.approx(0.5)


def test_null_removes_a_group():
    assert list(Simulation.load("crowd", overrides={"groups.people": None}).groups) == ["robot"]
    assert list(Simulation.load({"include": ["crowd"], "groups": {"robot": None}}).groups) == ["people"]


def test_two_projects_may_each_have_a_module_of_one_name(tmp_path):
    loaded = []
    for speed in (0.1, 0.2):
        (folder := tmp_path / str(speed)).mkdir()
        code = f"import sim_node\nclass Go(sim_node.Controller):\n    def act(self, _):\n        return [{speed}, 0]\n"
        (folder / "namesake.py").write_text(code)
        world = scenario(poses=[[0, 2, 0]], controller={"type": "namesake:Go"})
        loaded.append(Simulation.load(write_yaml(folder / "w.yaml", world)))
    for simulation in loaded:
        simulation.reset()
        simulation.step(50)
    assert [simulation.groups["robot"].pose2d[0, 0] for simulation in loaded] == pytest.approx([0.1, 0.2])
