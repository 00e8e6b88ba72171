"""Whether a stack of nodes has come up."""

from __future__ import annotations

from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.node import Node

from sim_node.ros.lockstep.graph import name_of
from sim_node.ros.nav2.remote_parameters import call_each


def is_ready(node: Node, kind: str, name: str) -> bool:
    """`kind` is topic, service, action or node. A lifecycle node, or an action of one, must also be active."""
    name = node.resolve_topic_name(name)
    if kind == "topic":
        return node.count_publishers(name) > 0
    if kind == "service":
        return any(
            name in dict(node.get_service_names_and_types_by_node(*each))
            for each in node.get_node_names_and_namespaces()
        )
    if kind == "action":
        owners = {name_of(each) for each in node.get_publishers_info_by_topic(f"{name}/_action/status")}
    else:
        owners = {f"{space.rstrip('/')}/{own}" for own, space in node.get_node_names_and_namespaces()} & {name}
    managed = {f"{each}/get_state" for each in owners} & dict(node.get_service_names_and_types()).keys()
    states = call_each(node, GetState, managed, GetState.Request()).values()
    return bool(owners) and sum(each.current_state.id == State.PRIMARY_STATE_ACTIVE for each in states) == len(managed)
