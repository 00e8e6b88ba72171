"""A robot's drive, from its wheel joints and from what its plug-in or controller says."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sim_node.core import limits
from sim_node.core.transforms import inverse, moved
from sim_node.scenario.importers.gazebo.plugin_settings import GzBridge, PluginSettings
from sim_node.scenario.importers.gazebo.shapes import Meshes
from sim_node.scenario.importers.notes import Notes, rounded
from sim_node.scenario.links import Joint, LinkTree

KINDS = {
    "ackermann": ("ackerman", "tricycle", "bicyclesteering"),
    "omnidirectional": ("mecanum", "planarmove", "omni", "velocitycontrol", "forcebasedmove"),
    "differential": ("diffdrive", "skidsteer"),
}
WHEEL_KEYS = (
    *(f"{side}_{ending}" for side in ("left", "right") for ending in ("joint", "wheel", "wheel_names")),
    *(
        f"{a}{b}joint"
        for side in ("left", "right")
        for end in ("front", "rear", "back")
        for a, b in ((side, end), (end, side))
    ),
)
# Each of our settings, with what the plug-ins and controllers call it.
LIMITS = {
    "max_speed": ("max_linear_velocity", "max_velocity", "max_speed", "linear.x.max_velocity"),
    "max_acceleration": (
        "max_linear_acceleration",
        "max_acceleration",
        "wheelAcceleration",
        "linear.x.max_acceleration",
    ),
    "max_turn_rate": ("max_angular_velocity", "angular.z.max_velocity"),
    "max_turn_acceleration": ("max_angular_acceleration", "angular.z.max_acceleration"),
}
# m by which a wheel may hang above the lowest one.
CLEARANCE = 0.03


def kind_of(settings: PluginSettings) -> str | None:
    return next((kind for kind, words in KINDS.items() if any(word in settings.kind for word in words)), None)


@dataclass
class WheelJoint:
    joint: Joint
    centre: np.ndarray  # (3,) m in the base frame
    axis: np.ndarray  # (3,) in the base frame
    radius: float | None
    steering: Joint | None


def find_wheels(tree: LinkTree, base: str, meshes: Meshes, named: Collection[str]) -> list[WheelJoint]:
    """The joints that are named, or else those that turn freely about a level axis at the floor and are no casters."""
    wheels, to_base = [], inverse(tree.links[base].pose)
    for joint in tree.joints.values():
        upright = [
            each
            for each in tree.joints_above(joint.parent)
            if each.moves and abs((to_base[:3, :3] @ each.axis)[2]) > 0.9
        ]
        is_caster = "caster" in joint.name.lower() or any(
            each.kind == "continuous" and "steer" not in each.name for each in upright
        )
        axis, link = to_base[:3, :3] @ joint.axis, tree.links[joint.child]
        rolls = joint.moves and joint.kind != "prismatic" and joint.limit > math.tau and abs(axis[2]) < 0.3
        if joint.name in named or (rolls and not is_caster):
            points = moved(to_base, own if len(own := meshes.points(link.collisions)) else meshes.points(link.visuals))
            centre = (points.min(axis=0) + points.max(axis=0)) / 2 if len(points) else (to_base @ link.pose)[:3, 3]
            radius = float(np.ptp(points[:, 2])) / 2 if len(points) else None
            wheels.append(
                WheelJoint(
                    joint, centre, axis, radius, next((each for each in upright if each.kind != "prismatic"), None)
                )
            )
    lowest = min((wheel.centre[2] - (wheel.radius or 0) for wheel in wheels), default=0)
    return [
        each for each in wheels if each.joint.name in named or each.centre[2] - (each.radius or 0) < lowest + CLEARANCE
    ]


def _axles(wheels: list[WheelJoint]) -> list[tuple[WheelJoint, WheelJoint]]:
    """Left and right, from the front to the back; none unless the wheels come in such pairs."""
    middle, by_x = (
        np.mean([wheel.centre[1] for wheel in wheels] or 0),
        sorted(wheels, key=lambda wheel: -wheel.centre[0]),
    )
    left, right = ([each for each in by_x if side * (each.centre[1] - middle) > 0] for side in (1, -1))
    return list(zip(left, right)) if 2 * len(left) == 2 * len(right) == len(wheels) else []


def _guessed_kind(wheels: list[WheelJoint]) -> str:
    if any(wheel.steering for wheel in wheels):
        return "ackermann"
    is_omni = any(abs(wheel.axis[0]) > 0.3 or re.search("mecanum|omni", wheel.joint.name.lower()) for wheel in wheels)
    return "omnidirectional" if is_omni and len(wheels) > 2 else "differential"


def drive_of(settings: PluginSettings | None, wheels: list[WheelJoint], notes: Notes) -> dict[str, Any]:
    kind = (settings and kind_of(settings)) or _guessed_kind(wheels)
    if settings:
        notes.read.append(f"a drive of type {kind}, from {settings.name}")
    elif wheels:
        notes.assumed.append(f"a drive of type {kind}, from the joints {', '.join(each.joint.name for each in wheels)}")
    else:
        notes.warnings.append("it has no drive plug-in and no wheel joints, so its drive is a differential one")
    settings = settings or PluginSettings("", "", ())
    drive: dict[str, Any] = {"type": kind}
    diameter, measured = settings.size("wheel_diameter"), next(filter(None, (each.radius for each in wheels)), None)
    drive["wheel_radius"] = settings.size("wheel_radius") or (diameter and diameter / 2) or measured
    if kind == "differential":
        drive |= _differential(settings, wheels, notes)
    elif kind == "ackermann":
        drive |= _ackermann(settings, wheels, notes)
    for key, names in LIMITS.items():
        axis = "angular.z" if "turn" in key else "linear.x"
        is_on = settings.flag(True, f"{axis}.has_{'acceleration' if 'acceleration' in key else 'velocity'}_limits")
        if is_on and not (kind == "ackermann" and "turn" in key):
            drive[key] = settings.size(*names)
    radius = drive["wheel_radius"] or math.nan
    if not drive.get("max_acceleration") and (spin_up := settings.size("max_wheel_acceleration")):
        # Gazebo Classic applies this to the rim's speed, whatever its name suggests.
        drive["max_acceleration"] = spin_up
    if (
        not drive.get("max_speed")
        and (rim := radius * min((each.joint.speed for each in wheels), default=math.inf)) < 30
    ):
        drive["max_speed"] = rim
        notes.assumed.append(f"a top speed of {rim:.3g} m/s, from the wheel joints' limit")
    elif not drive.get("max_speed"):
        notes.assumed.append("sim's usual speed limits, since it has none")
    for key in drive.keys() & {"max_speed", "max_turn_rate"}:
        drive[key] = drive[key] and min(drive[key], limits.SPEED)
    drive = {key: rounded(value) if isinstance(value, float) else value for key, value in drive.items() if value}
    return {**drive, "odometry": {}}


def _joints(wheels: Sequence[WheelJoint]) -> dict[str, list[str]]:
    return {
        "joints": [wheel.joint.name for wheel in wheels],
        "reversed_joints": [wheel.joint.name for wheel in wheels if wheel.axis[1] < 0],
    }


def _differential(settings: PluginSettings, wheels: list[WheelJoint], notes: Notes) -> dict[str, Any]:
    named = settings.words(*WHEEL_KEYS)
    track, axles = (
        settings.size("wheel_separation"),
        _axles([each for each in wheels if each.joint.name in named] or wheels),
    )
    if not 1 <= len(axles) <= 3:
        return {"track": track}
    if any(abs(wheel.axis[0]) > 0.3 for wheel in axles[0]):
        notes.warnings.append("its wheels do not roll along its base frame's x, along which sim drives it")
    places = rounded([(left.centre[0] + right.centre[0]) / 2 for left, right in axles])
    return {
        "track": track or float(axles[0][0].centre[1] - axles[0][1].centre[1]),
        "axles": None if places == [0] else places,
        **_joints([wheel for axle in axles for wheel in axle]),
    }


def _ackermann(settings: PluginSettings, wheels: list[WheelJoint], notes: Notes) -> dict[str, Any]:
    steered, fixed = ([each for each in wheels if bool(each.steering) == wanted] for wanted in (True, False))
    hinge = steered[0].steering if steered else None
    most = settings.size("steering_limit", "max_steer") or (hinge.limit if hinge and 0 < hinge.limit <= 1.5 else None)
    drive: dict[str, Any] = {
        "wheelbase": settings.size("wheel_base"),
        "max_steering": most and min(most, 1.5),
        "max_steering_rate": hinge.speed if hinge and hinge.speed < limits.SPEED else None,
    }
    front, rear = (float(np.mean([wheel.centre[0] for wheel in own] or math.nan)) for own in (steered, fixed))
    if not front > rear:
        notes.warnings.append("it has no steered wheels ahead of fixed ones, so it turns about its base frame")
        return drive
    drive |= {"wheelbase": drive["wheelbase"] or front - rear, "rear_axle": rear}
    if len(axles := _axles(fixed) + _axles(steered)) == 2:
        drive |= {"track": float(axles[0][0].centre[1] - axles[0][1].centre[1]), **_joints([*axles[0], *axles[1]])}
    return drive


def ros_side(settings: PluginSettings, bridge: GzBridge) -> dict[str, Any]:
    """The `ros` settings that a drive's plug-in or controller stands for."""
    ros: dict[str, Any] = {}
    if controller := settings.word("controller"):
        # Jazzy's has only TwistStamped. Humble's has Twist, on a topic of its own, if it is asked to.
        is_ros1, is_stamped = settings.flag(False, "is_ros1"), settings.flag(True, "use_stamped_vel")
        is_diff = kind_of(settings) == "differential"
        word = ("cmd_vel" if is_diff else "reference") + ("" if is_stamped or is_ros1 else "_unstamped")
        command, odom = (
            settings.topic(f"{controller}/{word}"),
            settings.topic(f"{controller}/{'odom' if is_diff else 'odometry'}"),
        )
        ros["cmd_vel"] = "stamped" if is_stamped and not is_ros1 else "twist"
        ros["cmd_timeout"] = settings.size("cmd_vel_timeout", "reference_timeout") or 0.5
    elif "gazeboros" in settings.kind:
        command, odom = settings.topic("cmd_vel", "command_topic"), settings.topic("odom", "odometry_topic")
        ros["cmd_timeout"] = 0
    else:
        (command, kind), (odom, _) = (
            bridge.ros(settings.topic("cmd_vel", "topic")),
            bridge.ros(settings.topic("odometry", "odom_topic")),
        )
        odom = "odom" if odom == "odometry" and not bridge.topics else odom
        ros |= {"cmd_vel": "stamped" if kind.endswith("Stamped") else "twist", "cmd_timeout": 0}
    rate = settings.size("odom_publish_frequency", "odom_publisher_frequency", "publish_rate", "update_rate")
    ros |= {"remap": {"cmd_vel": command, "odom": odom}, "odom_rate": min(rate or 50.0, 1000.0)}
    if len(variances := settings.numbers("pose_covariance_diagonal")) == 6 and all(
        0 < variances[k] <= limits.METRES for k in (0, 1, 5)
    ):
        ros["odom_variance"] = [variances[0], variances[1], variances[5]]
    ros["publish_odom_tf"] = settings.flag(True, "publish_odom_tf", "enable_odom_tf", "broadcastTF", "publishOdomTF")
    ros["frames"] = {"odom": (settings.word("odometry_frame", "odom_frame_id", "frame_id") or "odom").strip("/")}
    return ros


def base_frame(settings: PluginSettings | None) -> str:
    return settings.word("robot_base_frame", "base_frame_id", "child_frame_id").strip("/") if settings else ""
