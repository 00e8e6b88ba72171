"""People, routes and zone events."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

import numpy as np

from sim_node.engine.routes import facing
from sim_node.ros.messages.cdr import CdrWriter, Template
from sim_node.ros.messages.motion import MotionStream
from sim_node.ros.messages.names import RobotNames
from sim_node.ros.messages.stream import Stamps, Stream, pose_3d
from sim_node.simulation.view import FleetView, SensorView, WorldView

ROUTE_RATE = 2.0


class PeoplePoses(MotionStream):
    message_type = "geometry_msgs/msg/PoseArray"

    def __init__(self, fleet: FleetView) -> None:
        super().__init__(fleet)
        self.topics = [f"{fleet.group.name}/{'poses' if type(self) is PeoplePoses else 'states'}"]
        self.template = Template([self.lay_out(CdrWriter().header(self.ros.frames.map), fleet.group.names)])

    def lay_out(self, message: CdrWriter, names: Sequence[str]) -> CdrWriter:
        return message.put("I", len(names)).slot("poses", "d", 7 * len(names))

    def fill(self, stamps: Stamps) -> None:
        pose, twist = (
            array[self.fleet.group.rows] for array in (self.fleet.world.bodies.pose, self.fleet.world.bodies.twist)
        )
        velocity, full = (twist[:, 0] + 1j * twist[:, 1]) * np.exp(1j * pose[:, 2]), np.zeros((len(pose), 6))
        full[:, 0], full[:, 1], full[:, 5] = velocity.real, velocity.imag, twist[:, 2]
        self.template.stamp(stamps.now(self.ros.stamps))
        self.template.fill("poses", pose_3d(pose).ravel())
        self.template.fill("twists", full.ravel())


class PeopleStates(PeoplePoses):
    """The standard message that has a name, a pose and a twist for each of many."""

    message_type = "sensor_msgs/msg/MultiDOFJointState"

    def lay_out(self, message: CdrWriter, names: Sequence[str]) -> CdrWriter:
        message.put("I", len(names))
        for name in names:
            message.text(name)
        return super().lay_out(message, names).put("I", len(names)).slot("twists", "d", 6 * len(names)).put("I", 0)


class RouteStream(Stream):
    """Each robot's goal, or the path that it has still to follow."""

    def __init__(self, fleet: FleetView, route: SensorView, robots: Sequence[RobotNames], goal_only: bool) -> None:
        self._fleet, self._route, self._goal_only, self._stamp_kind = fleet, route, goal_only, fleet.plan.ros.stamps
        self.message_type = "geometry_msgs/msg/PoseStamped" if goal_only else "nav_msgs/msg/Path"
        self.topics = [robot.topic(f"{route.name}/{'goal' if goal_only else 'path'}") for robot in robots]
        self._schedule = fleet.world.clock.at_rate(ROUTE_RATE)

    def due(self, tick: int) -> bool:
        return self._schedule.due(tick)

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        stamp, frame = divmod(stamps.now(self._stamp_kind), 10**9), self._fleet.plan.ros.frames.map
        for index in wanted:
            here = self._fleet.world.bodies.pose[self._fleet.group.rows][index, :2]
            if len(points := np.vstack([here, self._route.path_ahead(index)])) == 1:
                continue
            poses = np.vstack([facing(point[None], following) for point, following in zip(points, points[1:])])
            poses = pose_3d(np.vstack([poses, [*points[-1], poses[-1, 2]]]))
            message = CdrWriter() if self._goal_only else CdrWriter().put("i", *stamp).text(frame).put("I", len(poses))
            for pose in poses[-1:] if self._goal_only else poses:
                message.put("i", *stamp).text(frame).put("d", *pose)
            yield index, message.finished()


class ZoneEvents(Stream):
    message_type = "std_msgs/msg/String"
    depth = 100

    def __init__(self, view: WorldView) -> None:
        self._view, self.topics = view, [view.scenario.settings.ros.topic("zone_events")]

    def due(self, tick: int) -> bool:
        return bool(self._view.zone_events)

    def messages(self, wanted: Sequence[int], stamps: Stamps) -> Iterable[tuple[int, bytes]]:
        return ((0, CdrWriter().text(json.dumps(event._asdict())).finished()) for event in self._view.zone_events)
