import importlib.util

import pytest

NEEDS = {"ros": "rclpy", "launch": "rclpy", "batch": "distributed"}


@pytest.fixture
def command(request, tmp_path):
    """Given by a test's parameter `name`: the words that run world.yaml in `tmp_path` for as long as it lasts."""
    name = request.getfixturevalue("name")
    if name in NEEDS and not importlib.util.find_spec(NEEDS[name]):
        pytest.skip(f"needs {NEEDS[name]}")
    if NEEDS.get(name) == "rclpy":
        request.getfixturevalue("domain")
    world = str(tmp_path / "world.yaml")
    return {
        "run": ["run", world, "--duration", "1e6"],
        "ros": ["ros", world],
        "serve": ["serve", world, "--port", "0"],
        "batch": ["batch", world, "--duration", "1e6", "--workers", "1", "--out", str(tmp_path / "results")],
        "launch": ["launch", f"scenario:={world}", "rviz:=false"],
    }[name]
