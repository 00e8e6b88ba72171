"""Each template of `sim new` is a project that works as it is."""

import os
import shlex
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest
import yaml

from sim_node import InputError
from sim_node.cli.projects import new
from support.worlds import ROOT, sim


@pytest.mark.parametrize("template", ["robot", "swarm", "fish"])
def test_a_new_project_passes_its_own_test_and_is_never_overwritten(template, tmp_path):
    assert sim("new", "My Project", "--template", template, cwd=tmp_path).returncode == 0
    done = sim("test", "test.yaml", cwd=tmp_path / "My Project")
    assert done.returncode == 0, done.stdout + done.stderr
    with pytest.raises(InputError, match="exists already"):
        new(tmp_path / "My Project", template)


def test_a_new_ros_package_passes_its_workflows_test_command(domain, tmp_path):
    new(folder := tmp_path / "My Röbot", "ros")
    assert ET.parse(folder / "package.xml").findtext("name") == "my_robot"
    assert (folder / "resource/my_robot").is_file() and (folder / ".gitignore").is_file()
    assert not [path for path in folder.rglob("*") if path.is_file() and "PROJECT" in f"{path.name}{path.read_text()}"]
    steps = yaml.safe_load((folder / ".github/workflows/test.yml").read_text())["jobs"]["test"]["steps"]
    _, *words = shlex.split(next(step for step in steps if step.get("name") == "Test")["run"].splitlines()[-1])
    paths = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    command, environment = [sys.executable, *words], {**os.environ, "PYTHONPATH": paths}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout + done.stderr
    assert list((folder / steps[-1]["with"]["path"]).rglob("*.png"))


@pytest.mark.parametrize("name", ["3d", "x", "ロボット", "class", "json", "sim", "test"])
def test_a_name_that_would_break_the_package_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="Try my_"):
        new(tmp_path / name, "ros")
    assert not list(tmp_path.iterdir())
