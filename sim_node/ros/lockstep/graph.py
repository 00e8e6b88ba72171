"""Who talks to whom, as far as lockstep needs to know."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from rclpy.utilities import get_rmw_implementation_identifier

from sim_node.ros.preload.library import OWN_CLOCK

# Every node has these, and none acts on what another sends there.
_HOUSEKEEPING = ("/rosout", "/parameter_events")
UNNAMED = "_NODE_NAME_UNKNOWN_"
# The first bytes of a Fast DDS endpoint's id are its process's: the vendor, the host, and the low half of the pid.
_PREFIX, _HOST, _PID = 12, slice(0, 4), slice(4, 6)


@dataclass(eq=False)
class Participant:
    """A process on the ROS graph; under a middleware other than Fast DDS, a node."""

    nodes: set[str] = field(default_factory=set)  # full names
    short_pid: int | None = None  # the low 16 bits, if it is known to run on this machine
    sources: set[Participant] = field(default_factory=set)  # whose messages or answers it gets
    component: int = 0  # the same for all that can affect one another

    def __str__(self) -> str:
        # Listeners and launchers bring hidden nodes with them.
        return min(self.nodes, key=lambda name: ("_impl_" in name, len(name), name))

    @property
    def is_rviz(self) -> bool:
        return any(name.rpartition("/")[2].startswith("rviz") for name in self.nodes)


def graph_signature(node: Node) -> int:
    """Changes when an endpoint comes or goes, and is much quicker to get than the graph."""
    topics = sorted(name for name, _ in node.get_topic_names_and_types())
    counts = [(name, node.count_publishers(name), node.count_subscribers(name)) for name in topics]
    return hash((*counts, len(node.get_service_names_and_types())))


def own_clock_topics(topics: Iterable[str]) -> list[str]:
    return sorted(topic for topic in topics if topic.endswith(f"/{OWN_CLOCK}"))


class Graph:
    """The graph at one moment, without our own node and rviz, which is never idle and steers nothing."""

    def __init__(self, node: Node) -> None:
        self._has_pids = "fastrtps" in get_rmw_implementation_identifier()
        self._by_key: dict[Hashable, Participant] = collections.defaultdict(Participant)
        self._own_name, self._own_prefix = node.get_fully_qualified_name(), b""
        names = sorted(name for name, _ in node.get_topic_names_and_types())
        writers = {topic: node.get_publishers_info_by_topic(topic) for topic in names}
        for endpoint in writers.get("/parameter_events", ()):
            if name_of(endpoint) == self._own_name:
                self._own_prefix = bytes(endpoint.endpoint_gid)[:_PREFIX]
        # A list, with an entry for each subscription.
        readers = {topic: self._owners(node.get_subscriptions_info_by_topic(topic)) for topic in names}
        owners = {topic: self._owners(endpoints) for topic, endpoints in writers.items()}
        self.short_pids = {each.short_pid for each in self._by_key.values()}
        self.participants = {each for each in self._by_key.values() if not each.is_rviz}
        self.readers = {
            topic: [each for each in found if each in self.participants] for topic, found in readers.items()
        }
        self.writers = {topic: set(found) & self.participants for topic, found in owners.items()}
        for topic in names:
            for reader in () if topic in _HOUSEKEEPING else self.readers[topic]:
                reader.sources |= self.writers[topic]
        self._link_services(node)

    def _owners(self, endpoints: Iterable[Any]) -> list[Participant]:
        owners = []
        for endpoint in endpoints:
            name, prefix = name_of(endpoint), bytes(endpoint.endpoint_gid)[:_PREFIX]
            if prefix == self._own_prefix if self._has_pids else name == self._own_name:
                continue
            owners.append(owner := self._by_key[prefix if self._has_pids else name])
            owner.nodes.add(name)
            if self._has_pids and prefix[_HOST] == self._own_prefix[_HOST]:
                owner.short_pid = int.from_bytes(prefix[_PID], "little")
        return owners

    def _link_services(self, node: Node) -> None:
        clients, servers = collections.defaultdict(set), collections.defaultdict(set)
        for participant in self.participants:
            for namespace, _, name in (each.rpartition("/") for each in participant.nodes):
                # It may have gone since, or not be named yet.
                with contextlib.suppress(RuntimeError, ValueError):
                    for service, _ in node.get_client_names_and_types_by_node(name, namespace or "/"):
                        clients[service].add(participant)
                    for service, _ in node.get_service_names_and_types_by_node(name, namespace or "/"):
                        servers[service].add(participant)
        for service, callers in clients.items():
            for caller in callers:
                caller.sources |= servers[service]
                for server in servers[service]:
                    server.sources.add(caller)

    def upstream_of(self, topics: Iterable[str]) -> set[Participant]:
        """Those that publish on these topics, and all that they hear from."""
        found: set[Participant] = set()
        fresh = {writer for topic in topics for writer in self.writers.get(topic, ())}
        while fresh:
            found |= fresh
            fresh = {source for each in fresh for source in each.sources} - found
        return found

    def find_components(self, members: Collection[Participant], inputs: Iterable[str]) -> None:
        """Number the sets that cannot affect one another. Two that publish on one of our `inputs` do."""
        neighbours = {each: each.sources.intersection(members) for each in members}
        for topic in inputs:
            for writer in (rivals := self.writers.get(topic, set()).intersection(members)):
                neighbours[writer] |= rivals
        for each in members:
            each.component = 0
            for other in list(neighbours[each]):
                neighbours[other].add(each)
        for number, first in enumerate(members, 1):
            fresh = set() if first.component else {first}
            while fresh:
                for each in fresh:
                    each.component = number
                fresh = {other for each in fresh for other in neighbours[each] if not other.component}


def name_of(endpoint: Any) -> str:
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"
