"""Files that released versions wrote. They are never made again or edited: every later release must open them."""

import json
from pathlib import Path

import pytest

from sim_node import Recording, Simulation
from sim_node.recording.export.tables import export_csv
from sim_node.recording.format import current_versions
from sim_node.recording.recorded import RecordedPlayback
from sim_node.recording.verify import verify
from sim_node.scenario.trust import Trust

STORED = [
    pytest.param(listing.parent / name, expected, id=f"{listing.parent.name}/{name}")
    for listing in sorted(Path(__file__).parent.glob("version_*/expected.json"))
    for name, expected in json.loads(listing.read_text()).items()
]


@pytest.mark.parametrize(("path", "expected"), [each for each in STORED if each.id.endswith(".snapshot")])
def test_a_snapshot_opens_whole_and_goes_on(path, expected):
    simulation = Simulation.restore(path)
    assert (simulation.steps, simulation.digest()) == (expected["steps"], expected["digest"])
    assert {name: group.pose2d[:3].tolist() for name, group in simulation.groups.items()} == expected["poses"]
    simulation.step(10)
    simulation.reset()
    assert simulation.steps == 0


@pytest.mark.parametrize(("path", "expected"), [each for each in STORED if not each.id.endswith(".snapshot")])
def test_a_recording_loads_plays_and_exports(path, expected, tmp_path):
    recording, playback = Recording(path), RecordedPlayback(path)
    robots = recording.groups["robot"]
    assert expected == {
        "frames": len(recording.time),
        "digest": recording.digest,
        "names": list(robots.names),
        "last_pose": robots.pose2d[-1, 0].tolist(),
        "sensor": expected["sensor"],
        "last_reading": robots.read(expected["sensor"]).values[-1, 0].tolist(),
        "distance": recording.metrics()["distance"][-1],
        "changes": [change["kind"] for change in recording.changes()],
        "events": len(recording.events()),
    }
    assert playback.seek(len(playback) - 1).bodies.pose[0].tolist() == expected["last_pose"]
    export_csv(playback, tmp_path / "tables", force=False)
    assert (tmp_path / "tables" / f"robot.{expected['sensor']}.csv").is_file()


def test_a_recording_verifies_with_the_versions_that_made_it():
    recording = Recording(path := Path(__file__).parent / "version_1" / "eventful")
    if recording.versions != current_versions():
        pytest.skip(f"runs repeat only with the versions that they were made with: {recording.versions}")
    assert verify(path, Trust.of(())).digest == recording.digest
