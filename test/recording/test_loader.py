"""What a recording gives back is what the run had."""

import numpy as np
import pytest
import yaml

from sim_node import InputError, Recorder, Recording, Simulation
from sim_node.recording import writer
from support.eventful import record_eventful
from support.worlds import LIDAR, load


@pytest.mark.parametrize("part_bytes", [1, writer.PART_BYTES])
def test_bodies_are_followed_by_name_through_spawns_deletes_resets_and_restores(tmp_path, monkeypatch, part_bytes):
    monkeypatch.setattr(writer, "PART_BYTES", part_bytes)
    simulation, poses = record_eventful(tmp_path / "r")
    recording = Recording(tmp_path / "r")
    robots = recording.groups["robot"]
    assert robots.names == ("robot_0", "robot_1", "guest")
    assert recording.time == pytest.approx(0.02 * np.arange(91))
    expected = [[then.get(name, [np.nan] * 3) for name in robots.names] for then in poses]
    np.testing.assert_array_equal(robots.pose2d, expected)
    np.testing.assert_array_equal(robots.present, ~np.isnan(robots.position[..., 0]))
    assert np.flatnonzero(recording.objects["post"].present).tolist() == list(range(41, 51))
    assert (recording.complete, recording.digest, recording.seed) == (True, simulation.digest(), 5)
    assert robots.command_fields == simulation.groups["robot"].command_fields
    assert robots.commands[[0, 20], 0].tolist() == [[0, 0], [1, 0]]
    assert robots.read("scan").time == pytest.approx(0.1 * np.arange(19))

    changes = list(recording.changes())
    kinds = "command set throw spawn command save delete teleport define release reset command restore place"
    assert [change["kind"] for change in changes] == kinds.split()
    assert (changes[4]["robots"], changes[4]["values"].tolist(), changes[4]["time"]) == (["guest"], [[0.3, -1]], 0.4)
    assert changes[9]["robots"] == ["robot_1"]
    assert [event[1:] for event in recording.events()][:1] == [("entry", "door", "robot_0")]


def test_readings_and_metrics_are_the_live_ones_and_recording_changes_nothing(tmp_path):
    settings = {"count": 3, "sensors": {"scan": {**LIDAR, "noise": 0.02}}, "controller": {"type": "avoid"}}
    (recorded, _), (plain, robots) = load(**settings), load(**settings)
    with Recorder(recorded, tmp_path / "r"):
        recorded.step(50)
    scans, odometry, distances = [], [], []
    for _ in range(11):
        scans.append(robots.read("scan"))
        odometry.append(robots.read("odom"))
        distances.append(plain.metrics()["distance"])
        plain.step(5 * (plain.steps < 50))
    assert plain.digest() == recorded.digest()
    recording = Recording(tmp_path / "r")
    time, values = recording.groups["robot"].read("scan")
    assert values.dtype == np.float32 and np.array_equal(values, scans) and time == pytest.approx(np.arange(11) / 10)
    assert np.array_equal(recording.groups["robot"].read("odom").values[::5], odometry)
    assert recording.metrics()["distance"].tolist() == distances

    span = Recording(tmp_path / "r", 0.3, 0.5)
    assert span.time[[0, -1]].tolist() == [0.3, 0.5] and span.metrics()["distance"].tolist() == distances[3:6]
    assert np.array_equal(span.groups["robot"].read("scan").values, scans[3:6])
    with pytest.raises(InputError, match="runs from 0 to 1 s"):
        Recording(tmp_path / "r", start=2)


def test_sensors_and_frames_can_be_chosen(tmp_path):
    simulation, _ = load(sensors={"scan": LIDAR, "imu": {"type": "imu"}})
    with pytest.raises(InputError, match=r"no sensor 'scna'.*'scan'"):
        Recorder(simulation, tmp_path / "r", sensors=["scna"])
    assert not (tmp_path / "r").exists()
    with Recorder(simulation, tmp_path / "r", sensors=["robot.imu"], period=0.5):
        simulation.step(60)
    recording = Recording(tmp_path / "r")
    assert recording.time.tolist() == [0, 0.5, 1, 1.2] and recording.groups["robot"].sensors == ("imu", "odom")
    with pytest.raises(InputError, match="no sensor 'scan'"):
        recording.groups["robot"].read("scan")
    with pytest.raises(InputError, match="no group 'robots'"):
        recording.groups["robots"]


def test_the_readable_scenario_runs_the_same_world(tmp_path):
    simulation = Simulation.load("pushing", seed=4, overrides={"groups.robot.count": 3})
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(20)
    again = Simulation.load(tmp_path / "r" / "scenario.yaml")
    again.step(20)
    recording = Recording(tmp_path / "r")
    assert again.digest() == recording.digest
    assert recording.scenario["groups"] == yaml.safe_load((tmp_path / "r" / "scenario.yaml").read_text())["groups"]
    assert recording.versions["numpy"] == np.__version__


def test_nothing_is_overwritten_unasked(tmp_path):
    simulation, _ = load()
    (tmp_path / "notes.txt").write_text("mine")
    for force in (False, True):
        with pytest.raises(InputError, match="holds other files"):
            Recorder(simulation, tmp_path, force=force)
        with pytest.raises(InputError, match="is a file"):
            Recorder(simulation, tmp_path / "notes.txt", force=force)
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(9)
    (tmp_path / "r" / "notes.txt").write_text("also mine")
    with pytest.raises(InputError, match="holds a recording already"):
        Recorder(simulation, tmp_path / "r")
    assert len(Recording(tmp_path / "r").time) == 10
    with Recorder(simulation, tmp_path / "r", force=True):
        simulation.step(2)
    assert Recording(tmp_path / "r").time.tolist() == [0.18, 0.2, 0.22]
    assert (tmp_path / "r" / "notes.txt").read_text() == "also mine"
