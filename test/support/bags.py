"""Reads bags with the MCAP project's own reader, which shares no code with the writer."""

import collections
from pathlib import Path

import pytest


def read_bag(path):
    """By topic: (time in ns, decoded message, bytes). And each topic's type and QoS text."""
    pytest.importorskip("rosbags", reason="needs the record extra")
    decoder = pytest.importorskip("mcap_ros2.decoder", reason="needs mcap-ros2-support")
    from mcap.reader import make_reader

    messages, channels = collections.defaultdict(list), {}
    with next(Path(path).glob("*.mcap"), path).open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[decoder.DecoderFactory()])
        for schema, channel, message, decoded in reader.iter_decoded_messages(log_time_order=False):
            messages[channel.topic].append((message.log_time, decoded, message.data))
            channels[channel.topic] = schema.name, channel.metadata["offered_qos_profiles"]
    return dict(messages), channels
