"""Plain ROS nodes of each kind that lockstep must serve. Each dawdles by true chance, and has a memory.

It takes the kind as its first argument.
"""

import asyncio
import collections
import ctypes
import math
import multiprocessing
import os
import random
import select
import signal
import socket
import subprocess
import sys
import threading
import time

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.executors import MultiThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float32MultiArray, Float64, Float64MultiArray, String
from std_srvs.srv import Trigger

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
kind = sys.argv[1]
rclpy.init()
node, memory = rclpy.create_node(kind), {"scans": 0, "ticks": 0, "value": 0.0}
say = node.get_logger().info


def dawdle():
    """In processor time, which is neither simulated nor seeded."""
    end = time.process_time() + time.process_time_ns() % 7 * 1e-4
    while time.process_time() < end:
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


def retiming():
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


def by_process_id():
    command = commander()
    on(LaserScan, "scan")(lambda scan: command(0.1, os.getpid() * 1e-7 * (scan.header.stamp.sec >= 1)))


def in_thread(function):
    threading.Thread(target=function, daemon=True).start()


def in_asyncio():
    command = commander()
    on(LaserScan, "scan")(lambda scan: memory.update(value=scan.ranges[0]))

    async def spin():
        while True:
            rclpy.spin_once(node, timeout_sec=0)
            await asyncio.sleep(0.004)

    async def steer():
        while True:
            await asyncio.to_thread(lambda: (dawdle(), time.sleep(0.03 * random.random())))
            command(0.2, math.sin(memory["value"] + asyncio.get_running_loop().time()))

    async def both():
        await asyncio.gather(spin(), steer())

    asyncio.run(both())


def adding():
    def answer(_, response):
        dawdle()
        response.message = str(random.random())
        return response

    node.create_service(Trigger, "draw", answer)


def calling_from_a_thread():
    command, client = commander(), node.create_client(Trigger, "draw")

    @in_thread
    def call():
        client.wait_for_service()
        rate = node.create_rate(7)
        while True:
            command(0.2, float(client.call(Trigger.Request()).message))
            rate.sleep()


def spinning_on_the_clock():
    command = commander()
    while True:
        end = time.time() + 0.13
        while time.time() < end:
            pass
        rclpy.spin_once(node, timeout_sec=0)
        command(0.2, math.sin(7 * time.monotonic()))


def voting():
    """Two of these answer each scan, and race to a third."""
    own = "second" if node.count_publishers("/vote") else "first"
    votes = node.create_publisher(String, "vote", 10)
    on(LaserScan, "scan")(lambda _: votes.publish(String(data=f"{own} {random.random()}")))


def counting_votes():
    command = commander()

    @on(String, "vote")
    def count(vote):
        say(f"vote {vote.data}")
        memory["value"] = (3.7 * memory["value"] + float(vote.data.split()[1])) % 1

    every(0.1, clock=Clock(clock_type=ClockType.STEADY_TIME))(lambda: command(0.2, memory["value"]))


def latching_then_leaving():
    commander()
    node.create_publisher(Float64, "speed", LATCHED).publish(Float64(data=0.2))
    time.sleep(1.99)
    sys.exit()


def obeying_the_latched():
    command = commander()

    def hear(speed):
        say(f"heard {speed.data}")
        command(speed.data)
        every(0.1)(lambda: command(speed.data * subscription.get_publisher_count()))

    subscription = node.create_subscription(Float64, "speed", hear, LATCHED)


def watching_the_graph():
    for _ in range(2):
        time.sleep(1.2)
        publishers = [each.node_name for each in node.get_publishers_info_by_topic("/speed")]
        types = dict(node.get_topic_names_and_types()).get("/speed")
        say(
            f"{'latching_then_leaving' in node.get_node_names()} {node.count_publishers('/speed')} {publishers} {types}"
        )


def reading_clocks():
    command, began = commander(), time.monotonic()

    @on(LaserScan, "scan")
    def compare(scan):
        stamp = scan.header.stamp.sec + scan.header.stamp.nanosec * 1e-9
        clocks = stamp, node.get_clock().now().nanoseconds * 1e-9, time.time(), time.monotonic() - began
        say(" ".join(f"{each:.3f}" for each in clocks))

    every(0.033)(lambda: command(0.2, node.get_clock().now().nanoseconds * 1e-9))


def with_children():
    counting(0.1)

    @in_thread
    def work():
        written = subprocess.run("sleep 0.1; head -c 1000000 /dev/zero", shell=True, capture_output=True, check=True)
        say(f"a child wrote {len(written.stdout)} bytes")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            say(f"a pool gave {pool.map(time.sleep, [0.1, 0.2])}")
            pool.close()
            pool.join()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            in_thread(lambda: (caller := listener.accept()[0], time.sleep(0.1), caller.sendall(b"late")))
            with socket.create_connection(listener.getsockname()) as connection:
                say(f"a socket gave {connection.recv(4)}")
        with subprocess.Popen(["sleep", "9"]) as child:
            time.sleep(0.1)
            child.terminate()
        say(f"a child ended with {child.returncode}")


def with_qos():
    def pair(topic, offered, asked, **events):
        callbacks = SubscriptionEventCallbacks(**events)
        node.create_subscription(
            Float64, topic, lambda each: say(f"{topic} {each.data}"), asked, event_callbacks=callbacks
        )
        publisher = node.create_publisher(Float64, topic, offered)
        for value in range(5):
            publisher.publish(Float64(data=float(value)))

    lossy, timely = (
        QoSProfile(depth=9, reliability=ReliabilityPolicy.BEST_EFFORT),
        QoSProfile(depth=2, deadline=Duration(seconds=0.3)),
    )
    pair("reliable", lossy, 9, incompatible_qos=lambda _: say("incompatible"))
    pair("newest", timely, timely, deadline=lambda _: say("deadline missed"))
    pair("fresh", QoSProfile(depth=9, lifespan=Duration(seconds=0.01)), 9)
    time.sleep(0.02)


def asking():
    """Gets its speed from a server outside the simulation, on its first scan."""
    command, listens = commander(), node.declare_parameter("listens", False).value
    connection = socket.create_connection(("127.0.0.1", node.declare_parameter("port", 0).value))

    @on(LaserScan, "scan")
    def answer(_):
        memory["scans"] += 1
        if memory["scans"] == 1:
            connection.sendall(b"?")
            memory["value"] = int(connection.recv(1)) / 10
        if memory["scans"] == 1 and listens:
            connection.sendall(b"?")
            in_thread(lambda: connection.recv(1))
            # Holds the world until the server has spoken, so that the run cannot end first.
            select.select([connection], [], [])
        command(memory["value"])


def pausing():
    """Stops in its second callback as a debugger would stop it, and a process outside the simulation lets it go on."""
    command, seconds = commander(), node.declare_parameter("seconds", 0).value

    @on(LaserScan, "scan")
    def answer(_):
        memory["scans"] += 1
        if memory["scans"] == 2:
            ctypes.CDLL(None).popen(f"sleep {seconds}; kill -CONT {os.getpid()}".encode(), b"r")
            os.kill(os.getpid(), signal.SIGSTOP)
        command(0.3)


def following_slam():
    from nav_msgs.msg import OccupancyGrid
    from tf2_msgs.msg import TFMessage

    command = commander()
    on(OccupancyGrid, "map")(lambda grid: say(f"a map of {list(grid.data).count(100)} walls"))
    on(LaserScan, "scan")(lambda scan: command(0.2 * (scan.ranges[0] > 0.6), 0.3 + memory["value"]))

    def correct(message):
        for each in (each for each in message.transforms if each.header.frame_id == "map"):
            memory["value"] = each.transform.translation.x

    node.create_subscription(TFMessage, "/tf", correct, 100)


def resetting_time():
    from simulation_interfaces.srv import ResetSimulation

    command, client = commander(), node.create_client(ResetSimulation, "/sim/reset_simulation")

    @every(0.25)
    def tick():
        memory["ticks"] += 1
        command(0.2)
        say(f"{node.get_clock().now().nanoseconds * 1e-9:.2f}")
        if memory["ticks"] == 4:
            client.call_async(ResetSimulation.Request(scope=ResetSimulation.Request.SCOPE_TIME))


def stepping():
    commander()
    client = node.create_client(Trigger, "/sim/step")
    for _ in range(3):
        time.sleep(0.1)
        rclpy.spin_until_future_complete(node, client.call_async(Trigger.Request()))
        say(f"{time.time():.2f}")
    sys.exit()


def never_waiting():
    counting(0.1)
    in_thread(lambda: collections.deque(iter(lambda: 0, 1), 0))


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
    "by_events": lambda: counting(0.1),
}
(KINDS.get(kind) or globals()[kind])()
if kind == "by_events":
    from rclpy.experimental import EventsExecutor

    rclpy.spin(node, EventsExecutor())
rclpy.spin(node, MultiThreadedExecutor(3) if kind == "threaded" else None)
