import os

import pytest


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An install space with the user's package in it, as colcon lays one out."""

    def install(package):
        (tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True, exist_ok=True)
        (tmp_path / "share/ament_index/resource_index/packages" / package).touch()
        (tmp_path / "lib" / package).mkdir(parents=True)
        return tmp_path / "lib" / package

    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    return install
