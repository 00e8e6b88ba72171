"""What `make env` refuses before it builds anything."""

import os
import subprocess
import sys

import pytest

from support.worlds import ROOT


def make_env(folder, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "ROS_DISTRO"}
    command = [sys.executable, ROOT / "tools/make_env.py", "--folder", folder, *arguments]
    environment |= {"PIP_NO_INDEX": "1", **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_a_folder_of_other_files_is_not_emptied(tmp_path):
    (tmp_path / "notes.txt").touch()
    done = make_env(tmp_path)
    assert "is not a virtual environment" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_wheels_are_not_put_under_a_sourced_ros(tmp_path):
    done = make_env(tmp_path / "env", "--wheels", "kilted", ROS_DISTRO="jazzy", AMENT_PREFIX_PATH=str(tmp_path))
    assert "would hide the kilted wheels" in done.stderr
    assert not (tmp_path / "env").exists()


def test_an_rclpy_that_is_found_but_does_not_load_is_explained_at_once(tmp_path, domain):
    if "_ROS_WHEELS_BOOTSTRAP_COMPLETE" not in os.environ:
        pytest.skip("needs the rclpy wheels, which find their libraries by LD_LIBRARY_PATH alone")
    code = f"import sys; sys.path.insert(0, {str(ROOT / 'tools')!r}); import make_env; make_env.check_machine()"
    environment = os.environ | {"LD_LIBRARY_PATH": "", "ROS_DISTRO": "jazzy", "AMENT_PREFIX_PATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "cannot import rclpy (ImportError" in done.stderr
