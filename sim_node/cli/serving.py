"""The commands for JSON over TCP."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from sim_node.cli.options import LOOPBACK, Snapshots, Start, snapshot_folder
from sim_node.cli.world_options import WorldOptions, with_world_options
from sim_node.core.errors import InputError
from sim_node.core.optional import require_ros
from sim_node.simulation.pacing import parse_speed

if TYPE_CHECKING:
    from sim_node.simulation.api import Simulation
    from sim_node.simulation.runner import Runner
    from sim_node.simulation.snapshot_folder import SnapshotFolder

PORT = 2345


@contextlib.contextmanager
def joined_runner(
    load_world: Callable[[int | None], Simulation],
    speed: str | None,
    ros_args: Sequence[str] | None,
    snapshots: SnapshotFolder,
) -> Iterator[Runner]:
    """A runner to add front ends to, with the ROS node on it unless `ros_args` is None. `load_world` gets a seed."""
    if ros_args is None:
        from sim_node.simulation.runner import Runner
        from sim_node.simulation.warm_up import warm_up

        warm_up(simulation := load_world(None))
        yield Runner(simulation, parse_speed(speed or 1))
        return
    from sim_node.ros.dds.discovery import finding_every_process
    from sim_node.ros.node import Options, world_node

    options = Options(speed, ros_args=ros_args, snapshots=snapshots)
    with finding_every_process(), world_node(lambda _, seed: load_world(seed), options) as (runner, _):
        yield runner


@with_world_options
def serve(
    options: WorldOptions,
    context: typer.Context,
    source: Start,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = PORT,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Anyone who can connect can drive.")
    ] = LOOPBACK,
    sync: Annotated[bool, typer.Option("--sync", help="Step only when a client says so.")] = False,
    speed: Annotated[str | None, typer.Option(metavar="X|max", help="Times real time; 1, or max with --sync.")] = None,
    ros: Annotated[bool, typer.Option("--ros", help="Run the ROS 2 node on the same world.")] = False,
    snapshots: Snapshots = None,
) -> None:
    """Serve the world as JSON over TCP, in Flakysworld's protocol. Try: sim serve flaky"""
    if ros:
        require_ros("sim serve --ros")
    elif context.obj:
        raise InputError("--ros-args is for the ROS node. Add --ros to start it.")
    if speed is not None:
        parse_speed(speed)
    from sim_node.frontends.tcp.listener import SocketListener, address_text
    from sim_node.frontends.tcp.server import TcpServer
    from sim_node.simulation.signals import on_interrupt

    load_world = functools.partial(options.load, source)
    folder = snapshot_folder(snapshots, options.allow)
    with (
        contextlib.closing(SocketListener(host, port)) as listener,
        joined_runner(load_world, speed or ("max" if sync else None), context.obj if ros else None, folder) as runner,
        on_interrupt(runner.stop),
        options.attached(runner),
    ):
        runner.front_ends.append(TcpServer(runner, listener, sync, folder))
        print(f"listening on {address_text(listener.host, listener.port)}", flush=True)
        runner.run()


def drive(
    being: Annotated[str | None, typer.Argument(metavar="[BEING]", help="A robot's name; the first if absent.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The server's port.")] = PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The server's address.")] = LOOPBACK,
) -> None:
    """Drive a robot of a running `sim serve` from the keyboard."""
    from sim_node.frontends.tcp.remote import drive_from_keyboard

    drive_from_keyboard(host, port, being)


COMMANDS = {"serve": serve, "drive": drive}
