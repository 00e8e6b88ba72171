"""The TCP front end. It has no thread: between steps it gives each client a bounded share of the runner's time."""

from __future__ import annotations

import time
from collections.abc import Callable

from sim_node.frontends.tcp.client import Client
from sim_node.frontends.tcp.listener import SocketListener
from sim_node.frontends.tcp.protocol import Protocol
from sim_node.simulation.runner import FrontEnd, Runner
from sim_node.simulation.snapshot_folder import SnapshotFolder

# Processor seconds for hearing all clients, and again for telling them, before the world goes on.
TIME_SHARE = 0.01


class TcpServer(FrontEnd):
    def __init__(
        self, runner: Runner, listener: SocketListener, sync: bool = False, snapshots: SnapshotFolder | None = None
    ) -> None:
        self._runner, self._listener = runner, listener
        self.protocol = Protocol(runner.simulation, sync, snapshots)
        self.clients = self.protocol.clients

    def poll(self) -> None:
        self.protocol.follow_world()
        self._poll(0)
        self._in_turns(lambda client: client.can_be_heard, self._hear)
        self._tell()

    def holds(self, timeout: float) -> bool:
        # A paused runner asks only when another front end has requested steps.
        if not self.protocol.sync or self._runner.paused or any(client.wants_step for client in self.clients):
            return False
        if not any(client.can_be_heard or client.can_be_told for client in self.clients):
            self._poll(timeout)
        return True

    def before_step(self) -> None:
        self.protocol.before_step()

    def after_step(self) -> None:
        self.protocol.after_step()
        self._tell()

    def _poll(self, timeout: float) -> None:
        self.clients += map(Client, self._listener.poll(timeout))

    def _hear(self, client: Client) -> None:
        for line in client.hear():
            self.protocol.handle(client, line)

    def _tell(self) -> None:
        for client in self.clients:
            # One that is behind is not told of this step. It gets the newest state when it has caught up.
            if client.is_idle and client.connection.has_room:
                client.owe_news()
        self._in_turns(lambda client: client.can_be_told, Client.tell)
        for client in list(self.clients):
            client.connection.flush()
            if client.is_finished:
                self.protocol.forget(client)
                self._listener.drop(client.connection)

    def _in_turns(self, has_work: Callable[[Client], bool], work: Callable[[Client], None]) -> None:
        """Give the clients a slice of work each, round after round, until none is left or the time is up."""
        busy, deadline = self.clients, None
        while busy := [client for client in busy if has_work(client)]:
            if deadline is not None and time.thread_time() > deadline:
                return
            for client in busy:
                work(client)
            # The first round is free: it includes casting rays, which all clients share.
            deadline = deadline or time.thread_time() + TIME_SHARE
