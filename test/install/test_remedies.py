"""What sim says where a part is not installed. tools/check_wheel.py follows the advice in new environments."""

import importlib.metadata
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sim_node import InputError
from sim_node.core.optional import require_extra
from support.worlds import ROOT, sim


def python(*arguments, cwd=ROOT, without=(), **variables):
    environment = {name: value for name, value in os.environ.items() if name not in without} | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)


def sim_ros_without_rclpy(**options):
    done = python("-c", "import sys; sys.modules['rclpy'] = None; import sim_node.cli.entry as e; e.world()", **options)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    return line


def command_in(message):
    return shlex.split(re.search(r"[Rr]un `(.+?)`", message)[1])


@pytest.mark.parametrize(("extra", "names"), [("viewer", {"viser"}), ("record", {"av", "rosbags"})])
def test_a_missing_extra_names_its_packages_for_this_python_and_never_the_name_sim(extra, names):
    with pytest.raises(InputError) as refusal:
        require_extra(extra, "this", "not_installed")
    command = command_in(str(refusal.value))
    packages = {re.match(r"[\w-]*", word)[0] for word in command[command.index("install") + 1 :]}
    assert sys.executable in command
    assert names <= packages
    assert not {"sim", "numba", "distributed"} & packages
    assert f"numpy=={importlib.metadata.version('numpy')}" in command


def test_without_ros_the_remedy_is_a_script_that_is_there():
    interpreter, script = command_in(sim_ros_without_rclpy(without=["ROS_DISTRO"]))
    assert interpreter == sys.executable
    assert Path(script).is_file()


def test_with_a_distribution_sourced_the_remedy_is_its_package(tmp_path):
    line = sim_ros_without_rclpy(ROS_DISTRO="humble", AMENT_PREFIX_PATH=str(tmp_path))
    assert command_in(line) == ["sudo", "apt", "install", "ros-humble-rclpy"]


def test_an_rclpy_that_cannot_find_its_libraries_is_explained(domain):
    if "_ROS_WHEELS_BOOTSTRAP_COMPLETE" not in os.environ:
        pytest.skip("needs the rclpy wheels, which find their libraries by LD_LIBRARY_PATH alone")
    done = sim("ros", "--duration", 0.1, env={**os.environ, "LD_LIBRARY_PATH": ""})
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "finds rclpy but cannot load it" in line


def test_the_rclpy_wheels_are_not_added_to_a_system_python():
    base = Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info))
    offline = {**os.environ, "PIP_NO_INDEX": "1"}
    done = subprocess.run([base, ROOT / "tools/add_ros.py"], env=offline, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "an environment of their own" in done.stderr


@pytest.mark.parametrize("packages", ["lib/python3/site-packages", "local/lib/python3/dist-packages", "."])
@pytest.mark.parametrize("linked", [False, True])
def test_built_in_files_are_found_in_each_layout_of_an_install(packages, linked, tmp_path):
    prefix, store = tmp_path / "prefix é", tmp_path / "store"
    (prefix / "share/sim/config/scenarios").mkdir(parents=True)
    (prefix / "share/sim/package.xml").touch()
    # Another project's, in the folder that all packages share.
    (prefix / packages / "config/scenarios").mkdir(parents=True)
    home = (store if linked else prefix / packages) / "sim_node"
    shutil.copytree(ROOT / "sim_node/core", home / "core")
    shutil.copy(ROOT / "sim_node/__init__.py", home)
    if linked:
        (prefix / packages / "sim_node").symlink_to(home)
    code = "from sim_node.core.resources import share; print(share())"
    done = python("-S", "-c", code, cwd=tmp_path, PYTHONPATH=str(prefix / packages))
    assert done.stdout.strip() == str(prefix / "share/sim"), done.stderr
