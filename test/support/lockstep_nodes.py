"""Plain ROS nodes of each kind that lockstep must serve. Each dawdles at random, and has a memory.

It takes the kind as its only argument, and refuses ROS's unless the kind is started for each robot.
"""

import math
import os
import queue
import random
import signal
import sys
import threading
import time
from pathlib import Path

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.clock import Clock, ClockType
from rclpy.executors import MultiThreadedExecutor
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float32MultiArray, Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

kind, *rest = sys.argv[1:]
assert not rest or kind in ("radio", "chatting", "tunable"), rest
rclpy.init()
node, memory = rclpy.create_node(kind), {"scans": 0, "ticks": 0, "value": 0.0}


def dawdle():
    way, seconds = random.choice("nnnnnnbse"), random.random() * 0.01
    if way == "s":
        time.sleep(seconds)
    elif way == "e":
        threading.Event().wait(seconds)
    end = time.process_time() + seconds / 5
    while way == "b" and time.process_time() < end:
        pass


def on(message_type, topic):
    return lambda callback: node.create_subscription(message_type, topic, lambda each: (dawdle(), callback(each)), 10)


def every(period, **options):
    return lambda callback: node.create_timer(period, lambda: (dawdle(), callback()), **options)


def commander():
    publisher = node.create_publisher(Twist, "cmd_vel", 10)

    def command(speed, turn_rate=0.0):
        twist = Twist()
        twist.linear.x, twist.angular.z = float(speed), float(turn_rate)
        publisher.publish(twist)

    return command


def counting(period, **options):
    """0.2 m/s for 2 s of ticks from the first scan on, so 0.4 m at the timer's true rate."""
    command = commander()
    on(LaserScan, "scan")(lambda _: memory.update(scans=1))

    def tick():
        memory["ticks"] += memory["scans"]
        if memory["scans"]:
            command(0.2 * (memory["ticks"] <= round(2 / period)))

    if period < 0.02:
        node.create_timer(period, tick)
    else:
        every(period, **options)(tick)


def timer():
    """It counts from its birth, so any tick before time starts would show."""
    command = commander()

    @every(1 / 15)
    def tick():
        memory["ticks"] += 1
        if memory["ticks"] % 4:
            command(0, 0)
            dawdle()
            command(0.2, math.sin(memory["ticks"] / 5))


def retiming(is_told_every_step=False):
    """Its timer is reset, then given another period, and then joined by one whose period is no multiple of the step."""
    command = commander()

    def tick():
        memory["ticks"] += 1
        command(0.2, math.sin(memory["ticks"] + node.get_clock().now().nanoseconds * 1e-8))

    timer = node.create_timer(0.3, tick)

    @on(LaserScan, "scan")
    def change(_):
        memory["scans"] += 1
        if memory["scans"] == 4:
            timer.reset()
        elif memory["scans"] == 7:
            timer.timer_period_ns = 140_000_000
        elif memory["scans"] == 11:
            node.create_timer(0.07, tick)

    if is_told_every_step:
        node.create_subscription(ClockMessage, "/clock", lambda _: None, 10)


def odometry():
    command = commander()

    @on(Odometry, "odom")
    def steer(message):
        now = node.get_clock().now().nanoseconds * 1e-9
        command(0.3, math.cos(now) - 3 * message.pose.pose.position.y)


def skipping():
    command = commander()

    @on(LaserScan, "scan")
    def sometimes(scan):
        memory["scans"] += 1
        if memory["scans"] % 3 == 0:
            command(0.05 * scan.ranges[0], 0.2)


def sensing():
    nearest = node.create_publisher(Float64, "nearest", 10)
    on(LaserScan, "scan")(lambda scan: nearest.publish(Float64(data=min(scan.ranges))))


def planning():
    """Its timer fires on the same ticks as the next node's."""
    plan = node.create_publisher(Float64, "plan", 10)
    on(Float64, "nearest")(lambda message: memory.update(value=0.5 * memory["value"] + message.data))
    every(0.1)(lambda: plan.publish(Float64(data=memory["value"] + 1e-10 * node.get_clock().now().nanoseconds)))


def driving():
    command = commander()
    on(Float64, "plan")(lambda message: memory.update(value=message.data))
    every(0.1)(lambda: command(0.3, math.sin(3 * memory["value"])))


def radio():
    command, sender = commander(), node.create_publisher(Float64MultiArray, "radio", 10)

    @on(Float32MultiArray, "inbox")
    def gossip(inbox):
        slots = [inbox.data[start : start + 5] for start in range(0, len(inbox.data), 5)]
        memory["value"] = (memory["value"] + 0.1 + sum(slot[4] for slot in slots if slot[1] >= 0)) % 1
        sender.publish(Float64MultiArray(data=[1.0, memory["value"]]))

    on(LaserScan, "scan")(lambda scan: command(0.3 * (scan.ranges[0] > 0.5), memory["value"] - 0.5))


def chatting():
    """What it does depends on the order of all that it has heard."""
    command, sender = commander(), node.create_publisher(String, "chat", 100)

    @on(String, "chat")
    def hear(message):
        if not message.data.startswith(f"{node.get_namespace()} "):
            memory["value"] = (3.7 * memory["value"] + float(message.data.split()[1])) % 1

    @on(LaserScan, "scan")
    def answer(scan):
        sender.publish(String(data=f"{node.get_namespace()} {min(scan.ranges)}"))
        command(0.3 * (memory["value"] > 0) * (scan.ranges[0] > 0.5), memory["value"] - 0.5)


def resetting():
    """Calls one of the world's services, once."""
    command, client = commander(), node.create_client(Trigger, "/sim/reset")

    @every(0.1)
    def tick():
        memory["ticks"] += 1
        command(0.3, 0.01 * memory["ticks"])
        if memory["ticks"] == 7:
            client.call_async(Trigger.Request())


def tunable():
    command, speed = commander(), node.declare_parameter("speed", 0.0).value
    on(LaserScan, "scan")(lambda _: command(speed))


def obedient():
    command = commander()
    on(Float64, "speed")(lambda message: command(message.data))


def serving():
    """An action server that drives at a tenth of the goal's order, and aborts an odd one."""
    from rclpy.action import ActionServer
    from test_msgs.action import Fibonacci

    command = commander()

    def execute(goal):
        command(goal.request.order / 10)
        goal.abort() if goal.request.order % 2 else goal.succeed()
        return Fibonacci.Result()

    ActionServer(node, Fibonacci, "drive", execute)


def aborting_on_exit():
    """An action server that never finishes a goal, and aborts it when it is shut down, as Nav2 does."""
    from rclpy.action import ActionServer
    from rclpy.signals import uninstall_signal_handlers
    from test_msgs.action import Fibonacci

    command, goals = commander(), []

    def abort(goal):
        goal.abort()
        return Fibonacci.Result()

    def shut_down(*_):
        goals[0].execute()
        threading.Timer(0.5, os._exit, [0]).start()

    uninstall_signal_handlers()
    signal.signal(signal.SIGINT, shut_down)
    ActionServer(node, Fibonacci, "drive", abort, handle_accepted_callback=goals.append)
    node.create_timer(0.05, lambda: command(0.0), clock=Clock(clock_type=ClockType.STEADY_TIME))


def random_walk():
    command = commander()
    on(LaserScan, "scan")(lambda scan: command(0.1, random.random() * (scan.header.stamp.sec >= 1)))


def stalling():
    """Two answers are delayed in a thread that is named as Fast DDS names its own: by a sleep, and by a timer."""
    command, requests, done = commander(), queue.Queue(), queue.Queue()

    def middleware():
        Path("/proc/thread-self/comm").write_text("dds.ev.9")
        while True:
            done.put(requests.get()(0.4))

    @on(LaserScan, "scan")
    def answer(_):
        memory["scans"] += 1
        if memory["scans"] in (1, 3):
            requests.put(time.sleep if memory["scans"] == 1 else threading.Event().wait)
            done.get()
        command(0.1 * memory["scans"])

    threading.Thread(target=middleware, daemon=True).start()


def sleeping_loop():
    command = commander()
    on(LaserScan, "scan")(lambda _: memory.update(scans=1))
    threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
    next_tick = time.monotonic()
    while True:
        time.sleep(max(0, (next_tick := next_tick + 0.1) - time.monotonic()))
        memory["ticks"] += memory["scans"]
        if memory["scans"]:
            command(0.2 * (memory["ticks"] <= 20))


KINDS = {
    "counting": lambda: counting(0.1),
    "fast": lambda: counting(0.005),
    "wall": lambda: counting(0.1, clock=Clock(clock_type=ClockType.STEADY_TIME)),
    "threaded": odometry,
    "listening": lambda: retiming(is_told_every_step=True),
}
(KINDS.get(kind) or globals()[kind])()
rclpy.spin(node, MultiThreadedExecutor(3) if kind == "threaded" else None)
