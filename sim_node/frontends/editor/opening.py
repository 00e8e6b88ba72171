"""Which files the editor opens, and what a new one starts as."""

from __future__ import annotations

import os
from pathlib import Path

from sim_node.core import resources
from sim_node.core.errors import InputError
from sim_node.io.files import DISK
from sim_node.maps import images
from sim_node.maps.polygon_files import is_nav2_data, is_svg, parse_map_text

SUFFIXES = (".json", ".svg", ".yaml", ".yml")
PIXELS = "is an image map, and the editor draws polygons. Change its pixels in an image editor."

JSON_TEMPLATE = """\
{
  "x_margin": [0, 40],
  "y_margin": [0, 30],
  "obstacles": [
    [[17, 12], [23, 12], [23, 18], [17, 18]]
  ],
  "robot_spawn_zones": [
    [[2, 2], [2, 6], [6, 6]]
  ],
  "robot_goal_zones": [
    [[34, 24], [34, 28], [38, 28]]
  ],
  "ped_spawn_zones": [],
  "ped_goal_zones": [],
  "ped_crowded_zones": [],
  "robot_routes": [
    {"spawn_id": 0, "goal_id": 0, "waypoints": [[8, 5], [28, 9], [34, 22]]}
  ],
  "ped_routes": []
}
"""
SVG_TEMPLATE = """\
<svg width="40" height="30" viewBox="0 0 40 30" xmlns="http://www.w3.org/2000/svg"
     xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape">
  <rect inkscape:label="obstacle" x="17" y="12" width="6" height="6" />
  <rect inkscape:label="robot_spawn_zone" x="2" y="24" width="4" height="4" fill="blue" />
  <rect inkscape:label="robot_goal_zone" x="34" y="2" width="4" height="4" fill="green" />
  <path inkscape:label="robot_route_0_0" d="M 8,25 28,21 34,8" fill="none" stroke="green" stroke-width="0.2" />
</svg>
"""


def template_for(path: Path) -> str:
    # JSON is YAML too.
    return SVG_TEMPLATE if is_svg(path) else JSON_TEMPLATE


def check_editable(path: Path) -> None:
    """Refuse what no amount of typing would make a map of polygons. A broken map opens, to be mended."""
    if os.path.isdir(path):
        raise InputError(f"{path}: is a folder. Name a map file in it.")
    if path.suffix.lower() in images.SUFFIXES:
        raise InputError(f"{path}: {PIXELS}")
    if built_in := resources.maps().get(str(path)):
        check_editable(built_in)
        raise InputError(f"{path}: is a built-in map. Copy {built_in}, and edit the copy.")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: the editor opens {', '.join(SUFFIXES)} maps. Name one, such as {path.stem}.json.")
    if DISK.is_file(path):
        _check_content(path)
    elif os.path.exists(path):
        raise InputError(f"{path}: is not a regular file. Name a map file.")
    elif not os.path.isdir(path.parent):
        raise InputError(f"{path}: there is no folder {path.parent}. Make it, or check the path.")


def _check_content(path: Path) -> None:
    text = DISK.read_text(path)
    try:
        data = parse_map_text(text, path).data
    except InputError:
        return
    if is_nav2_data(data):
        raise InputError(f"{path}: {PIXELS}")
    if isinstance(data, dict) and {"groups", "map"} & set(data):
        raise InputError(f"{path}: is a scenario, not a map. Name the file that its `map` points to.")
