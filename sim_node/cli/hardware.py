"""The commands that use a real robot's bag."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim_node.cli.options import Seed, check_free
from sim_node.core.errors import InputError
from sim_node.core.optional import require_extra

if TYPE_CHECKING:
    from sim_node.hardware.drive_log import DriveLog

BagPath = Annotated[Path, typer.Argument(metavar="BAG", help="A ROS 2 bag's folder, or a .mcap, .db3 or .bag file.")]
Start = Annotated[str | None, typer.Option(metavar="S|P%", help="Use the bag from these seconds, or this share, on.")]
End = Annotated[str | None, typer.Option(metavar="S|P%", help="Use the bag up to these seconds, or this share.")]
CmdVel = Annotated[str | None, typer.Option(metavar="TOPIC", help="The commands that the robot's base took.")]
Odom = Annotated[str | None, typer.Option(metavar="TOPIC", help="The robot's odometry.")]
Scans = Annotated[list[str] | None, typer.Option("--scan", metavar="TOPIC", help="A lidar's scans. May be repeated.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]


def _read(bag: Path, cmd_vel: str | None, odom: str | None, scans: list[str] | None, *span: str | None) -> DriveLog:
    from sim_node.hardware.drive_log import DriveLog, Span
    from sim_node.hardware.topics import TopicOptions

    return DriveLog(bag.expanduser(), TopicOptions(cmd_vel, odom, scans or ()), Span(*span))


def fit(
    bag: BagPath,
    profile: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="The robot to begin from, which gives what the bag does not."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="F.yaml", help="The profile to write; standard output if absent.")
    ] = None,
    start: Start = None,
    end: End = None,
    cmd_vel: CmdVel = None,
    odom: Odom = None,
    scans: Scans = None,
    force: Force = False,
) -> None:
    """Write the profile of a real robot, from a bag of someone driving it."""
    require_extra("hardware", "sim fit", "rosbags", "scipy")
    from sim_node.hardware.fit import fit_profile
    from sim_node.io.files import check_writable, write_atomically

    if out:
        check_free(out := out.expanduser(), force)
        check_writable(out)
    fitted = fit_profile(_read(bag, cmd_vel, odom, scans, start, end), profile)
    if out:
        write_atomically(out, fitted.text().encode())
        print(*fitted.summary(), *fitted.remarks(), out, sep="\n")
    else:
        print(fitted.text(), end="")


def compare(
    bag: BagPath,
    profile: Annotated[str, typer.Option(metavar="NAME|FILE", help="The simulated robot.")],
    out: Annotated[Path, typer.Option(metavar="F.html", help="The page to write.")] = Path("comparison.html"),
    world_map: Annotated[
        str | None, typer.Option("--map", metavar="NAME|FILE", help="Where it drove, so that scans are compared too.")
    ] = None,
    pose: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="X Y YAW", help="Where on the map the bag begins; from the bag's TF if absent."),
    ] = None,
    start: Start = None,
    end: End = None,
    cmd_vel: CmdVel = None,
    odom: Odom = None,
    scans: Scans = None,
    seed: Seed = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the figures, as JSON.")] = False,
    force: Force = False,
) -> None:
    """Play a bag's commands to a simulated robot, and write a page that lays it over the real one."""
    require_extra("hardware", "sim compare", "rosbags", "scipy", "jinja2", "matplotlib")
    from sim_node.hardware.compare import compare_with
    from sim_node.hardware.page import is_our_page, page, summary
    from sim_node.io.files import check_writable, write_atomically

    if pose and not world_map:
        raise InputError("--pose is a place on a map. Add --map.")
    check_free(out := out.expanduser(), force or is_our_page(out))
    check_writable(out)
    comparison = compare_with(_read(bag, cmd_vel, odom, scans, start, end), profile, world_map, pose, seed or 0)
    write_atomically(out, page(comparison).encode())
    print(json.dumps(comparison.figures(), indent=1) if as_json else "\n".join([*summary(comparison), str(out)]))


COMMANDS = {"fit": fit, "compare": compare}
