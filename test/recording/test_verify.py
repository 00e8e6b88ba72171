"""Running a recording again, and looking at one without running the user's code."""

import numpy as np
import pytest

from sim_node import (
    Actuator,
    Array,
    Controller,
    Drive,
    InputError,
    Observer,
    PluginError,
    Recorder,
    Recording,
    Sensor,
    SimError,
    Simulation,
)
from sim_node.core import resources
from sim_node.plugins.sensors.lidar import Lidar
from sim_node.recording.recorded import RecordedPlayback
from sim_node.recording.verify import verify
from sim_node.scenario.trust import Trust
from support.eventful import record_eventful
from support.worlds import load, scenario, sim, write_yaml

NOBODY = Trust.of(())


@pytest.mark.parametrize("name", resources.scenarios())
def test_every_built_in_scenario_repeats_and_plays_back(name, tmp_path):
    simulation = Simulation.load(name, threads=1)
    group = next(iter(simulation.groups.values()))
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(6)
        group.command([0.1] * len(group.command_fields), [0], timeout=0.1)
        simulation.step(6)
    assert verify(tmp_path / "r", NOBODY).digest == simulation.digest()
    shown = RecordedPlayback(tmp_path / "r").seek(12)
    for array in ("pose", "z", "color", "solid"):
        assert np.array_equal(getattr(shown.bodies, array), getattr(simulation.engine.world.bodies, array))
    assert shown.fleets[group.name].drive.command_fields == tuple(group.command_fields)
    for name, sensor in shown.fleets[group.name].sensors.items():
        # Images and point clouds are recorded only when they are asked for.
        assert sensor.is_available == (sensor.info.projection is None)
        if sensor.is_available:
            np.testing.assert_array_equal(sensor.read(), group.read(name))
        assert sensor.info.columns == list(simulation.view.fleets[group.name].sensors[name].info.columns)


@pytest.mark.parametrize("period", [None, 0.7])
def test_every_kind_of_change_is_made_again(tmp_path, period):
    simulation, _ = record_eventful(tmp_path / "r", period=period)
    (tmp_path / "middle.snapshot").unlink()
    verdict = verify(tmp_path / "r", NOBODY)
    assert (verdict.steps, verdict.changes, verdict.digest, verdict.ending) == (90, 14, simulation.digest(), None)


def test_a_recording_may_begin_in_the_middle_of_a_heap(tmp_path):
    simulation, robots = load(count=30, top={"objects": {"box": {"count": 20, "body": {"box": [0.4, 0.3]}}}})
    robots.command([1.0, 0.1])
    simulation.step(200)
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(150)
    assert verify(tmp_path / "r", NOBODY).digest == simulation.digest()


def test_the_first_difference_is_named(tmp_path):
    class Moody(Controller):
        turn = 0.0

        def act(self, readings):
            return [0.5, self.turn * (readings["odom"][0, 0] > 0.095)]

    simulation, _ = load(controller={"type": Moody}, poses=[[1, 1, 0]])
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(30)
    with pytest.raises(InputError, match="would run the module"):
        verify(tmp_path / "r", NOBODY)
    Moody.turn = 1e-9
    with pytest.raises(SimError, match=r"differs at step 11 \(0.22 s\): robot_0 is at .* plug-ins are unchanged"):
        verify(tmp_path / "r", Trust.of(Moody))


def test_a_difference_that_moves_nothing_shows_in_the_digest(tmp_path):
    class Tally(Observer):
        gain = 1

        def arrays(self):
            return {"total": Array()}

        def after_step(self):
            self.state.total += self.gain

    simulation, _ = load(top={"observers": [{"type": Tally}]})
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(250)
    Tally.gain = 2
    with pytest.raises(SimError, match=r"differs at step 100 .*digest"):
        verify(tmp_path / "r", Trust.of(Tally))


def test_a_failure_comes_again_and_the_run_goes_on_after_a_reset(tmp_path):
    class Fragile(Controller):
        limit = 0.1

        def act(self, readings):
            if readings["odom"][0, 0] > self.limit:
                raise ValueError("too far")
            return [0.0, 0.0]

    simulation, robots = load(controller={"type": Fragile}, poses=[[1, 1, 0]])
    with Recorder(simulation, tmp_path / "r"):
        robots.command([1.0, 0.0])
        with pytest.raises(PluginError) as failure:
            simulation.step(50)
        simulation.reset()
        simulation.step(3)
    verdict = verify(tmp_path / "r", Trust.of(Fragile))
    assert (verdict.failures, verdict.digest) == ([str(failure.value)], simulation.digest())
    Fragile.limit = 9
    with pytest.raises(SimError, match="no longer fails"):
        verify(tmp_path / "r", Trust.of(Fragile))


class Hover(Drive):
    command_fields = ("push",)

    @classmethod
    def limits(cls, params):
        return (1.0,)

    @classmethod
    def to_twist(cls, params, commands, twist_out):
        twist_out[:, 1] = commands[:, 0]


class Dice(Sensor):
    def reading(self):
        return Array((2, 3), np.int16)

    def sense(self, out):
        out[...] = self.rng.integers(1, 7, out.shape)


class Narrow(Lidar):
    class Params(Lidar.Params):
        beams: int = 7


class Horn(Actuator):
    pass


def test_a_users_plug_ins_are_played_back_without_their_code(tmp_path):
    sensors = {"dice": {"type": Dice}, "scan": {"type": Narrow}}
    simulation, robots = load(count=2, drive={"type": Hover}, sensors=sensors, actuators={"horn": {"type": Horn}})
    with Recorder(simulation, tmp_path / "r"):
        robots.command([0.5])
        robots.set("horn", 3)
        simulation.step(10)
    view = RecordedPlayback(tmp_path / "r").seek(10)
    fleet, live = view.fleets["robot"], simulation.view.fleets["robot"]
    assert all(cls.__module__.startswith("sim_node.") for cls in view.scenario.classes())
    assert fleet.sensors["scan"].info.rays == live.sensors["scan"].info.rays and list(fleet.info.actuators) == ["horn"]
    for name in ("dice", "scan"):
        assert np.array_equal(fleet.sensors[name].read(), robots.read(name))
    assert np.array_equal(fleet.odometry.odom_pose, robots.read("odom")[:, :3])
    assert Recording(tmp_path / "r").groups["robot"].read("dice").values.dtype == np.int16


def test_the_command_line_imports_a_module_only_to_verify_and_only_if_allowed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import pathlib, sim_node\npathlib.Path('imported').touch()\n"
        "class Go(sim_node.Controller):\n    def act(self, readings):\n        return [0.3, self.rng.random()]\n"
    )
    write_yaml(tmp_path / "w.yaml", scenario(controller={"type": "mine:Go"}))
    run = sim("run", "w.yaml", "--steps", 30, "--record", "my run é", "--save", "end.snapshot", cwd=tmp_path)
    (tmp_path / "imported").unlink()
    assert sim("export", "my run é", "--out", "paths.csv", cwd=tmp_path).returncode == 0
    for arguments in (["replay", "my run é", "--verify"], ["run", "end.snapshot"]):
        refused = sim(*arguments, cwd=tmp_path)
        assert refused.returncode == 2 and "--allow mine" in refused.stderr and refused.stderr.count("\n") == 1
    assert not (tmp_path / "imported").exists()
    verified = sim("replay", "my run é", "--verify", "--allow", "mine", cwd=tmp_path)
    assert verified.returncode == 0 and f"digest {run.stdout.split()[-1]} at step 30" in verified.stdout
    resumed = sim("run", "end.snapshot", "--allow", "mine.py", "--steps", 5, "--json", cwd=tmp_path)
    assert resumed.returncode == 0 and '"steps": 35' in resumed.stdout
