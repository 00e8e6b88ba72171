"""rviz2 itself, on a virtual screen."""

import os
import shutil
import subprocess

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from PIL import ImageGrab

from support.upstream import needs, ros2_launch

pytestmark = [needs("rviz2"), pytest.mark.skipif(not shutil.which("Xvfb"), reason="needs Xvfb")]


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen:
        yield f":{screen.stdout.readline().strip()}"
        screen.terminate()


@pytest.mark.parametrize("tf", ["shared", "per_robot"])
def test_it_shows_the_scans_of_all_three_robots(display, ros, tf, tmp_path):
    (tmp_path / "world.yaml").write_text(f"include: swarm\nros: {{tf: {tf}}}")
    arguments = [f"scenario:={tmp_path / 'world.yaml'}", "robots:=3"]
    launch = ros2_launch(ros, "swarm", *arguments, env={**os.environ, "DISPLAY": display})

    def shows_every_scan():
        ros.spin_for(1)
        pixels = np.asarray(ImageGrab.grab(xdisplay=display), int)[:, 450:, :3]
        colors = [(255, 255, 38), (38, 192, 255), (255, 38, 128)]
        return all((np.abs(pixels - color).max(axis=2) < 6).sum() > 300 for color in colors)

    ros.until(shows_every_scan)
    # rviz2 says that of its own map shader under Mesa, and draws the map regardless.
    assert [line for line in launch.output.splitlines() if "ERROR" in line and "glsl120" not in line] == []
