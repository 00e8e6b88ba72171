import csv

import numpy as np
import pytest

from sim_node import InputError, Observer, Recorder, Recording, read_bluesim
from sim_node.recording.export.bluesim import export_bluesim
from sim_node.recording.export.tables import export_csv
from sim_node.recording.opening import open_playback
from support.eventful import record_eventful
from support.worlds import load, sim


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_tables_hold_the_loaders_numbers(tmp_path):
    record_eventful(tmp_path / "r")
    export_csv(open_playback(tmp_path / "r"), tmp_path / "tables", force=False)
    recording, tables = Recording(tmp_path / "r"), tmp_path / "tables"
    robots = recording.groups["robot"]
    guest = [row for row in rows(tables / "trajectories.csv") if row["name"] == "guest"]
    there = robots.present[:, 2]
    assert [[float(row[key]) for key in ("x", "y", "yaw")] for row in guest] == robots.pose2d[there, 2].tolist()
    assert [float(row["time"]) for row in guest] == recording.time[there].tolist()
    scans, series = [row for row in rows(tables / "robot.scan.csv") if row["name"] == "robot_1"], robots.read("scan")
    assert np.array_equal([np.float32(row["scan_3"]) for row in scans], series.values[:, 1, 3])
    assert [float(row["time"]) for row in scans] == series.time.tolist()
    assert [float(row["distance"]) for row in rows(tables / "metrics.csv")] == recording.metrics()["distance"].tolist()
    assert rows(tables / "commands.csv")[3] == {
        "time": "0.0",
        "name": "robot_1",
        "to": "drive",
        "column": "1",
        "value": "1.0",
    }
    assert len(rows(tables / "events.csv")) == len(recording.events()) > 0


def test_a_name_is_no_formula_and_a_file_is_not_replaced_unasked(tmp_path):
    class Sly(Observer):
        def metrics(self):
            return {"=1+1": 2.0}

    simulation, _ = load(top={"observers": [{"type": Sly}]})
    Recorder(simulation, tmp_path / "r").close()
    playback, out = open_playback(tmp_path / "r"), tmp_path / "out"
    export_csv(playback, out, force=False)
    assert rows(out / "metrics.csv")[0]["'=1+1"] == "2.0"
    (out / "trajectories.csv").write_text("mine")
    for taken in (out, out / "trajectories.csv"):
        with pytest.raises(InputError, match="exists already"):
            export_csv(playback, taken, force=False)
    with pytest.raises(InputError, match="needs fish"):
        export_bluesim(playback, out / "log", force=True)
    assert (out / "trajectories.csv").read_text() == "mine" and len(list(out.iterdir())) == 2
    export_csv(playback, out, force=True)
    assert len(rows(out / "trajectories.csv")) == 1


def test_a_bluesim_log_equals_the_live_one_and_plays_back(tmp_path):
    run = sim("run", "fish_fountain", "--duration", 4, "--record", "r", "--bluesim-log", "live", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    export_bluesim(open_playback(tmp_path / "r"), tmp_path / "later" / "log", force=False)
    for end in ("_meta.txt", "_data.txt"):
        assert (tmp_path / "later" / f"log{end}").read_text() == (tmp_path / f"live{end}").read_text()
    playback, recording = open_playback(tmp_path / "later"), Recording(tmp_path / "r")
    bodies = playback.seek(len(playback) - 1).bodies
    expected = np.vstack([each.position[-1] for each in (*recording.groups.values(), *recording.objects.values())])
    np.testing.assert_allclose(np.column_stack([bodies.pose[:, :2], bodies.z]), expected, atol=1e-5)
    assert playback.times[-1] == 4


def test_bluesims_own_log_plays(samples):
    playback = open_playback(samples / "bluesim")
    log, world = read_bluesim(samples / "bluesim/200510_162735"), playback.seek(7)
    assert np.array_equal(world.bodies.z, log.pose[7, :, 2]) and world.map.is_open(world.bodies.pose[:, :2]).all()


def test_a_video_shows_the_robot_where_it_was(tmp_path):
    av = pytest.importorskip("av", reason="needs the record extra")
    simulation, robots = load(poses=[[-1, 2, 0]], body={"radius": 0.4, "color": "#ff0000"})
    with Recorder(simulation, tmp_path / "r"):
        robots.command([2.0, 0.0])
        simulation.step(200)
    done = sim("export", "r", "--out", "run: 1.MP4", "--size", 329, "--speed", 4, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    with av.open(str(tmp_path / "run: 1.MP4")) as video:
        pictures = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]
        assert (video.streams.video[0].codec_context.name, video.streams.video[0].average_rate) == ("h264", 30)
    columns = [np.nonzero(picture[..., 0] - picture[..., 1] > 180)[1].mean() for picture in pictures]
    # The room runs from -2 to 8 m, over all but two margins of 14 pixels.
    assert len(pictures) == 31 and (np.array(columns) - 14) / 30.1 - 2 == pytest.approx(
        np.linspace(-1, 7, 31), abs=0.15
    )
