import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from sim_node import InputError, Simulation
from support.worlds import LIDAR, ROOT, load

# With its margin of 14 pixels, the 10 x 6 m room then has 40 pixels to the metre.
SIZE = 428


def red_robot(**top):
    return load(top=top, poses=[[0, 1, 0]], body={"color": "red"}, sensors={"scan": LIDAR})


def place_of(pixels, color=(255, 0, 0)):
    """x and y in metres of the middle of a colour."""
    row, column = np.argwhere(np.abs(np.asarray(pixels, int) - color).max(axis=2) < 40).mean(axis=0) + 0.5 - 14
    return -2 + column / 40, 5 - row / 40


def test_render_shows_the_world_as_it_is_now():
    simulation, _ = red_robot()
    first = simulation.render(SIZE)
    assert (first.shape, first.dtype) == ((268, SIZE, 3), np.uint8)
    simulation.teleport("robot_0", [6, 4, 0])
    simulation.define("zones", "mat", {"circle": [3, 0, 0.5], "color": "blue"})
    later = simulation.render(SIZE, scans=False)
    np.testing.assert_allclose([place_of(first), place_of(later)], [(0, 1), (6, 4)], atol=0.05)
    np.testing.assert_allclose(place_of(later, (0, 0, 255)), (3, 0), atol=0.05)
    simulation.reset()
    first_again = simulation.render(SIZE)
    assert np.array_equal(first_again, first) and not np.shares_memory(first_again, first)
    assert not np.array_equal(simulation.render(SIZE, scans=False), first)
    assert np.array_equal(Image.open(io.BytesIO(simulation._repr_png_())), simulation.render())


def test_the_name_of_a_zone_at_the_edge_is_shown_whole():
    def letters(x):
        simulation, _ = red_robot(zones={"a_long_name": {"box": [x, 3, x + 0.5, 4]}})
        # The rows of the name, between the zone's upper and lower edges.
        pixels = simulation.render(SIZE, scans=False)[58:74].astype(int)
        return np.ptp(np.flatnonzero((pixels[:, :, 1] - pixels[:, :, 0] > 60).any(axis=0)))

    assert letters(7.5) >= letters(0) - 5 > 60


def test_looking_does_not_change_the_run():
    settings = {"groups.robot.sensors.scan.noise": 0.05, "groups.robot.count": 4, "map": "arena"}
    watched, unwatched = (Simulation.load("swarm", overrides=settings) for _ in range(2))
    watched.render(100)
    watched.animate(1.3, size=100)
    unwatched.step(65)
    assert watched.digest() == unwatched.digest()


@pytest.mark.parametrize(("duration", "speed", "plays"), [(1, None, 1), (2, 4, 0.5), (0.2, 0.1, 2), (12, None, 10)])
def test_an_animation_plays_at_its_speed(duration, speed, plays, tmp_path):
    simulation, _ = red_robot()
    animation = simulation.animate(duration, speed, size=100, scans=False)
    assert animation.times[[0, -1]].tolist() == pytest.approx([0, duration]) == [0, simulation.time]
    for name in ("a.gif", "a.webp"):
        animation.save(tmp_path / name)
        with Image.open(tmp_path / name) as image:
            total = 0
            for frame in range(image.n_frames):
                image.seek(frame)
                image.load()
                total += image.info["duration"]
        assert total / 1000 == pytest.approx(plays + 0.05, abs=0.011)


def test_the_inline_animation_shows_the_motion_across_a_spawn():
    simulation, robots = red_robot(timeline=[{"at": 0.5, "spawn": {"group": "turtlebot4", "pose": [6, 4, 0]}}])
    robots.command([2, 0])
    html = simulation.animate(1, size=SIZE)._repr_html_()
    with Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,(.+?)"', html)[1]))) as image:
        for frame, x in ((0, 0), (20, 2)):
            image.seek(frame)
            np.testing.assert_allclose(place_of(image.convert("RGB")), (x, 1), atol=0.06)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda sim: sim.render(20), "size is a whole number of pixels from 100"),
        (lambda sim: sim.render((640, 480)), "size is a whole number"),
        (lambda sim: sim.animate(-1), "duration is a positive number"),
        (lambda sim: sim.animate(float("nan")), "duration is a positive number"),
        (lambda sim: sim.animate(1, speed=0), "speed is a positive number"),
        (lambda sim: sim.animate(3600, speed=1), "Raise the speed"),
    ],
)
def test_a_wrong_argument_is_refused_before_any_step(mistake, words):
    simulation, _ = red_robot()
    with pytest.raises(InputError, match=words):
        mistake(simulation)
    assert simulation.steps == 0


def test_the_example_notebook_runs_in_jupyter_and_shows_what_it_says(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples/first_steps.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [output.data for output in outputs if "data" in output]
    assert ["image/png" in each for each in shown] == [True, False, False, True]
    assert all("data:image/gif" in each["text/html"] for each in shown[1:3])
    laps = [float(each) for each in re.findall(r"best lap (\S+) s", "".join(each.get("text", "") for each in outputs))]
    assert np.isnan(laps[1]) and laps[0] > laps[2] > laps[3] > 9
