"""A ROS node in the test's process, and the processes that it talks to."""

import contextlib
import os
import signal
import subprocess
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from support.worlds import SIM, write_yaml

# Only a failing test waits this long.
PATIENCE = 90
RELIABLE = QoSProfile(depth=1000)
BEST_EFFORT = QoSProfile(depth=1000, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def seconds(stamp):
    return stamp.sec + stamp.nanosec * 1e-9


class Child:
    def __init__(self, command, log, **options):
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=output, stderr=output, start_new_session=True, **options
            )

    @property
    def output(self):
        return self.log.read_text()

    def stop(self, number=signal.SIGINT):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
        return self.process.wait(PATIENCE)


class Peer:
    def __init__(self, folder):
        self.folder, self.children = folder, []
        self.context = rclpy.Context()
        rclpy.init(context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("test_peer", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self._clients = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            if child.process.poll() is None:
                try:
                    child.stop()
                except subprocess.TimeoutExpired:
                    child.stop(signal.SIGKILL)
            print(f"--- {child.log.name}\n{child.output}")
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    def start(self, *command, **options):
        self.children.append(Child(command, self.folder / f"child{len(self.children)}.log", **options))
        return self.children[-1]

    def world(self, source, *arguments, **options):
        if isinstance(source, dict):
            source = write_yaml(self.folder / f"scenario{len(self.children)}.yaml", source)
        return self.start(*SIM, "ros", source, *arguments, **options)

    def listen(self, message_type, topic, qos=RELIABLE):
        """A list that fills while the peer waits."""
        heard = []
        self.node.create_subscription(message_type, topic, heard.append, qos)
        return heard

    def publisher(self, message_type, topic, qos=10):
        """A publisher that something already listens to."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def until(self, condition, repeating=None, patience=PATIENCE):
        """Spin until the condition holds, calling `repeating` about 20 times a second."""
        deadline, next_call = time.monotonic() + patience, 0.0
        while not (result := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            if repeating and time.monotonic() >= next_call:
                repeating()
                next_call = time.monotonic() + 0.05
            self.executor.spin_once(timeout_sec=0.02)
        return result

    def spin_for(self, duration):
        end = time.monotonic() + duration
        self.until(lambda: time.monotonic() > end)

    def call(self, name, service=Trigger, request=None, **fields):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(service, f"/sim/{name}")
            self.until(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(request or service.Request(**fields))
        self.until(future.done)
        return future.result()
