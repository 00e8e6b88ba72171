"""Notices a Nav2 whose settings clash with a simulator's clock or map-to-odom transform."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Collection, Iterable

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState

from sim_node.ros.dds.subscriptions import FleetNode
from sim_node.ros.lockstep.graph import name_of
from sim_node.ros.messages.names import RobotNames
from sim_node.ros.nav2.localization import AMCL_POSE
from sim_node.ros.nav2.remote_parameters import call_each, get_parameter, set_parameter

log = logging.getLogger("sim")

# The first is there once a navigator is configured, and the second from its start.
NAVIGATOR_TOPIC, LIFECYCLE_TOPIC = "/navigate_to_pose/_action/status", "/bt_navigator/transition_event"
# Milliseconds of simulated time that its tree allows for an action's acknowledgement. It is read on configuring.
TIMEOUT_PARAMETER, STOCK_TIMEOUT, SAFE_TIMEOUT = "default_server_timeout", 20, 1000
# Wall seconds left for matching, since the navigator is about to be configured.
HURRIED = 0.02


def _in_background(work: Callable[[str], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=work, args=[name], name="sim-nav2", daemon=True)
    thread.start()
    return thread


class Nav2Watch:
    def __init__(self, node: FleetNode) -> None:
        self._node = node
        # ns of simulated time that each navigator's tree allows for an action's acknowledgement, by its topic.
        self._timeouts: dict[str, int | None] = {}
        self._starting: dict[str, threading.Thread] = {}  # by a navigator's name, what sees to its time-out
        self._raised_late: set[str] = set()  # those whose parameter is no longer what their tree uses
        self._warned_of_amcl = False

    @property
    def shortest_timeout(self) -> int | None:
        return min(filter(None, self._timeouts.values()), default=None)

    def look(self, topics: Collection[str], localized_by_us: Iterable[RobotNames]) -> None:
        names = [each.rpartition("/")[0] for each in self._published(topics, LIFECYCLE_TOPIC)]
        self._starting = {name: self._starting.get(name) or _in_background(self._raise, name) for name in names}
        navigators = self._published(topics, NAVIGATOR_TOPIC)
        for topic in navigators - self._timeouts.keys():
            self._timeouts[topic] = None
            _in_background(self._ask, topic)
        self._timeouts = {topic: self._timeouts[topic] for topic in navigators}
        for robot in () if self._warned_of_amcl else localized_by_us:
            topic = self._node.resolve_topic_name(robot.topic(AMCL_POSE))
            if topic in topics and self._node.count_publishers(topic):
                self._warned_of_amcl = True
                settings = "--set ros.publish_localization=false --set ros.publish_initial_pose=true"
                log.warning("AMCL and sim both publish map to odom for %s. Leave it to AMCL: %s", robot.name, settings)
                return

    def _published(self, topics: Collection[str], ending: str) -> set[str]:
        return {each for each in topics if each.endswith(ending) and self._node.count_publishers(each)}

    def _raise(self, name: str) -> None:
        """The stock time-out aborts goals wherever Nav2 waits that long for a core, as it does beside a simulator."""
        self._raised_late.discard(name)
        value = get_parameter(self._node, [name], TIMEOUT_PARAMETER, HURRIED).get(name)
        if not value or value.integer_value != STOCK_TIMEOUT:
            return
        set_parameter(self._node, [name], TIMEOUT_PARAMETER, SAFE_TIMEOUT, HURRIED)
        # It serves one request at a time, so if it is unconfigured now, it will read the new value.
        answers = call_each(self._node, GetState, [f"{name}/get_state"], GetState.Request(), HURRIED).values()
        if any(each.current_state.id == State.PRIMARY_STATE_UNCONFIGURED for each in answers):
            outcome = f"sim has raised it to {SAFE_TIMEOUT}"
        else:
            self._raised_late.add(name)
            outcome = f"It is too late for sim to raise it. If they do, set it to {SAFE_TIMEOUT} in Nav2's params_file"
        problem = f"{name} has the stock {TIMEOUT_PARAMETER} of {STOCK_TIMEOUT} ms, with which goals may abort"
        log.warning("%s. %s.", problem, outcome)

    def _ask(self, topic: str) -> None:
        names = set(map(name_of, self._node.get_publishers_info_by_topic(topic)))
        for thread in filter(None, map(self._starting.get, names)):
            thread.join()
        values = {} if names & self._raised_late else get_parameter(self._node, names, TIMEOUT_PARAMETER)
        # One that is too busy starting to answer most likely has the stock value.
        self._timeouts[topic] = min((each.integer_value for each in values.values()), default=STOCK_TIMEOUT) * 10**6
