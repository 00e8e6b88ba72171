import csv

import numpy as np
import pytest

from sim_node import Recorder, Recording
from sim_node.recording.export.tables import export_csv
from sim_node.recording.recorded import RecordedPlayback
from support.worlds import load


@pytest.fixture
def recorded(tmp_path):
    """Three robots drive at 1 m/s toward a wall 7 m away, so a range says when it was taken."""
    faults = [
        {"type": "sensor_dropout", "robot": "robot_1", "start": 0.25, "duration": 0.4},
        {"type": "sensor_latency", "robot": "robot_2", "delay": 0.3},
    ]
    scan = {"type": "lidar", "beams": 1, "rate": 10}
    simulation, robots = load(top={"faults": faults}, poses=[[1, y, 0] for y in (0, 2, 4)], sensors={"scan": scan})
    with Recorder(simulation, tmp_path / "run"):
        robots.command([1, 0])
        simulation.step(50)
    return tmp_path / "run"


def test_each_reading_is_given_once_at_the_time_that_it_was_taken(recorded, tmp_path):
    times, values = Recording(recorded).groups["robot"].read("scan")
    np.testing.assert_allclose(times, np.arange(11) / 10)
    present = ~np.isnan(values[..., 0])
    assert present.sum(axis=0).tolist() == [11, 7, 8]
    np.testing.assert_allclose((values[..., 0] + times[:, None])[present], 7, atol=1e-5)

    export_csv(RecordedPlayback(recorded), tmp_path / "out", force=False)
    rows = list(csv.reader((tmp_path / "out" / "robot.scan.csv").read_text().splitlines()))[1:]
    assert len(rows) == present.sum()
    assert [float(time) + float(value) for time, _, value in rows] == pytest.approx([7] * len(rows), abs=1e-5)


def test_force_removes_an_earlier_exports_tables_and_nothing_else(recorded, tmp_path):
    out = tmp_path / "out"
    export_csv(RecordedPlayback(recorded), out, force=False)
    (out / "my.notes.csv").write_text("a,b\n")
    simulation, _ = load()
    with Recorder(simulation, tmp_path / "other"):
        simulation.step(5)
    export_csv(RecordedPlayback(tmp_path / "other"), out, force=True)
    assert sorted(path.name for path in out.iterdir()) == ["metrics.csv", "my.notes.csv", "trajectories.csv"]
