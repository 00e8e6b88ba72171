import json

import numpy as np
import pytest
import yaml

pytest.importorskip("rosbags", reason="needs the record extra")

from sim_node import Recorder, Recording, Simulation
from sim_node.recording.export.bag import export_bag
from sim_node.recording.opening import open_playback
from support.bags import read_bag
from support.eventful import record_eventful
from support.worlds import LIDAR, load


def exported(tmp_path, name="bag"):
    export_bag(open_playback(tmp_path / "r"), tmp_path / name, force=False)
    return read_bag(tmp_path / name)


def test_it_holds_the_run_with_stamps_that_keep_rising(tmp_path):
    record_eventful(tmp_path / "r")
    (messages, channels), robots = exported(tmp_path), Recording(tmp_path / "r").groups["robot"]
    assert [time for time, _, _ in messages["/clock"]] == [20_000_000 * step for step in range(1, 91)]
    for time, truth, _ in messages["/guest/ground_truth"]:
        place, stamp = truth.pose.pose.position, truth.header.stamp
        assert [place.x, place.y] == robots.pose2d[time // 20_000_000, 2, :2].tolist()
        assert stamp.sec * 10**9 + stamp.nanosec == time
    assert len(messages["/guest/ground_truth"]) == 10
    assert np.array_equal([scan.ranges for _, scan, _ in messages["/robot_1/scan"]], robots.read("scan").values[1:, 1])
    commands = [(time, twist.linear.x, twist.angular.z) for time, twist, _ in messages["/robot_1/cmd_vel"]]
    assert commands == [(0, 0.5, 1.0), (10**9, 0.7, 0.2)]
    assert list(messages["/robot_1/led"][0][1].data) == [1, 0, 0]
    assert json.loads(messages["/zone_events"][0][1].data)["name"] == "robot_0"
    assert channels["/map"][0] == "nav_msgs/msg/OccupancyGrid" and len(messages["/map"]) == 1
    durability = {topic: yaml.safe_load(channels[topic][1])[0]["durability"] for topic in ("/tf_static", "/tf")}
    assert durability == {"/tf_static": 1, "/tf": 2}
    listed = yaml.safe_load((tmp_path / "bag" / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (listed["storage_identifier"], listed["message_count"]) == ("mcap", sum(map(len, messages.values())))


@pytest.mark.parametrize(
    ("name", "topic"),
    [
        ("crowd", "/people/poses"),
        ("fish_fountain", "/fish_0/fins"),
        ("turtlebot3", "/battery_state"),
        ("first_field", "/markers"),
        ("race", "/tf"),
    ],
)
def test_every_message_of_other_worlds_decodes(tmp_path, name, topic):
    simulation = Simulation.load(name)
    group = next(iter(simulation.groups.values()))
    with Recorder(simulation, tmp_path / "r", period=0.5):
        group.command([0.1] * len(group.command_fields))
        simulation.step(round(1 / simulation.dt))
    messages, _ = exported(tmp_path, "one file.mcap")
    assert topic in messages and len(messages["/clock"]) == 2


def test_stacked_topics_and_sensors_left_out(tmp_path):
    simulation, robots = load(count=3, sensors={"scan": LIDAR, "imu": {"type": "imu"}}, ros={"topics": "stacked"})
    with Recorder(simulation, tmp_path / "r", sensors="imu"):
        robots.command([0.5, 0.1], [1])
        simulation.step(5)
    messages, _ = exported(tmp_path)
    assert "/robot/stacked/imu" in messages and "/robot/stacked/scan" not in messages
    np.testing.assert_equal(
        list(messages["/robot/stacked/commands"][0][1].data), [np.nan, np.nan, 0.5, 0.1, np.nan, np.nan]
    )
