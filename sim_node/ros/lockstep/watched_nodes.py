"""The nodes that lockstep waits for: which they are, their processes, and what is known of their timers."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Collection, Iterable

import psutil
from rclpy.utilities import get_rmw_implementation_identifier

from sim_node.ros.dds import participants
from sim_node.ros.dds.subscriptions import FleetNode
from sim_node.ros.lockstep.answers import listed
from sim_node.ros.lockstep.graph import UNNAMED, Graph, Participant, graph_signature, name_of
from sim_node.ros.lockstep.idle import IdleWatch, can_watch
from sim_node.ros.nav2.remote_parameters import get_parameter, set_parameter
from sim_node.ros.preload.reports import TimerReports

log = logging.getLogger("sim")


def _serves_ros(thread: threading.Thread) -> bool:
    return thread.name.startswith(("sim-services", "ThreadPoolExecutor"))


class WatchedNodes:
    def __init__(self, node: FleetNode, timers: TimerReports, started: Callable[[], set[int]] | None) -> None:
        """`started` gives the processes that were started for this world, if that is all of its nodes."""
        self._node, self.timers, self._started = node, timers, started
        self.idle = IdleWatch(_serves_ros)
        self.graph, self._signature = Graph(node), 0
        self.members: set[Participant] = set()
        self._pids: dict[Participant, int] = {}
        self._components: dict[str, frozenset[int]] = {}
        self._ignored: set[int] = set()
        self._asked: set[str] = set()  # nodes whose use_sim_time has been seen to
        self._woke_unprompted: set[int] = set()
        self._had_no_timers: set[int] = set()
        self._dropped: dict[str, int] = {}
        self.ran_on_wall_time: set[str] = set()  # nodes that were at work before they got use_sim_time

    def refresh(self, inputs: Collection[str], starting: bool) -> bool:
        """Returns whether the nodes under test have changed. `inputs` are the topics that we take commands from."""
        self.timers.update()
        signature, before = graph_signature(self._node), self._outline()
        # A node's name arrives apart from its endpoints.
        if signature != self._signature or self._some_are_unnamed():
            self._signature, self.graph = signature, Graph(self._node)
            self.members = set(self.graph.participants) if self._started else self.graph.upstream_of(inputs)
            self.graph.find_components(self.members, inputs)
            self._find_processes()
            self._components = {
                topic: frozenset(each.component for each in readers if each in self.members)
                for topic, readers in self.graph.readers.items()
            }
        elif not starting:
            return False
        # At the start some have yet to join the graph.
        everything = self._started() if self._started and (starting or self._unplaced()) else set()
        if can_watch():
            self.idle.watch((everything - self._ignored) | set(self._pids.values()))
        return self._outline() != before

    def _outline(self) -> object:
        """What the members read and write, without the observers that come and go."""
        sides = (self.graph.readers, self.graph.writers)
        return [
            {topic: n for topic, each in side.items() if (n := sum(map(self.members.__contains__, each)))}
            for side in sides
        ]

    def _find_processes(self) -> None:
        pids: Iterable[int | None] = ()
        if self.members and can_watch():
            pids = self._started() if self._started else participants.participant_processes()
        by_low_half = {pid & 0xFFFF: pid for pid in pids if pid}
        self._pids = {each: by_low_half[each.short_pid] for each in self.members if each.short_pid in by_low_half}

    def _some_are_unnamed(self) -> bool:
        return any(UNNAMED in name for each in self.members for name in each.nodes)

    def _unplaced(self) -> set[Participant]:
        return self.members - self._pids.keys()

    def ignore_unless_a_node(self, pid: int | None) -> bool:
        """For a process that is never idle. Returns whether it need not be waited for."""
        if pid is None or pid in self._pids.values() or pid not in self.idle.pids or self._unplaced():
            return False
        log.warning("lockstep: %s is never idle and has no node, so it is not waited for.", self.names_of([pid]))
        self._ignored.add(pid)
        self.idle.watch(self.idle.pids - {pid})
        return True

    def are_discovered(self) -> bool:
        """Whether every node has a name, and every ROS process that was started for us is on the graph."""
        if self._some_are_unnamed():
            return False
        if not self._started or self._unplaced():
            return True
        expected = self.idle.pids & (self.timers.reporting or participants.participant_processes())
        return {pid & 0xFFFF for pid in expected} <= self.graph.short_pids

    def lost_announcements(self) -> bool:
        """Whether any were dropped since the last call. Our own graph may then be whole while a node's is not."""
        earlier, self._dropped = self._dropped, participants.dropped_datagrams() if can_watch() else {}
        return not self._dropped.items() <= earlier.items()

    @property
    def talk_to_each_other(self) -> bool:
        return len({each.component for each in self.members}) < len(self.members)

    def obstacle(self) -> str | None:
        """Why it cannot be told when the nodes are idle, if it cannot."""
        middleware = get_rmw_implementation_identifier()
        if not can_watch():
            return "processes can only be watched on Linux"
        if "zenoh" in middleware or not (self._started or "fastrtps" in middleware):
            return f"the nodes' processes cannot be told from the graph under {middleware}"
        if self._unplaced() and "fastrtps" in middleware:
            names = listed(map(str, self._unplaced()))
            return f"{names} cannot be watched, being on another machine, in a container or another user's"
        return None

    def names_of(self, pids: Iterable[int | None]) -> str:
        named = {pid: str(each) for each, pid in self._pids.items()}
        return listed(named.get(pid) or _program_of(pid) for pid in pids if pid)

    def publishing(self, topics: Iterable[str]) -> str:
        """The names of the nodes that publish on these topics, watched or not."""
        return listed({name_of(each) for topic in topics for each in self._node.get_publishers_info_by_topic(topic)})

    def components_reading(self, topic: str) -> frozenset[int]:
        return self._components.get(topic, frozenset())

    def note_unprompted_work(self, pids: set[int]) -> None:
        """These have run while nothing was sent to them."""
        self._woke_unprompted = pids

    def steering(self, inputs: Collection[str]) -> set[int]:
        """The processes that have a say in these commands; all, if that is not known."""
        return {self._pids[each] for each in self.graph.upstream_of(inputs) if each in self._pids} or self.idle.pids

    def on_wall_timers(self, inputs: Collection[str]) -> set[int]:
        """Those that steer a robot, and are known to have a wall timer."""
        self.timers.update()
        return self.timers.wall_timers and self.timers.wall_timers & self.steering(inputs)

    def self_waking(self, inputs: Collection[str]) -> set[int]:
        """Those that steer a robot, and might do so when nothing has been sent to them."""
        suspects = self._woke_unprompted | self.idle.self_waking() | self.timers.wall_timers
        return suspects and suspects & self.steering(inputs)

    def timer_divisor(self, clock_topic: str, follow_scans: bool) -> int:
        """Nanoseconds that divide the period of every timer on this clock: 0 if there is none, and 1 if unknown."""
        readers = [each for each in self.graph.readers.get(clock_topic, ()) if each in self.members]
        periods: list[int] = []
        for reader in readers:
            pid = self._pids.get(reader)
            # A second subscription is the node's own code listening.
            if pid in self.timers.reporting and readers.count(reader) == 1:
                periods += [period or 1 for period in self.timers.periods.get(pid, ())]
            elif not (follow_scans and pid in self._had_no_timers):
                return 1
        return math.gcd(*periods)

    def give_sim_time(self) -> bool:
        """Set use_sim_time on the nodes that lack it. Returns whether any were asked, which disturbs them."""
        self.timers.update()
        owners = {name: each for each in self.members for name in each.nodes if name not in self._asked}
        self._asked |= owners.keys()
        # Launchers and command-line tools have nodes too, and our library has seen to the rest.
        unknown = [
            name
            for name, each in owners.items()
            if not name.rpartition("/")[2].startswith(("launch_ros_", "_"))
            and not (self._pids.get(each) in self.timers.reporting and self._reads_clock(each))
        ]
        values = get_parameter(self._node, unknown, "use_sim_time")
        lacking = [name for name, value in values.items() if not value.bool_value]
        if switched := set_parameter(self._node, lacking, "use_sim_time", True):
            log.info("lockstep: use_sim_time is now set for %s.", listed(switched))
        for name in switched:
            if (pid := self._pids.get(owners[name])) in self._woke_unprompted | self.idle.self_waking():
                self.ran_on_wall_time.add(name)
            elif pid:
                self._had_no_timers.add(pid)
        if switched:
            # Their timers' callbacks have been running, and any wait in them was taken for rest.
            self.idle.forget_waits()
        return bool(unknown)

    def _reads_clock(self, participant: Participant) -> bool:
        clocks = [readers for topic, readers in self.graph.readers.items() if topic.endswith("clock")]
        return any(participant in readers for readers in clocks)


def _program_of(pid: int) -> str:
    try:
        return f"`{' '.join(psutil.Process(pid).cmdline())[:100]}`"
    except psutil.Error:
        return f"process {pid}"
