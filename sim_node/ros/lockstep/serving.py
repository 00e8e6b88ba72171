"""Serves the world's services and actions on the thread that has the turn, at the instant at which they are called."""

from __future__ import annotations

from rclpy.executors import SingleThreadedExecutor, TimeoutException

from sim_node.ros.dds.subscriptions import FleetNode
from sim_node.ros.lockstep.scheduler import Scheduler


class MailExecutor:
    """An executor's cost grows with all that it watches, so it is shown only what has mail."""

    def __init__(self, node: FleetNode, scheduler: Scheduler) -> None:
        self._node, self._scheduler = node, scheduler
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._arrived: set[str] = set()
        self._unserved: set[str] = set()
        self._is_serving = False

    def close(self) -> None:
        self._executor.shutdown()

    def has_work(self) -> bool:
        """Whether `serve` would do anything. Within a callback it would not."""
        for name in self._scheduler.mail():
            self._arrived.add(name)
            if name not in self._node.polled_topics:
                self._unserved.add(name)
        return bool(self._unserved) and not self._is_serving

    def take_arrivals(self) -> list[str]:
        """The names on which something has come since the last call, sorted."""
        names, self._arrived = sorted(self._arrived), set()
        return names

    def serve(self, has_tasks: bool = False) -> None:
        while not self._is_serving and self._scheduler.has_turn and (self.has_work() or has_tasks):
            self._node.names_with_mail, self._unserved, self._is_serving = self._unserved, set(), True
            try:
                has_tasks = self._spin_round()
            finally:
                self._is_serving = False

    def _spin_round(self) -> bool:
        """Returns whether any callback ran, and so may have left tasks."""
        has_run = False
        while True:
            try:
                task, *_ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                return has_run
            task()
            has_run = True
            if error := task.exception():
                raise error
