"""Every stream that a world offers, in the order in which a step's messages go out."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from sim_node.core.model import PERSON
from sim_node.maps.base import Occupancy
from sim_node.messages.cdr import Writer
from sim_node.messages.markers import Markers
from sim_node.messages.motion import Odometry, Transforms, static_transforms
from sim_node.messages.names import MAP_FRAME, RobotNames, names_in
from sim_node.messages.readings import stream_of
from sim_node.messages.stacked import stacked_streams
from sim_node.messages.stream import Latched, Stream
from sim_node.messages.tasks import PeoplePoses, PeopleStates, RouteStream, ZoneEvents
from sim_node.messages.urdf import describe_robot
from sim_node.scenario.compile import Scenario
from sim_node.sensors.base import Sensor
from sim_node.sensors.route import Route
from sim_node.simulation.crew import Crew
from sim_node.simulation.engine import Engine

CLOCK_TOPIC, MAP_TOPIC = "/clock", "map"
# Each topic slows discovery, so a larger group shares one description.
MOST_OWN_DESCRIPTIONS = 100


def clock_message(nanoseconds: int) -> bytes:
    return Writer().put("i", *divmod(nanoseconds, 10**9)).finished()


def map_stream(grid: Occupancy, stamp_kind: str) -> Latched:
    x, y, yaw = grid.origin
    message = Writer().header(MAP_FRAME).slot("stamp", "i", 2).put("f", grid.resolution)
    message.put("I", *grid.cells.shape[::-1]).put("d", x, y, 0, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
    return Latched("nav_msgs/msg/OccupancyGrid", {MAP_TOPIC: message.sequence("b", grid.cells)}, stamp_kind)


def description_topics(group: str, robots: Sequence[RobotNames]) -> list[str]:
    if len(robots) > MOST_OWN_DESCRIPTIONS:
        return [f"{group}/robot_description"]
    return [robot.topic("robot_description") for robot in robots]


def publishes_map(scenario: Scenario) -> bool:
    return all(ros.publish_map for ros in (scenario.settings.ros, *(plan.ros for plan in scenario.plans.values())))


def streams_of(engine: Engine, has_readings: Callable[[str, str], bool] = lambda group, sensor: True) -> list[Stream]:
    """All but the map and the clock, which outlive an engine. TF comes before the scans that need it."""
    stamp_kind = engine.scenario.settings.ros.stamps
    fleet = [(crew, names_in(crew.group, crew.plan)) for crew in engine.crews.values()]
    streams: list[Stream] = [static_transforms([(crew.plan, robots) for crew, robots in fleet], stamp_kind)]
    for crew, robots in fleet:
        if robots and (crew.plan.ros.publish_odom_tf or crew.plan.ros.publish_localization):
            streams.append(Transforms(crew, robots))
    for crew, robots in fleet:
        sensors = [sensor for name, sensor in crew.sensors.items() if has_readings(crew.group.name, name)]
        if robots:
            streams += _own_streams(crew, robots, sensors)
        if crew.plan.ros.topics != "per_robot":
            streams += stacked_streams(crew, sensors)
        if crew.group.kind == PERSON:
            streams += [PeoplePoses(crew), PeopleStates(crew)]
    if engine.zone_watch.zones:
        streams.append(ZoneEvents(engine.zone_watch))
    return [*streams, Markers(engine)]


def _own_streams(crew: Crew, robots: Sequence[RobotNames], sensors: Sequence[Sensor]) -> list[Stream]:
    description = Writer().text(describe_robot(crew))
    # Scans go last, so that a node which answers one has been sent the rest of that step.
    sensors = sorted(sensors, key=lambda sensor: sensor.prompts_reply)
    return [
        Latched("std_msgs/msg/String", dict.fromkeys(description_topics(crew.group.name, robots), description)),
        # A mirrored robot has odometry of its own.
        *([] if crew.plan.ros.mirror else [Odometry(crew, robots, truth=False)]),
        Odometry(crew, robots, truth=True),
        *(
            RouteStream(crew, each, robots, goal)
            for each in sensors
            if isinstance(each, Route)
            for goal in (True, False)
        ),
        *(stream_of(crew, sensor, robots) for sensor in sensors),
    ]
