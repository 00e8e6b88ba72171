"""However a run ends, what it recorded opens."""

import errno
import os
import shutil
import signal
import subprocess
import time
import tracemalloc

import numpy as np
import pytest

from sim_node import InputError, Recorder, Recording, SimError
from sim_node.recording import writer
from sim_node.recording.verify import verify
from sim_node.scenario.trust import Trust
from support.worlds import LIDAR, SIM, load, scenario, write_yaml

# Only a failing test waits this long.
PATIENCE = 180
BUSY = {"count": 3, "sensors": {"scan": {**LIDAR, "noise": 0.01, "rate": 50}}, "controller": {"type": "avoid"}}


def wait_for(path):
    deadline = time.monotonic() + PATIENCE
    while not path.exists():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("command", "number"),
    [
        (["run", "--duration", "1e6", "--speed", "5"], signal.SIGINT),
        (["run", "--duration", "1e6", "--speed", "5"], signal.SIGKILL),
        (["serve", "--port", "0"], signal.SIGTERM),
    ],
)
def test_a_signal_leaves_it_whole_and_a_kill_leaves_it_readable(tmp_path, command, number):
    world = write_yaml(tmp_path / "w.yaml", scenario(**BUSY))
    with subprocess.Popen([*SIM, *command, world, "--record", tmp_path / "r"], stderr=subprocess.PIPE) as process:
        try:
            wait_for(tmp_path / "r" / "parts" / "000002.npz")
            process.send_signal(number)
            assert process.communicate(timeout=PATIENCE)[1] == b""
        finally:
            process.kill()
    recording, verdict = Recording(tmp_path / "r"), verify(tmp_path / "r", Trust.of(()))
    assert recording.complete == (number != signal.SIGKILL) == (verdict.ending is None) == bool(recording.digest)
    assert verdict.steps == len(recording.time) - 1 > 1


def test_what_a_paused_world_has_recorded_reaches_the_disk(tmp_path):
    simulation, _ = load()
    with Recorder(simulation, tmp_path / "r"):
        simulation.step()
        wait_for(tmp_path / "r" / "parts" / "000001.npz")
        assert Recording(tmp_path / "r").time.tolist() == [0, 0.02]


def test_a_full_disk_stops_the_recording_once_and_keeps_what_came_before(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writer, "PART_BYTES", 50_000)
    simulation, _ = load(**BUSY)
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(40)
        wait_for(tmp_path / "r" / "parts" / "000002.npz")
        monkeypatch.setattr(os, "fsync", full)
        with pytest.raises(SimError, match=r"No space left.*what was written before still opens"):
            simulation.step(1000)
        simulation.step(5)
    recording = Recording(tmp_path / "r")
    assert not recording.complete and verify(tmp_path / "r", Trust.of(())).steps == len(recording.time) - 1 > 1
    assert not list((tmp_path / "r").rglob(".*"))


def test_memory_stays_flat(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "PART_BYTES", 200_000)
    simulation, _ = load(**{**BUSY, "count": 10})
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(20)
        tracemalloc.start()
        simulation.step(700)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3e6 < 10e6 < Recording(tmp_path / "r").groups["robot"].read("scan").values.nbytes


def test_a_torn_last_part_is_left_out_and_any_other_is_named(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(writer, "PART_BYTES", 1)
    simulation, _ = load(**BUSY)
    with Recorder(simulation, tmp_path / "r"):
        simulation.step(5)
    whole, parts = Recording(tmp_path / "r").groups["robot"].pose2d, sorted((tmp_path / "r" / "parts").iterdir())
    parts[-1].write_bytes(parts[-1].read_bytes()[:300])
    torn = Recording(tmp_path / "r")
    assert not torn.complete and np.array_equal(torn.groups["robot"].pose2d, whole) and parts[-1].name in caplog.text
    parts[2].unlink()
    with pytest.raises(InputError, match=r"000002\.npz: no such file"):
        Recording(tmp_path / "r")
    shutil.rmtree(tmp_path / "r" / "parts")
    with pytest.raises(InputError, match="holds no frames"):
        Recording(tmp_path / "r")
    manifest = tmp_path / "r" / "recording.json"
    manifest.write_text(manifest.read_text().replace('"version": 3', '"version": 4', 1))
    with pytest.raises(InputError, match=r"has version 4.*Update sim"):
        Recording(tmp_path / "r")
    with pytest.raises(InputError, match="is no recording"):
        Recording(tmp_path)
