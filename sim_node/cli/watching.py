"""The viewer and the recorder, as options of every command that runs a world."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim_node.cli.options import LOOPBACK
from sim_node.core.errors import InputError
from sim_node.core.optional import require_extra

if TYPE_CHECKING:
    from sim_node.simulation.runner import Runner

View = Annotated[bool, typer.Option("--view", help="Show the world in the browser.")]
ViewHost = Annotated[str, typer.Option(metavar="ADDRESS", help="Where the viewer listens. Whoever connects can steer.")]
ViewPort = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="N", help="The viewer's port; the first free from 8080 if absent."),
]
Record = Annotated[Path | None, typer.Option(metavar="DIR", help="Record the run into this folder.")]
RecordSensors = Annotated[
    str,
    typer.Option(
        metavar="all|none|NAMES", help="Which readings to record, as in scan,robot.imu. all leaves out images."
    ),
]
RecordPeriod = Annotated[
    float | None, typer.Option(metavar="S", help="Simulated seconds between frames; every step if absent.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace a recording that the folder holds.")]


def require_viewer(purpose: str) -> None:
    require_extra("viewer", purpose, "viser")


@dataclass(frozen=True)
class Watching:
    """Making one checks what can be checked before a world is loaded."""

    view: bool
    view_host: str
    view_port: int | None
    record: Path | None
    record_sensors: str
    record_period: float | None
    force: bool

    def __post_init__(self) -> None:
        if self.view:
            require_viewer("--view")
        elif self.view_port is not None or self.view_host != LOOPBACK:
            raise InputError("--view-port and --view-host are for the viewer. Add --view.")
        if self.record:
            from sim_node.recording.folder import check_room

            check_room(self.record.expanduser(), self.force)
        elif self.record_sensors != "all" or self.record_period is not None:
            raise InputError("--record-sensors and --record-period are for a recording. Add --record DIR.")

    def _sensors(self) -> list[str] | None:
        names = self.record_sensors.replace(",", " ").split()
        return None if names == ["all"] else [] if names == ["none"] else names

    @contextlib.contextmanager
    def attached(self, runner: Runner) -> Iterator[None]:
        """The recorder comes last, so that no recording is replaced for a run that cannot start."""
        with contextlib.ExitStack() as stack:
            if self.view:
                from sim_node.frontends.viewer.live import Viewer

                viewer = stack.enter_context(contextlib.closing(Viewer(runner, self.view_host, self.view_port)))
            if self.record:
                from sim_node.recording.recorder import Recorder

                sensors, period = self._sensors(), self.record_period
                stack.enter_context(
                    Recorder(runner.simulation, self.record, sensors=sensors, period=period, force=self.force)
                )
            if self.view:
                print(f"viewer at {viewer.url}", flush=True)
            yield
