"""A recording's folder. docs/recordings.md describes it."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from sim_node.core.params import Name, Params, Positive
from sim_node.scenario.packing import PackedRoster, PackedScenario, Sha256, Whole

RECORDING_VERSION = 3

MANIFEST, READABLE_SCENARIO = "recording.json", "scenario.yaml"
FILES, STAGES, SNAPSHOTS, PARTS = "files", "stages", "snapshots", "parts"


def part_name(number: int) -> str:
    return f"{PARTS}/{number:06}.npz"


def snapshot_name(number: int) -> str:
    return f"{SNAPSHOTS}/{number:06}.snapshot"


def stage_name(sha: str) -> str:
    return f"{STAGES}/{sha}.json"


class Manifest(Params):
    format: Literal["sim recording"] = "sim recording"
    version: int = RECORDING_VERSION
    versions: dict[str, str]
    scenario: PackedScenario
    seed: Annotated[int, Field(ge=0)]
    dt: Annotated[Positive, Field(ge=1e-5, le=10)]
    first_step: Whole  # steps are counted on from here, across resets
    starts_from_snapshot: bool  # the first one; if not, from the scenario and the seed


class GroupLayout(Params):
    kind: Literal["robot", "person", "object"]
    roster: PackedRoster
    command_fields: list[str]


class PartLayout(Params):
    """What all the frames of a part share."""

    stage: Sha256
    groups: dict[Name, GroupLayout]  # in the order of the bodies' rows


class PartIndex(Params):
    format: Literal["sim recording part"] = "sim recording part"
    version: int = RECORDING_VERSION
    layout: PartLayout
    metrics: list[str]
    is_last: bool
