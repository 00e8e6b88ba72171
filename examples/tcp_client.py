"""Steers Flaky toward open space. Start `sim serve flaky`, then: python tcp_client.py [PORT] [READINGS]"""

import itertools
import json
import socket
import sys

port = int(sys.argv[1]) if len(sys.argv) > 1 else 2345
readings = int(sys.argv[2]) if len(sys.argv) > 2 else None

with socket.create_connection(("127.0.0.1", port)) as server:

    def send(**message):
        server.sendall(json.dumps(message).encode() + b"\n")

    send(type="register", concerns="sensors")
    # A reading comes at once, and then after every step in which the view changes.
    for line in itertools.islice(server.makefile(), readings):
        eye = json.loads(line)["sensors"]["eye"]  # 32 distances from right to left; 1.0 is 6 m or more
        right, left = sum(eye[:16]) / 16, sum(eye[16:]) / 16
        push, turn = (0.04, 0.05 * (left - right)) if min(eye[10:22]) > 0.1 else (-0.02, 0.02)
        # Newtons, for the next step only.
        send(type="actuatorinput", being="flaky", actuators={"thrl": [push - turn], "thrr": [push + turn]})
        print(f"nearest {6 * min(eye):.2f} m", flush=True)
