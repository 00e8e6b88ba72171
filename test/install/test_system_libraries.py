"""What setup.py asks of pip beside a system's libraries. tools/check_ubuntu.py installs it on the real versions."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from support.worlds import ROOT

# Runs setup.py as far as its call of setup(), which needs no setuptools in the new environment.
READ_REQUIREMENTS = """
import json, runpy, sys, types
show = lambda **keys: print(json.dumps(keys["install_requires"] + keys["extras_require"]["test"]))
sys.modules["setuptools"] = types.SimpleNamespace(setup=show, find_packages=lambda **_: [])
runpy.run_path("setup.py")
"""


@pytest.fixture
def requirements(tmp_path, monkeypatch):
    """Gives the versions that sim accepts of each package, where the system has modules of the given versions."""
    monkeypatch.syspath_prepend(ROOT / "tools")
    monkeypatch.delenv("SIM_SYSTEM_OPENCV", raising=False)
    from ubuntu_stand_in import copy_python

    python = copy_python(Path(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info)), tmp_path / "usr")

    def output(*command):
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()

    def read(sees_system=True, **modules):
        packages = Path(output(python, "-c", "import site; print(site.getsitepackages()[0])"))
        assert packages.is_relative_to(tmp_path)
        packages.mkdir(parents=True, exist_ok=True)
        for name, version in modules.items():
            (packages / f"{name}.py").write_text(f"__version__ = {version!r}" if version else "raise ImportError")
        output(python, "-m", "venv", "--without-pip", *["--system-site-packages"] * sees_system, tmp_path / "env")
        lines = json.loads(output(tmp_path / "env/bin/python", "-c", READ_REQUIREMENTS))
        return {each.name: each.specifier for each in map(Requirement, lines)}

    return read


@pytest.mark.parametrize(
    ("system", "accepted"),
    [("1.21.5", ["1.24.4"]), ("1.26.4", ["1.24.4", "1.26.4"]), ("2.3.4", ["2.3.4"])],
)
def test_numpy_stays_one_that_numba_and_the_systems_modules_accept(requirements, system, accepted):
    found = requirements(numpy=system, cv2="4.6.0")
    assert "opencv-python-headless" not in found
    offered = ["1.24.4", "1.26.4", "2.3.4", "2.4.6"]
    assert list(found["numpy"].filter(offered)) == accepted
    assert (system in found["numpy"]) == (system != "1.21.5")


@pytest.mark.parametrize("cv2", [None, "4.2.0"], ids=["broken", "too old"])
def test_without_a_usable_opencv_pip_brings_one_for_the_systems_numpy(requirements, cv2):
    opencv = requirements(numpy="1.26.4", cv2=cv2)["opencv-python-headless"]
    assert list(opencv.filter(["4.11.0.86", "4.12.0.88", "5.1.0.95"])) == ["4.11.0.86"]


def test_an_environment_that_does_not_see_the_system_is_not_held_back(requirements):
    found = requirements(sees_system=False, numpy="1.21.5", cv2="4.6.0")
    assert "2.4.6" in found["numpy"]
    assert "5.1.0.95" in found["opencv-python-headless"]


def test_the_test_extra_brings_a_pytest_of_its_own_that_starts_beside_launch_testing(requirements):
    assert list(requirements(pytest="9.0.2")["pytest"].filter(["7.4.4", "9.0.2", "9.0.3", "9.1.0"])) == ["9.0.3"]
