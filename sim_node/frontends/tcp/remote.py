"""A client that drives one being from the keyboard."""

from __future__ import annotations

import contextlib
import json
import os
import re
import select
import socket
import sys
import termios
import tty
from collections.abc import Iterator

from sim_node.core.errors import InputError, SimError
from sim_node.frontends.tcp.listener import address_text
from sim_node.frontends.tcp.wire import Message, decode
from sim_node.simulation.runner import HEARTBEAT
from sim_node.simulation.signals import on_interrupt

# Seconds to wait for the server, which may be compiling its kernels.
TIMEOUT = 60.0
MAX_REPLY = 2**20
KEYS = {b"w": "ahead", b"s": "back", b"a": "left", b"d": "right", b" ": "stop", b"q": "quit", b"\x04": "quit"}
ARROWS = {b"A": "ahead", b"B": "back", b"D": "left", b"C": "right"}
_KEY = re.compile(rb"\x1b[\[O][\d;]*(.)|(.)", re.DOTALL)


def moves_in(typed: bytes) -> list[str]:
    moves = (ARROWS.get(arrow) or KEYS.get(plain.lower()) for arrow, plain in _KEY.findall(typed))
    return [move for move in moves if move]


@contextlib.contextmanager
def _single_keys(terminal: int) -> Iterator[None]:
    kept = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):  # the terminal may have been closed
            termios.tcsetattr(terminal, termios.TCSAFLUSH, kept)


class Remote:
    def __init__(self, server: socket.socket, being: str | None) -> None:
        self._server, self._partial = server, b""
        self._quitting = False
        self._send(type="describe", being=being)
        self._being = self._first_being()
        self.name: str = self._being["being"]
        if not self._being["moves"]:
            raise InputError(f"the drive of {self.name} has no from_twist, so keys cannot be turned into commands.")

    def _send(self, **message: object) -> None:
        self._server.sendall(json.dumps(message).encode() + b"\n")

    def _receive(self) -> list[bytes]:
        if not (data := self._server.recv(65536)) or len(self._partial) > MAX_REPLY:
            raise ConnectionResetError
        *lines, self._partial = (self._partial + data).split(b"\n")
        return lines

    def _first_being(self) -> Message:
        while True:
            for message in filter(None, map(decode, self._receive())):
                if message.get("type") == "being":
                    return message
                if message.get("type") in ("error", "described"):
                    raise InputError(message.get("message", "the server's world has no robots."))

    def _move(self, move: str) -> None:
        values = self._being["moves"].get(move) or dict.fromkeys(self._being["actuators"], 0.0)
        self._send(type="actuatorinput", being=self.name, actuators={name: [own] for name, own in values.items()})

    def _show(self, lines: list[bytes]) -> None:
        own = f'"thing" : "{self.name}", "type" : "thing"'.encode()
        if thing := next((decode(line) for line in reversed(lines) if own in line), None):
            x, y = thing["position"]["x"], thing["position"]["y"]
            with contextlib.suppress(OSError):  # a closed terminal must not keep the robot from being stopped
                print(f"\r\x1b[Kx {x:.2f} m  y {y:.2f} m  rotation {thing['rotation']:.2f} rad", end="", flush=True)

    def _quit(self) -> None:
        self._quitting = True

    def run(self, terminal: int) -> None:
        effect = "A move lasts until the next key; space stops." if self._being["held"] else "Each press is one pulse."
        moved = False
        self._send(type="register", concerns="world")
        with _single_keys(terminal), on_interrupt(self._quit):
            print(f"Driving {self.name} with the arrows or w, a, s, d. {effect} q quits.", flush=True)
            while not self._quitting:
                ready = select.select([terminal, self._server.fileno()], [], [], HEARTBEAT)[0]
                if self._server.fileno() in ready:
                    self._show(self._receive())
                for move in self._pressed(terminal) if terminal in ready else ():
                    if move == "quit":
                        self._quit()
                        break
                    self._move(move)
                    moved = True
        if moved and self._being["held"]:
            self._move("stop")
        # Closing with lines unread would reset the connection, and the last command could be lost.
        self._server.shutdown(socket.SHUT_WR)
        with contextlib.suppress(OSError):
            while self._server.recv(65536):
                pass

    def _pressed(self, terminal: int) -> list[str]:
        try:
            typed = os.read(terminal, 4096)
        except OSError:
            typed = b""
        return moves_in(typed) if typed else ["quit"]


def drive_from_keyboard(host: str, port: int, being: str | None) -> None:
    if not sys.stdin.isatty():
        raise InputError("sim drive reads keys, so its input must be a terminal.")
    address = address_text(host, port)
    try:
        server = socket.create_connection((host, port), TIMEOUT)
    except (OSError, UnicodeError):
        raise InputError(f"nothing answers at {address}. Start `sim serve`, or check --host and --port.") from None
    with server:
        try:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            remote = Remote(server, being)
            try:
                remote.run(sys.stdin.fileno())
            finally:
                with contextlib.suppress(OSError):
                    print(flush=True)
        except OSError:
            raise SimError(f"the server at {address} has gone, or does not answer.") from None
