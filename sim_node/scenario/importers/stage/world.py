"""A Stage world as walls, blocks and robots, with stage_ros2's topics and frames."""

from __future__ import annotations

import contextlib
import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import PIL.ImageColor
import shapely.affinity

from sim_node.core import limits
from sim_node.core.errors import InputError, suggest
from sim_node.core.transforms import transform, yaw_of
from sim_node.io.files import DISK
from sim_node.maps.images import read_colors
from sim_node.maps.polygon_map import mended
from sim_node.scenario.importers.footprint import footprint
from sim_node.scenario.importers.imported_world import ImportedWorld, as_walls
from sim_node.scenario.importers.notes import Notes, ros_name, rounded
from sim_node.scenario.importers.stage.worldfile import Entity, read_worldfile

DRIVES = {"diff": "differential", "omni": "omnidirectional", "car": "ackermann"}
USUAL_SIZE = (0.4, 0.4, 1.0)
# A convex model up to this many metres long is an object that can be dragged. Others are part of the map.
MAX_BLOCK = 2.0
BOUNDARY = 0.01  # m, the thickness of the walls round a model with `boundary 1`


def read_stage(path: Path, notes: Notes) -> ImportedWorld:
    world = read_worldfile(path)
    walls, objects, groups = list[shapely.Geometry](), dict[str, Any](), dict[str, Any]()
    waiting, prisms = [(entity, np.eye(4)) for entity in world.children], []
    for entity, parent in waiting:
        pose, name = parent @ _pose(entity, "pose"), ros_name(entity.word("name", entity.label), {*objects, *groups})
        if entity.type == "position":
            name = name if entity.word("name") else ros_name(f"robot_{len(groups)}", {*objects, *groups})
            groups[name] = {"poses": [_planar(pose)], "names": [name], **_robot(entity, notes)}
        elif entity.type == "model":
            waiting += [
                (child, pose @ transform((0, 0, entity.numbers("size", USUAL_SIZE)[2]))) for child in entity.children
            ]
            if not entity.number("obstacle_return", 1) and entity.number("ranger_return", 1) <= 0:
                notes.ignored.append(f"the model '{name}', which nothing meets or sees")
                continue
            if not entity.number("obstacle_return", 1):
                notes.assumed.append(f"that '{name}' is solid, since rangers see it")
            outline = _outline(entity, path)
            is_block = (
                outline.area > 0.99 * outline.convex_hull.area
                and max(entity.numbers("size", USUAL_SIZE)[:2]) <= MAX_BLOCK
            )
            if is_block and outline.contains(shapely.Point(0, 0)):
                objects[name] = {
                    "poses": [_planar(pose)],
                    "names": [name],
                    "body": _body(entity, outline) | {"static": True},
                }
            else:
                walls.append(_placed(outline, pose))
                low, height = float(pose[2, 3]), entity.numbers("size", USUAL_SIZE)[2]
                prisms.append((walls[-1].wkb_hex, low, low + height, _color(entity)))
        elif entity.type not in ("window", "block"):
            notes.ignored.append(f"the {entity.type} '{name}'")
    if not walls and not objects and not groups:
        raise InputError(f"{path}: has no models. Name the .world file that uses these definitions.")
    for group in groups.values():
        group["ros"] |= {
            "namespace": "{name}" if len(groups) > 1 else "",
            "tf": "per_robot" if len(groups) > 1 else "shared",
        }
    notes.read.append(f"{len(walls)} floor plans and walls, {len(objects)} blocks and {len(groups)} robots")
    start = next((group["poses"][0][:2] for group in groups.values()), None)
    return ImportedWorld(walls=as_walls(walls), objects=objects, groups=groups, start=start, prisms=prisms)


def _pose(entity: Entity, key: str) -> np.ndarray:
    *xyz, degrees = entity.numbers(key, [0] * 4)
    return transform(xyz, (0, 0, math.radians(degrees)))


def _planar(pose: np.ndarray) -> list[float]:
    return rounded([*pose[:2, 3], yaw_of(pose)])


def _placed(outline: shapely.Geometry, pose: np.ndarray) -> shapely.Geometry:
    return shapely.affinity.affine_transform(outline, [*pose[:2, :2].ravel(), *pose[:2, 3]])


def _bitmap(entity: Entity, world: Path) -> shapely.Geometry:
    """The dark pixels, with y up."""
    name = entity.word("bitmap")
    path = next(
        (each for folder in (world.parent, entity.folder) if DISK.is_file(each := DISK.as_written(folder, name))), None
    )
    if path is None:
        raise InputError(
            f"{entity.properties['bitmap'][1]}: {world.parent / name}: {DISK.missing(world.parent / name)}"
        )
    edges = np.diff(read_colors(path, DISK)[::-1, :, 0] <= 127, axis=1, prepend=False, append=False)
    rows, columns = np.nonzero(edges)
    if not 0 < len(rows) <= limits.VERTICES:
        raise InputError(
            f"{path}: should have dark walls with up to {limits.VERTICES:,} edges. Draw it black on white."
        )
    return shapely.union_all(shapely.box(columns[::2], rows[::2], columns[1::2], rows[::2] + 1)).simplify(0)


def _outline(entity: Entity, world: Path) -> shapely.Geometry:
    """In the model's frame. Stage stretches the box round all that is drawn to the model's size."""
    blocks = [
        [
            block.numbers(f"point[{index}]", [0, 0])
            for index in range(min(int(block.number("points", 0)), len(block.properties)))
        ]
        for block in entity.all("block")
    ]
    drawn = [mended(np.array(block)).buffer(0) for block in blocks if len(block) > 2]
    drawn += [_bitmap(entity, world)] if entity.word("bitmap") else []
    outline = shapely.union_all(drawn) if any(each.area for each in drawn) else shapely.box(0, 0, 1, 1)
    (x0, y0, x1, y1), (length, width, _) = outline.bounds, entity.numbers("size", USUAL_SIZE)
    if min(length, width) < limits.MIN_SIZE:
        raise InputError(f"{entity.properties['size'][1]}: size should have a length and a width above 0, in metres.")
    along, across = length / (x1 - x0), width / (y1 - y0)
    outline = shapely.affinity.affine_transform(
        outline, [along, 0, 0, across, -along * (x0 + x1) / 2, -across * (y0 + y1) / 2]
    )
    if entity.number("boundary", 0):
        frame = shapely.box(-length / 2, -width / 2, length / 2, width / 2)
        outline = outline.union(frame.buffer(BOUNDARY, join_style="mitre").difference(frame.buffer(-1e-6)))
    return _placed(outline, _pose(entity, "origin"))


def _body(entity: Entity, outline: shapely.Geometry) -> dict[str, Any]:
    body = footprint(shapely.get_coordinates(outline)) | {"height": max(entity.numbers("size", USUAL_SIZE)[2], 0.01)}
    return body | {"color": _color(entity)}


def _color(entity: Entity) -> str:
    if grey := re.fullmatch(r"gr[ae]y(100|\d\d?)", name := entity.word("color", "red")):
        return f"#{bytes([round(2.55 * int(grey[1]))] * 3).hex()}"
    with contextlib.suppress(ValueError):  # X11 has names that Pillow lacks
        return f"#{bytes(PIL.ImageColor.getrgb(name)[:3]).hex()}"
    return "#808080"


def _cameras(camera: Entity, pose: np.ndarray, suffix: str) -> dict[str, Any]:
    """Stage's pixels need not be square. Ours are, so its field of view from top to bottom follows from the rest."""
    (pan, tilt), (near, far) = np.radians(camera.numbers("pantilt", [0, 0])), camera.numbers("range", [0.2, 8])
    block = {
        "mount": _planar(pose @ transform(rpy=(0, 0, pan))),
        "height": max(rounded(pose[2, 3]), 0.01),
        "pitch": rounded(tilt),
        "resolution": [int(each) for each in camera.numbers("resolution", [32, 32])],
        "fov": rounded(math.radians(camera.numbers("fov", [70, 40])[0])),
        "range_max": far,
        "frame": f"camera{suffix}",
        "rate": 10,
    }
    return {
        f"image{suffix}": {"type": "camera", **block},
        f"depth{suffix}": {"type": "depth_camera", "range_min": near, **block},
    }


def _robot(entity: Entity, notes: Notes) -> dict[str, Any]:
    if (kind := entity.word("drive", "diff")) not in DRIVES:
        raise InputError(f"{entity.properties['drive'][1]}: there is no drive '{kind}'. {suggest(kind, DRIVES)}")
    bounds = np.abs(entity.numbers("velocity_bounds", [-1, 1, -1, 1, -1, 1, -90, 90])).reshape(4, 2).max(axis=1)
    drive = {"type": DRIVES[kind], "max_speed": float(bounds[0])}
    drive |= {} if entity.word("localization") == "gps" else {"odometry": {}}
    drive |= (
        {"wheelbase": entity.number("wheelbase", 1)}
        if kind == "car"
        else {"max_turn_rate": rounded(math.radians(bounds[3]))}
    )
    if entity.word("ctrl"):
        notes.ignored.append(f"the controller '{entity.word('ctrl')}'. The robot waits for cmd_vel")
    ros: dict[str, Any] = {"frames": {"base": "base_link"}, "cmd_timeout": 5.0}
    ros |= (
        {"odom_origin": "map"}
        if entity.word("localization") == "gps" and "localization_origin" in entity.properties
        else {}
    )
    body = _body(entity, _outline(entity, entity.folder / "world")) | {"mass": max(entity.number("mass", 10), 1e-3)}
    sensors = _sensors(entity, notes)
    if cameras := [name for name, block in sensors.items() if "resolution" in block]:
        infos = {f"{name}/camera_info": name.replace("image", "camera_info") for name in cameras if "image" in name}
        ros["remap"] = {f"{name}/image_raw": name for name in cameras} | infos
    return {"body": body, "drive": drive, "sensors": sensors, "ros": ros}


def _sensors(robot: Entity, notes: Notes) -> dict[str, Any]:
    """A child stands on top of its parent."""
    rangers, cameras, waiting = [], [], [(robot, np.eye(4))]
    for parent, pose in waiting:
        top = pose @ transform((0, 0, parent.numbers("size", USUAL_SIZE)[2]))
        for child in parent.children:
            if child.type in ("ranger", "laser", "model"):
                waiting.append((child, top @ _pose(child, "pose")))
                rangers += [waiting[-1]] if child.type != "model" else []
            elif child.type == "camera":
                cameras.append((child, top @ _pose(child, "pose")))
            elif child.type not in ("block", "sensor"):
                notes.ignored.append(f"the {child.type} '{child.label}'")
                notes.warnings.append(f"the {child.type} '{child.label}' is not simulated")
    sensors: dict[str, Any] = {}
    for number, (camera, pose) in enumerate(cameras, 1):
        sensors |= _cameras(camera, pose, str(number) * (len(cameras) > 1))
    for number, (ranger, pose) in enumerate(rangers, 1):
        suffix, parts = str(number) * (len(rangers) > 1), ranger.all("sensor") or [ranger]
        for index, part in enumerate(parts):
            mount = pose @ _pose(part, "pose") if part is not ranger else pose
            low, high, fov = part.numbers(
                "view", [*part.numbers("range", [0, part.number("range_max", 5)]), part.number("fov", 18)]
            )
            block = {
                "mount": _planar(mount),
                "height": rounded(mount[2, 3]),
                "range_min": low,
                "range_max": high,
                "rate": 10,
            }
            if len(parts) > 1:
                sensors[f"ranger{number}_{index}"] = {"type": "range", "radiation": "ultrasound", **block}
                continue
            beams = {"beams": int(part.number("samples", 1)), "fov": rounded(min(math.radians(fov), math.tau))}
            # Stage reads its greatest range where it sees nothing.
            layout = {"start_angle": rounded(-math.radians(fov) / 2), "miss": high, "frame": f"laser{suffix}"}
            sensors[f"base_scan{suffix}"] = {"type": "lidar", **block, **beams, **layout}
    return sensors
