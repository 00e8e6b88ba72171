"""Whether a stack of nodes has come up."""

from __future__ import annotations

from typing import Any

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.node import Node

from sim_node.ros.dds.subscriptions import node_name_of


class Readiness:
    """It never waits: a question to a node is answered by a later call. The node's executor must be spinning."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clients: dict[str, Any] = {}
        self._active: set[str] = set()

    def is_ready(self, kind: str, name: str) -> bool:
        """`kind` is topic, service, action or node. A lifecycle node, or an action of one, must also be active."""
        node, name = self._node, self._node.resolve_topic_name(name)
        if kind == "topic":
            return node.count_publishers(name) > 0
        if kind == "service":
            return any(
                name in dict(node.get_service_names_and_types_by_node(*each))
                for each in node.get_node_names_and_namespaces()
            )
        if kind == "action":
            owners = {node_name_of(each) for each in node.get_publishers_info_by_topic(f"{name}/_action/status")}
        else:
            owners = {f"{space.rstrip('/')}/{own}" for own, space in node.get_node_names_and_namespaces()} & {name}
        managed = {f"{each}/get_state" for each in owners} & dict(node.get_service_names_and_types()).keys()
        for service in sorted(managed - self._active):
            self._ask(service)
        return bool(owners) and managed <= self._active

    def _ask(self, service: str) -> None:
        def note(answer: Any) -> None:
            if answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE:
                self._active.add(service)

        if service not in self._clients:
            self._clients[service] = self._node.create_client(GetState, service)
        self._clients[service].call_async(GetState.Request()).add_done_callback(note)
