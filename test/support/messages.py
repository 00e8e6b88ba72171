"""A world's messages, decoded by ROS itself."""

from rclpy.serialization import deserialize_message, serialize_message

from sim_node.ros.dds.session import message_class
from sim_node.ros.messages.catalogue import map_stream, streams_of
from sim_node.ros.messages.stream import Stamps


def decoded(simulation):
    """Every topic's messages for the world as it stands."""
    stamps, topics = Stamps(simulation.engine.world.clock), {}
    for stream in [
        *streams_of(simulation.view),
        map_stream(simulation.engine.world.map.occupancy, "sim", simulation.scenario.settings.ros),
    ]:
        for index, raw in stream.messages(range(len(stream.topics)), stamps):
            message = deserialize_message(raw, message_class(stream.message_type))
            # Written again by ROS it has our length, so no field was missed. Only Humble's Range is shorter.
            assert abs(len(serialize_message(message)) - len(raw)) <= 4
            topics.setdefault(stream.topics[index], []).append(message)
    return topics
