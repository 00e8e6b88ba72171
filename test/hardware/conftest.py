import pytest

from support.driving import ROBOT, drive_into_bag

for module in ("rosbags", "scipy", "matplotlib", "jinja2"):
    pytest.importorskip(module, reason="needs the extra `hardware`")


@pytest.fixture(scope="session")
def bag(tmp_path_factory):
    """Do not change it."""
    return drive_into_bag(tmp_path_factory.mktemp("driven"), ROBOT, seconds=30, step=0.05)
