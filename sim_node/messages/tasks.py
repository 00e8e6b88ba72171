"""People, routes and zone events."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

import numpy as np

from sim_node.messages.cdr import Template, Writer
from sim_node.messages.motion import MotionStream
from sim_node.messages.names import MAP_FRAME, RobotNames
from sim_node.messages.stream import Stamps, Stream, pose_3d
from sim_node.sensors.route import Route
from sim_node.simulation.crew import Crew
from sim_node.simulation.zone_watch import ZoneWatch
from sim_node.world.ways import facing

ROUTE_RATE = 2.0


class PeoplePoses(MotionStream):
    message_type = "geometry_msgs/msg/PoseArray"

    def __init__(self, crew: Crew) -> None:
        super().__init__(crew)
        self.topics = [f"{crew.group.name}/{'poses' if type(self) is PeoplePoses else 'states'}"]
        self.template = Template([self.lay_out(Writer().header(MAP_FRAME), crew.group.names)])

    def lay_out(self, message: Writer, names: Sequence[str]) -> Writer:
        return message.put("I", len(names)).slot("poses", "d", 7 * len(names))

    def fill(self, stamps: Stamps) -> None:
        pose, twist = (
            array[self.crew.group.rows] for array in (self.crew.world.bodies.pose, self.crew.world.bodies.twist)
        )
        velocity, full = (twist[:, 0] + 1j * twist[:, 1]) * np.exp(1j * pose[:, 2]), np.zeros((len(pose), 6))
        full[:, 0], full[:, 1], full[:, 5] = velocity.real, velocity.imag, twist[:, 2]
        self.template.stamp(stamps.now(self.ros.stamps))
        self.template.fill("poses", pose_3d(pose).ravel())
        self.template.fill("twists", full.ravel())


class PeopleStates(PeoplePoses):
    """The standard message that has a name, a pose and a twist for each of many."""

    message_type = "sensor_msgs/msg/MultiDOFJointState"

    def lay_out(self, message: Writer, names: Sequence[str]) -> Writer:
        message.put("I", len(names))
        for name in names:
            message.text(name)
        return super().lay_out(message, names).put("I", len(names)).slot("twists", "d", 6 * len(names)).put("I", 0)


class RouteStream(Stream):
    """Each robot's goal, or the path that it has still to follow."""

    def __init__(self, crew: Crew, route: Route, robots: Sequence[RobotNames], goal_only: bool) -> None:
        self._route, self._goal_only, self._stamp_kind = route, goal_only, crew.plan.ros.stamps
        self.message_type = "geometry_msgs/msg/PoseStamped" if goal_only else "nav_msgs/msg/Path"
        self.topics = [robot.topic(f"{route.name}/{'goal' if goal_only else 'path'}") for robot in robots]
        self._schedule = crew.world.clock.at_rate(ROUTE_RATE)

    def due(self, tick: int) -> bool:
        return self._schedule.due(tick)

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        stamp = divmod(stamps.now(self._stamp_kind), 10**9)
        for index in wanted:
            here = self._route.world.bodies.pose[self._route.group.rows][index, :2]
            points = np.vstack([here, self._route.path_of(index)])
            poses = np.vstack([facing(point[None], following) for point, following in zip(points, points[1:])])
            poses = pose_3d(np.vstack([poses, [*points[-1], poses[-1, 2]]]))
            message = Writer() if self._goal_only else Writer().put("i", *stamp).text(MAP_FRAME).put("I", len(poses))
            for pose in poses[-1:] if self._goal_only else poses:
                message.put("i", *stamp).text(MAP_FRAME).put("d", *pose)
            yield index, message.finished()


class ZoneEvents(Stream):
    message_type = "std_msgs/msg/String"
    topics = ("zone_events",)
    depth = 100

    def __init__(self, watch: ZoneWatch) -> None:
        self._watch = watch

    def due(self, tick: int) -> bool:
        return bool(self._watch.latest)

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        return ((0, Writer().text(json.dumps(event._asdict())).finished()) for event in self._watch.latest)
