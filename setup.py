import os
from pathlib import Path

from setuptools import find_packages, setup


def shared(folder: str) -> list[tuple[str, list[str]]]:
    """One entry per subfolder, because colcon keeps only the base name of each file."""
    files: dict[str, list[str]] = {}
    for path in sorted(Path(folder).rglob("*.*")):
        if path.is_file() and "__pycache__" not in path.parts:
            files.setdefault(f"share/sim/{path.parent.as_posix()}", []).append(path.as_posix())
    return list(files.items())


# apt's OpenCV has no pip metadata, so `make env` says when it is there.
OPENCV = [] if os.environ.get("SIM_SYSTEM_OPENCV") else ["opencv-python-headless>=4.5"]
EXTRAS = {
    "batch": ["distributed", "jinja2", "matplotlib>=3.6", "scipy", "threadpoolctl"],
    "record": ["av>=12", "rosbags>=0.11"],
    "rl": ["gymnasium>=1.1", "pettingzoo>=1.25"],
    # The viewer's guard against other sites' pages hooks into parts of viser that are not public.
    "viewer": ["trimesh>=4", "viser>=1.1,<1.2"],
}

setup(
    name="sim",
    version="0.1.0",
    description="A fast, repeatable multi-robot simulator for ROS 2",
    license="Apache-2.0",
    maintainer="The sim maintainers",
    maintainer_email="maintainers@example.org",
    python_requires=">=3.10",
    packages=find_packages(include=["sim_node", "sim_node.*"]),
    package_data={"": ["*.c"], "sim_node": ["py.typed"], "sim_node.editor": ["page/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/sim"]),
        ("share/sim", ["package.xml"]),
        *shared("config"),
        *shared("launch"),
        *shared("maps"),
        # For the remedy that `sim ros` offers where there is no ROS.
        ("share/sim/requirements", ["requirements/ros-wheels.txt"]),
        ("share/sim/tools", ["tools/add_ros.py", "tools/generate_tf2_msgs.py"]),
        *shared("tools/tf2_msgs"),
    ],
    install_requires=[
        "numba>=0.58",
        "numpy>=1.21",
        "psutil>=5.9",
        "pydantic>=2.5,<3",
        "pymunk>=7.4,<8",
        "PyYAML>=5.4",
        "rich>=13",
        "shapely>=2.0",
        "svgelements>=1.9",
        "typer>=0.12",
        *OPENCV,
    ],
    extras_require={
        **EXTRAS,
        "all": sorted({package for extra in EXTRAS.values() for package in extra}),
        "test": ["pytest"],
    },
    zip_safe=False,
    entry_points={
        "console_scripts": [
            "sim = sim_node.cli.entry:sim",
            "world = sim_node.cli.entry:world",
            "roam = sim_node.ros.examples.roam:main",
        ],
        "pytest11": ["sim = sim_node.testing.fixture"],
    },
)
