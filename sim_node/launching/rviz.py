"""An rviz2 configuration for one particular fleet."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence
from typing import Any

from sim_node.maps.tank import Tank
from sim_node.messages.catalogue import description_topics
from sim_node.messages.names import MAP_FRAME, RobotNames, names_in
from sim_node.scenario.compile import Scenario
from sim_node.sensors.lidar import Lidar
from sim_node.sensors.route import Route

# rviz slows with every display; robots beyond these are still drawn, as markers.
MOST_SCANS, MOST_MODELS = 50, 4


def _topic(name: str, reliable: bool = True, latched: bool = False) -> dict[str, Any]:
    return {
        "Value": name if name.startswith("/") else f"/{name}",
        "Depth": 1 if latched else 5,
        "History Policy": "Keep Last",
        "Reliability Policy": "Reliable" if reliable else "Best Effort",
        "Durability Policy": "Transient Local" if latched else "Volatile",
    }


def _display(kind: str, name: str, settings: dict[str, Any]) -> dict[str, Any]:
    return {"Class": f"rviz_default_plugins/{kind}", "Name": name, "Enabled": True, "Value": True, **settings}


def robots_in_view(scenario: Scenario) -> list[tuple[str, RobotNames]]:
    """(group, robot) for those whose frames one rviz can resolve: all on the shared tf, or else the first."""
    groups = scenario.model(scenario.first_rosters()).groups
    robots = [
        (name, robot) for name, plan in scenario.plans.items() if plan.drive for robot in names_in(groups[name], plan)
    ]
    return [(group, robot) for group, robot in robots if robot.tf_topic("tf") == "/tf"] or robots[:1]


def tf_remappings(scenario: Scenario) -> list[str]:
    robots = robots_in_view(scenario)
    if not robots or robots[0][1].tf_topic("tf") == "/tf":
        return []
    return [part for name in ("tf", "tf_static") for part in ("-r", f"/{name}:=/{robots[0][1].topic(name)}")]


def _scans(scenario: Scenario, robots: Sequence[tuple[str, RobotNames]]) -> list[dict[str, Any]]:
    displays: list[dict[str, Any]] = []
    for group, robot in robots:
        for name, sensor in scenario.plans[group].sensors.items():
            if issubclass(sensor.cls, Lidar) and len(displays) < MOST_SCANS:
                color = colorsys.hsv_to_rgb(len(displays) * 0.618 % 1, 0.9, 0.9)
                settings = {
                    "Topic": _topic(robot.topic(name), reliable=False),
                    "Color Transformer": "FlatColor",
                    "Color": "; ".join(str(round(255 * channel)) for channel in color),
                    "Style": "Points",
                    "Size (Pixels)": 3,
                }
                displays.append(_display("LaserScan", robot.topic(name), settings))
    return displays


def _models(robots: Sequence[tuple[str, RobotNames]]) -> list[dict[str, Any]]:
    return [
        _display(
            "RobotModel",
            robot.name,
            {
                "Description Source": "Topic",
                "Description Topic": _topic(description_topics(group, [robot])[0], latched=True),
                "TF Prefix": robot.frame_prefix,
            },
        )
        for group, robot in (robots if len(robots) <= MOST_MODELS else [])
    ]


def configuration(scenario: Scenario, navigating: bool = False) -> dict[str, Any]:
    robots = robots_in_view(scenario)
    x0, y0, x1, y1 = scenario.map.bounds
    displays = [
        _display("Map", "Map", {"Topic": _topic("map", latched=True), "Alpha": 1.0, "Draw Behind": True}),
        _display("MarkerArray", "Robots and objects", {"Topic": _topic("markers")}),
        {
            "Class": "rviz_common/Group",
            "Name": "Scans",
            "Enabled": True,
            "Displays": _scans(scenario, robots),
        },
        *_models(robots),
    ]
    for group, robot in robots[:MOST_MODELS]:
        routes = [name for name, sensor in scenario.plans[group].sensors.items() if issubclass(sensor.cls, Route)]
        displays += [
            _display("Path", robot.topic(name), {"Topic": _topic(robot.topic(f"{name}/path"))}) for name in routes
        ]
    tools: list[dict[str, Any]] = [{"Class": f"rviz_default_plugins/{name}"} for name in ("MoveCamera", "Measure")]
    if navigating:
        displays.append(_display("Path", "Plan", {"Topic": _topic("plan")}))
        tools.append({"Class": "rviz_default_plugins/SetInitialPose", "Topic": _topic("initialpose")})
    # Without a navigator the goal arrow teleports the first robot.
    tools.append(
        {
            "Class": "rviz_default_plugins/SetGoal",
            "Topic": _topic("goal_pose" if navigating else "sim/set_pose"),
        }
    )
    view: dict[str, Any] = {
        "Class": "rviz_default_plugins/TopDownOrtho",
        "Name": "Current View",
        "Target Frame": "<Fixed Frame>",
        "X": (x0 + x1) / 2,
        "Y": (y0 + y1) / 2,
        "Scale": min(1000 / (x1 - x0), 750 / (y1 - y0)),
    }
    if isinstance(scenario.map, Tank):
        middle = dict(zip("XYZ", (scenario.map.size / 2).tolist()))
        view = {"Class": "rviz_default_plugins/Orbit", "Name": "Current View", "Focal Point": middle}
        view.update({"Distance": 2.2 * float(scenario.map.size.max()), "Pitch": 0.5, "Yaw": -1.0})
    return {
        "Panels": [{"Class": "rviz_common/Displays", "Name": "Displays"}],
        "Visualization Manager": {
            "Global Options": {"Fixed Frame": MAP_FRAME, "Background Color": "48; 48; 48", "Frame Rate": 30},
            "Displays": displays,
            "Tools": tools,
            "Views": {"Current": view},
        },
        "Window Geometry": {"Width": 1400, "Height": 900},
    }
