"""Notices a Nav2 whose settings clash with a simulator's clock or map-to-odom transform."""

from __future__ import annotations

import logging
import threading
from collections.abc import Collection, Iterable

from sim_node.messages.names import RobotNames
from sim_node.ros.graph import name_of
from sim_node.ros.inboxes import FleetNode
from sim_node.ros.localization import AMCL_POSE
from sim_node.ros.remote_parameters import get_parameter

log = logging.getLogger("sim")

NAVIGATOR_TOPIC = "/navigate_to_pose/_action/status"


class Nav2Watch:
    def __init__(self, node: FleetNode) -> None:
        self._node = node
        # ns of simulated time that each navigator's tree allows for an action's acknowledgement, by its topic.
        self._timeouts: dict[str, int | None] = {}
        self._warned_of_amcl = False

    @property
    def shortest_timeout(self) -> int | None:
        return min(filter(None, self._timeouts.values()), default=None)

    def look(self, topics: Collection[str], localized_by_us: Iterable[RobotNames]) -> None:
        navigators = {each for each in topics if each.endswith(NAVIGATOR_TOPIC) and self._node.count_publishers(each)}
        for topic in navigators - self._timeouts.keys():
            self._timeouts[topic] = None
            threading.Thread(target=self._ask, args=[topic], name="sim-nav2", daemon=True).start()
        self._timeouts = {topic: self._timeouts[topic] for topic in navigators}
        for robot in () if self._warned_of_amcl else localized_by_us:
            topic = self._node.resolve_topic_name(robot.topic(AMCL_POSE))
            if topic in topics and self._node.count_publishers(topic):
                self._warned_of_amcl = True
                settings = "--set ros.publish_localization=false --set ros.publish_initial_pose=true"
                log.warning("AMCL and sim both publish map to odom for %s. Leave it to AMCL: %s", robot.name, settings)
                return

    def _ask(self, topic: str) -> None:
        names = map(name_of, self._node.get_publishers_info_by_topic(topic))
        values = get_parameter(self._node, names, "default_server_timeout").values()
        # One that is too busy starting to answer most likely has the stock value.
        self._timeouts[topic] = min((value.integer_value for value in values), default=20) * 10**6
