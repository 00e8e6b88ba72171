"""What real bags have and ours do not. Each fault gives the same profile, or a message that names it."""

import copy
import math
import shutil

import numpy as np
import pytest

from sim_node import InputError
from sim_node.hardware.bag import ACKERMANN, typestore
from sim_node.hardware.compare import compare_with
from support.driving import ROBOT, drive_into_bag, fitted, read_log, wrong_settings
from support.rewritten_bags import EPOCH, Entry, entries_of, headers, shift_stamps, write_bag
from support.worlds import write_yaml


def on(topic, entries):
    return [entry for entry in entries if entry.topic == topic]


def without(entries, *topics):
    return [entry for entry in entries if entry.topic not in topics]


def seconds(entry):
    return (entry.time - EPOCH) / 1e9


@pytest.mark.parametrize("kind", ["ros1", "db3", "file alone", "no metadata"])
def test_each_way_of_storing_a_bag_gives_the_same_profile(kind, bag, tmp_path):
    path = write_bag(tmp_path / "Prüfung 1.bag", entries_of(bag), kind if kind in ("ros1", "db3") else "mcap")
    if kind == "no metadata":
        (path / "metadata.yaml").unlink()
    assert fitted(next(path.glob("*.mcap")) if kind == "file alone" else path)[0] == fitted(bag)[0]


def stamps_that_jump(entries):
    for entry in entries:
        shift_stamps(entry.message, 3600e9 * (seconds(entry) > 12) - 7200e9 * (seconds(entry) > 22))
    return "jump 2 times"


def no_stamps(entries):
    for header in (header for entry in entries for header in headers(entry.message)):
        header.stamp.sec = header.stamp.nanosec = 0
    return "latency cannot be told"


def spikes(entries):
    odometry = on("/odom", entries)
    odometry[200].message.pose.pose.position.x += 30
    odometry[300].message.pose.pose.position.y = math.nan
    for entry in odometry[400:]:
        entry.message.pose.pose.position.x -= 5
    return "4 spikes"


def lost_messages(entries):
    rng = np.random.default_rng(0)
    entries[:] = [each for each in entries if each.topic not in ("/odom", "/scan") or rng.random() > 0.1]
    entries[:] = [each for each in entries if each.topic != "/odom" or not 15 < seconds(each) < 17]
    return "1 gaps"


def a_filtered_copy_of_the_scan(entries):
    for entry in copy.deepcopy(on("/scan", entries)):
        entry.message.ranges = entry.message.ranges[:10]
        entries.append(Entry("/a_filtered_scan", entry.time, entry.message))
    return "/a_filtered_scan was left out"


def a_joystick_that_is_overruled(entries):
    for entry in copy.deepcopy(on("/cmd_vel", entries)):
        entry.message.linear.x = 0.1
        entries.append(Entry("/joy_vel", entry.time, entry.message))
    return "/cmd_vel was taken as the commands, and not /joy_vel"


@pytest.mark.parametrize(
    "fault",
    [stamps_that_jump, no_stamps, spikes, lost_messages, a_filtered_copy_of_the_scan, a_joystick_that_is_overruled],
)
def test_a_fault_is_named_and_changes_no_setting(fault, bag, tmp_path):
    entries = entries_of(bag)
    expected = fault(entries)
    profile, comments = fitted(write_bag(tmp_path / "bag", entries))
    assert wrong_settings(ROBOT, profile) == {} and expected in comments


def test_a_second_lidar_is_fitted_too(bag, tmp_path):
    entries = entries_of(bag)
    for entry in copy.deepcopy(on("/scan", entries)):
        entry.message.ranges, entry.message.header.frame_id = entry.message.ranges[:40], "rear"
        entries.append(Entry("/rear/scan", entry.time, entry.message))
    profile, comments = fitted(write_bag(tmp_path / "bag", entries))
    assert (profile["sensors"]["scan_2"]["beams"], profile["ros"]["remap"]) == (40, {"scan_2": "rear/scan"})
    assert "mount" not in profile["sensors"]["scan_2"] and "scan_2.mount needs TF" in comments


def test_the_options_choose_one_robot_of_two(bag, tmp_path):
    entries = []
    for name, scale in (("slow", 1), ("eager", 2)):
        for entry in entries_of(bag):
            if entry.topic == "/cmd_vel":
                entry.message.linear.x *= scale
            entries.append(Entry(f"/{name}{entry.topic}", entry.time, entry.message))
    path = write_bag(tmp_path / "bag", entries)
    profile, comments = fitted(path, odom="eager/odom")
    assert profile["drive"]["motors"]["gain"] == pytest.approx(0.5, 0.05) and "namespace, eager," in comments
    with pytest.raises(InputError, match=r"--odom /eagre/odom: .* '/eager/odom'"):
        read_log(path, odom="/eagre/odom")


def test_a_top_speed_that_was_never_reached_is_not_invented(tmp_path):
    bag = drive_into_bag(tmp_path, ROBOT, seconds=20, step=0.05, effort=0.5)
    profile, comments = fitted(bag)
    assert "max_speed" not in profile["drive"] and "drive.max_speed was never reached. It is at least 0.3" in comments
    # A profile to begin from keeps what the bag allows, and loses what the bag refutes.
    profile, comments = fitted(bag, "turtlebot3_burger")
    assert (profile["body"]["radius"], profile["drive"]["max_turn_rate"]) == (0.1, 2.84)
    assert 0.3 < profile["drive"]["max_speed"] < 0.4 and "which the profile now says" in comments


@pytest.mark.parametrize(("missing", "said"), [("/cmd_vel", "need commands"), ("/odom", "need odometry")])
def test_without_a_topic_the_rest_is_still_fitted(missing, said, bag, tmp_path):
    profile, comments = fitted(write_bag(tmp_path / "bag", without(entries_of(bag), missing)))
    assert "motors" not in profile["drive"] and profile["sensors"]["scan"]["beams"] == 180 and said in comments


def test_commands_that_the_robot_did_not_follow_are_not_fitted(bag, tmp_path):
    entries = entries_of(bag)
    commands = on("/cmd_vel", entries)
    for entry, message in zip(commands, [each.message for each in reversed(commands)]):
        entry.message = message
    profile, comments = fitted(write_bag(tmp_path / "bag", entries))
    assert "motors" not in profile["drive"] and "/cmd_vel does not explain the motion" in comments


def test_a_car_that_is_given_steering_angles(tmp_path):
    drive = {"type": "ackermann", "wheelbase": 0.33, "max_speed": 0.4, "max_steering": 0.4, "motors": {"delay": 0.15}}
    entries = entries_of(drive_into_bag(tmp_path, {"drive": drive, "ros": {"namespace": ""}}, seconds=30))
    types, header = typestore(False).types, on("/odom", entries)[0].message.header
    for entry in on("/cmd_vel", entries):
        speed, turn = entry.message.linear.x, entry.message.angular.z
        command = types["ackermann_msgs/msg/AckermannDrive"](
            math.atan(0.33 * turn / (speed or math.inf)), 0, speed, 0, 0
        )
        entry.topic, entry.message = "/drive", types[ACKERMANN](header, command)
    profile, _ = fitted(path := write_bag(tmp_path / "car", entries))
    assert wrong_settings({"drive": drive}, profile) == {}
    with pytest.raises(InputError, match="steering angles"):
        compare_with(read_log(path), "turtlebot3_burger", None, None, 0)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent", None, "no such file"),
        ("notes.txt", b"hello", "is no bag"),
        ("empty.db3", b"", "cannot be read as a bag"),
        ("cut.bag", b"#ROSBAG V2.0\n", "rosbag reindex"),
        ("cut.mcap", b"\x89MCAP0\r\n", "mcap recover"),
    ],
)
def test_what_is_no_bag_is_refused_by_name(name, content, message, tmp_path):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_log(tmp_path / name)


@pytest.mark.parametrize("kind", ["mcap", "db3", "ros1"])
def test_damaged_bytes_give_a_profile_or_an_input_error(kind, bag, tmp_path):
    written = write_bag(tmp_path / "any.bag", [each for each in entries_of(bag) if seconds(each) < 1], kind)
    path = written if kind == "ros1" else shutil.copy(next(written.glob(f"*.{kind}")), tmp_path / f"any.{kind}")
    rng, content, outcomes = np.random.default_rng(0), path.read_bytes(), set()
    for _ in range(25):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(len(damaged), size=10)] = rng.integers(256, size=10)
        path.write_bytes(damaged[: rng.integers(len(damaged)) if rng.random() < 0.2 else None].tobytes())
        try:
            outcomes.add(fitted(path)[0]["version"])
        except InputError as error:
            outcomes.add(str(error).partition(":")[0])
    assert outcomes == {1, str(path)}


def numbers_in(message):
    """Each float's holder and name."""
    for name, value in vars(message).items():
        if isinstance(value, float):
            yield message, name
        for part in value if isinstance(value, list) else [value]:
            yield from numbers_in(part) if hasattr(part, "__msgtype__") else ()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(8))
def test_wild_numbers_give_a_profile_that_can_be_compared(seed, bag, tmp_path):
    rng, entries = (
        np.random.default_rng(seed),
        [each for each in entries_of(bag) if 9 < seconds(each) < 14 or not seconds(each)],
    )
    for entry in entries:
        for holder, name in numbers_in(entry.message):
            if rng.random() < (0.3 if seed % 2 else 0.01):
                setattr(holder, name, rng.choice([math.nan, math.inf, -1e30, 1e-30, 0, -1, 1e6]).item())
    profile, _ = fitted(path := write_bag(tmp_path / "bag", entries))
    figures = compare_with(read_log(path), str(write_yaml(tmp_path / "robot.yaml", profile)), None, None, 0).figures()
    assert all(each is None or math.isfinite(each) for each in figures["simulated"].values())
