import sys

import cv2
import numpy as np
import pytest

from sim_node import InputError, Simulation
from support.worlds import scenario, write_yaml

PLUGIN = """
from sim_node import Observer
import early_sibling

class Reporter(Observer):
    def metrics(self):
        import late_sibling
        return {"early": early_sibling.VALUE, "late": late_sibling.VALUE}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path[:])

    def make(value, has_plugin=True):
        folder = tmp_path / f"project_{value}"
        folder.mkdir()
        for name in ("early_sibling", "late_sibling"):
            (folder / f"{name}.py").write_text(f"VALUE = {value}\n")
        if has_plugin:
            (folder / "reporter.py").write_text(PLUGIN)
        return write_yaml(folder / "world.yaml", scenario(top={"observers": [{"type": "reporter:Reporter"}]}))

    return make


def test_each_project_gets_its_own_siblings_even_inside_a_function(project):
    for value in (1, 2):
        metrics = Simulation.load(project(value)).metrics()
        assert (metrics["early"], metrics["late"]) == (value, value)
    with pytest.raises(InputError, match="there is no module 'reporter'"):
        Simulation.load(project(3, has_plugin=False))


def test_a_file_inside_an_override_is_looked_for_in_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("plan.png", np.full((200, 300), 255, np.uint8))
    assert Simulation.load("swarm", overrides={"map": {"file": "plan.png"}}).view.map.bounds == (0, 0, 15, 10)
