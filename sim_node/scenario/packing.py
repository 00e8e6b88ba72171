"""A loaded scenario as plain data and file contents, as snapshots, recordings and batches store it."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.model import Roster
from sim_node.core.params import Name, Params
from sim_node.io.archive import Damaged
from sim_node.io.documents import Document
from sim_node.io.files import AssetStore
from sim_node.maps.load import find_map
from sim_node.scenario.compile import Scenario, compile_description
from sim_node.scenario.description import Description
from sim_node.scenario.migrations import current_revision, migrated_settings
from sim_node.scenario.plugins import built_in_name
from sim_node.scenario.schema import NAMESPACE_PATTERN
from sim_node.scenario.trust import Trust, name_of_class

Whole = Annotated[int, Field(ge=0, lt=2**53)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
StoredPath = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=4096)]


class PackedScenario(Params):
    """Paths are those of the machine that packed it. They only name its files, which are never looked for on disk."""

    name: str
    data: dict[str, Any]  # with includes, profiles and --set worked in
    cwd: StoredPath
    home: StoredPath
    folders: list[StoredPath] = Field(min_length=1)
    files: dict[StoredPath, Sha256]
    found: list[StoredPath]  # files that exist, whether or not they were read
    revision: Annotated[int, Field(ge=1)] = 1  # of the built-in plug-ins; see `migrations`


class PackedRoster(Params):
    runs: list[tuple[Whole, Whole]]  # the members' numbers, as first and one past the last
    next_number: Whole
    group_number: Whole | None = None  # version 1 has none, and numbers the groups in their order
    names: dict[int, Name]
    namespaces: dict[int, Annotated[str, Field(pattern=f"^{NAMESPACE_PATTERN}$")]] = Field(default_factory=dict)


def as_plain_data(value: Any, name_class: Callable[[type], str]) -> Any:
    """What JSON can hold, from what a scenario written in Python may hold."""

    def plain(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if inspect.isclass(item):
            return name_class(item)
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise InputError(f"the scenario holds a {type(item).__name__}, which cannot be packed. Use plain data.")

    return json.loads(json.dumps(value, default=plain))


def resolved_data(scenario: Scenario, name_class: Callable[[type], str] = name_of_class) -> dict[str, Any]:
    """The scenario in full, needing no other scenario, profile or built-in map."""
    description = scenario.description
    data = as_plain_data(description.resolved(), lambda cls: built_in_name(cls) or name_class(cls))
    if scenario.settings.map and (name := scenario.settings.map.file):
        data["map"]["file"] = scenario.files.key(find_map(name, description.folder_of(name), scenario.files))
    data["groups"] = {
        name: {key: value for key, value in group.items() if key != "profile"}
        for name, group in (data.get("groups") or {}).items()
        if name in scenario.plans
    }
    return data


def pack(
    scenario: Scenario, name_class: Callable[[type], str] = name_of_class
) -> tuple[PackedScenario, dict[str, bytes]]:
    """Also gives the contents of its files, by their SHA-256."""
    data, store = resolved_data(scenario, name_class), scenario.files
    hashes = {path: hashlib.sha256(content).hexdigest() for path, content in sorted(store.contents.items())}
    packed = PackedScenario.model_construct(
        name=scenario.description.document.name,
        data=data,
        cwd=store.cwd,
        home=os.path.expanduser("~"),
        folders=[store.key(folder) for folder in scenario.description.folders],
        files=hashes,
        found=sorted(store.found),
        revision=current_revision(),
    )
    return packed, {sha: store.contents[path] for path, sha in hashes.items()}


@contextlib.contextmanager
def unpacking(
    packed: PackedScenario, read_file: Callable[[str], bytes], trust: Trust | None, origin: Path
) -> Iterator[Scenario]:
    """Until the block ends the scenario reads its own files alone, and whatever is wrong is laid at `origin`."""
    by_hash = {sha: read_file(sha) for sha in set(packed.files.values())}
    for path, sha in packed.files.items():
        if hashlib.sha256(by_hash[sha]).hexdigest() != sha:
            raise Damaged(origin, f"its copy of {path} has changed")
    contents = {path: by_hash[sha] for path, sha in packed.files.items()}
    # A map or a plug-in may name a file by ~ or by the working directory, which are other folders here.
    moved = [(os.path.expanduser("~"), packed.home), (os.getcwd(), packed.cwd)]
    store = AssetStore(packed.cwd, contents, {*packed.found, *contents}, moved, sealed=True)
    try:
        description = Description(
            Document(packed.name, migrated_settings(packed.data, packed.revision)), Path(packed.folders[0]), store
        )
        description.folders, description.trust = [Path(folder) for folder in packed.folders], trust
        yield compile_description(description)
    except RecursionError:
        raise Damaged(origin, "its scenario is nested too deeply") from None
    except InputError as error:
        if str(error).startswith(str(origin)):
            raise
        raise InputError(f"{origin}: {error}") from error.__cause__
    store.sealed = False


def pack_rosters(rosters: Mapping[str, Roster]) -> dict[str, PackedRoster]:
    def runs(numbers: np.ndarray) -> list[tuple[int, int]]:
        pieces = np.split(numbers, 1 + np.flatnonzero(np.diff(numbers) != 1))
        return [(int(piece[0]), int(piece[-1]) + 1) for piece in pieces if len(piece)]

    return {
        group: PackedRoster(
            runs=runs(roster.numbers),
            next_number=roster.next_number,
            group_number=roster.group_number,
            names=dict(roster.given_names),
            namespaces=dict(roster.namespaces),
        )
        for group, roster in rosters.items()
    }


def unpack_rosters(packed: Mapping[str, PackedRoster], origin: Path) -> dict[str, Roster]:
    if sum(abs(end - first) for roster in packed.values() for first, end in roster.runs) > limits.BODIES:
        raise Damaged(origin, f"it lists more than {limits.BODIES:,} bodies")
    rosters = {}
    for place, (group, roster) in enumerate(packed.items()):
        numbers = np.concatenate([np.empty(0, np.int64), *(np.arange(*run) for run in roster.runs)])
        if (np.diff(numbers, append=roster.next_number) <= 0).any():
            raise Damaged(origin, f"the numbers of group '{group[:100]}' do not rise")
        number = place if roster.group_number is None else roster.group_number
        rosters[group] = Roster(numbers, roster.next_number, number, roster.names, roster.namespaces)
    return rosters


def check_rosters(rosters: Mapping[str, Roster], scenario: Scenario, origin: Path) -> None:
    if rosters.keys() != scenario.plans.keys():
        raise Damaged(origin, "its groups are not those of its scenario")
