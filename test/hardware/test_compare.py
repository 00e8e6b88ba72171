"""The figures against closed forms, and the two commands as a user runs them."""

import json
import math

import numpy as np
import pytest

from sim_node import InputError, Simulation
from sim_node.hardware.compare import compare_with
from sim_node.hardware.drive_log import CommandLog
from sim_node.hardware.drive_model import DriveModel
from sim_node.hardware.motion import interpolate
from sim_node.hardware.page import page
from sim_node.hardware.playback import simulated_totals
from sim_node.hardware.profiles import on_an_empty_floor
from sim_node.scenario.description import merged
from support.driving import HALL, ROBOT, START, read_log
from support.rewritten_bags import entries_of, write_bag
from support.worlds import sim, write_yaml


@pytest.fixture
def hall(tmp_path):
    (tmp_path / "hall.json").write_text(json.dumps(HALL))
    return str(tmp_path / "hall.json")


def profile(folder, **changes):
    return str(write_yaml(folder / "robot.yaml", merged({"version": 1, **ROBOT}, changes)))


@pytest.mark.parametrize(
    ("kind", "shared"), [("differential", False), ("differential", True), ("omnidirectional", False)]
)
def test_the_fits_fast_model_moves_as_the_simulation_does(kind, shared, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.uniform(-1, 1, (20, 3)) * [1, kind == "omnidirectional", 2]
    model = DriveModel(commands := CommandLog(np.cumsum(rng.integers(5, 70, 20)) / 100, values, False), 0, 8)
    limits = {"max_speed": 0.6, "max_turn_rate": 1.5, "max_acceleration": 1.2, "max_turn_acceleration": 4}
    motors = {"delay": 0.123, "lag": 0.2, "dead_band": 0.2, "turn_dead_band": 0.4, "gain": 0.9, "shared_limit": shared}
    path = write_yaml(tmp_path / "robot.yaml", {"version": 1, "drive": {"type": kind, **limits, "motors": motors}})
    fast = interpolate(model.times - 0.123, model.times, model.totals({**limits, **motors, "cmd_timeout": 0.5}))
    robot = on_an_empty_floor({"profile": str(path)}, "--profile")
    assert simulated_totals(robot, commands, model.times, 0) == pytest.approx(fast, abs=1e-6)
    assert np.abs(fast[:, [0, 2]]).max(axis=0).min() > 0.1


def test_the_true_profile_leaves_no_gap_and_the_ideal_robot_does(bag, hall, tmp_path):
    figures = compare_with(read_log(bag), profile(tmp_path), hall, None, 0).figures()
    assert all(figures["simulated"][name] < 0.03 * ideal for name, ideal in figures["ideal"].items())
    scans = figures["scans"]["/scan"]
    # The median size of the difference between two draws of the noise.
    assert scans["median_range_error"] == pytest.approx(0.6745 * math.sqrt(2) * 0.02, 0.05)
    assert scans["agreeing"] > 0.99 and scans["simulated_misses"] == pytest.approx(scans["real_misses"], 0.05)


def test_a_robot_that_cannot_move_is_wrong_by_the_real_speed(bag, tmp_path):
    still = profile(tmp_path, drive={"motors": {"gain": 0, "turn_gain": 0}})
    figures = compare_with(log := read_log(bag, "10", "50%"), still, None, None, 0).figures()
    assert figures["simulated"]["speed_error"] == pytest.approx(figures["real"]["speed"])
    start, end = interpolate(np.array([10, 15]), log.motion.times, log.motion.poses)
    assert figures["simulated"]["final_position_error"] == pytest.approx(math.dist(start[:2], end[:2]), abs=0.15)


def test_a_lidar_in_the_wrong_place_shows(bag, hall, tmp_path):
    moved = profile(tmp_path, sensors={"scan": {"mount": [0.4, 0, 1.0]}})
    figures = compare_with(read_log(bag, None, "5"), moved, hall, None, 0).figures()
    assert figures["scans"]["/scan"]["median_range_error"] > 0.1 and "Most beams" in figures["notes"][-1]


def test_without_a_localizer_a_rough_start_is_enough(bag, hall, tmp_path):
    entries = [each for each in entries_of(bag) if each.topic != "/tf"]
    log = read_log(write_bag(tmp_path / "bag", entries), "25")
    with pytest.raises(InputError, match="--pose X Y YAW"):
        compare_with(log, profile(tmp_path), hall, None, 0)
    rough = tuple(np.add(START, [0.3, -0.2, 0.1]))
    assert compare_with(log, profile(tmp_path), hall, rough, 0).figures()["scans"]["/scan"]["agreeing"] > 0.99


def test_names_from_a_bag_stay_text(bag, hall, tmp_path):
    entries = entries_of(bag)
    for entry in entries:
        entry.topic = entry.topic.replace("/scan", "/<script>$x$\n")
    text = page(compare_with(read_log(write_bag(tmp_path / "<b>", entries), "27"), profile(tmp_path), hall, None, 0))
    assert "<script>" not in text and "<b>" not in text and "&lt;script&gt;" in text and text.count("<img") == 3


def test_the_commands_replace_no_file_but_their_own_page(bag, tmp_path):
    done = sim("fit", bag, "--end", "60%", "--out", "robot.yaml", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and "drive.motors: delay 0.1" in done.stdout
    compare, before = (
        ["compare", bag, "--profile", "robot.yaml", "--start", "60%"],
        (tmp_path / "robot.yaml").read_text(),
    )
    for arguments in (["fit", bag], compare):
        refused = sim(*arguments, "--out", "robot.yaml", cwd=tmp_path)
        assert refused.returncode == 2 and "--force" in refused.stderr
    assert (tmp_path / "robot.yaml").read_text() == before
    alone = Simulation.load(tmp_path / "robot.yaml")
    assert alone.groups["robot"].read("scan").shape == (1, 180) and not alone.scenario.plans["robot"].ros.namespace
    assert "Turn rate" in sim(*compare, cwd=tmp_path).stdout
    figures = json.loads(sim(*compare, "--json", cwd=tmp_path).stdout)
    assert figures["simulated"]["speed_error"] < 0.1 * figures["ideal"]["speed_error"]


@pytest.mark.parametrize("span", [("soon", None), ("-1", None), ("60%", "10"), ("99", None), (None, "nan")])
def test_a_span_that_leaves_nothing_is_refused(span, bag):
    with pytest.raises(InputError, match=r"--start|--end"):
        read_log(bag, *span)
