"""How what was stored with earlier built-in plug-ins is brought up to date.

Add to `MIGRATIONS` whenever a built-in plug-in gains an array, or gains or renames a setting so that an old file would
otherwise mean something else. Never edit or remove an entry that has been released.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from sim_node.core.errors import InputError
from sim_node.core.state import Arrays
from sim_node.scenario.description import plain_copy


@dataclass(frozen=True)
class Migration:
    kind: str  # such as sensors, or bodies for the arrays that every body has
    name: str = ""  # the built-in type, such as imu
    # Edits one of its stored blocks in place, so that it behaves as it did.
    settings: Callable[[dict[str, Any]], object] | None = None
    # Each new array, with what works out its value from the plug-in's other arrays; None leaves its `fill`.
    arrays: Mapping[str, Callable[[Arrays], ArrayLike] | None] = field(default_factory=dict)


# Entry i takes revision i + 1 to revision i + 2.
MIGRATIONS: list[Migration] = [Migration("sensors", "route", arrays={"start": None})]


def current_revision() -> int:
    return len(MIGRATIONS) + 1


def migrations_since(revision: int) -> list[Migration]:
    if revision > current_revision():
        raise InputError("was made by a later sim, whose plug-ins differ. Update sim.")
    return MIGRATIONS[revision - 1 :]


def migrated_settings(data: dict[str, Any], revision: int) -> dict[str, Any]:
    """A stored scenario's data as it would be written today."""
    if migrations := [each for each in migrations_since(revision) if each.settings]:
        data = plain_copy(data)
    for migration in migrations:
        for block in _blocks(data, migration.kind):
            if migration.settings and block.get("type", "differential") == migration.name:
                migration.settings(block)
    return data


def _blocks(data: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    """The settings of each plug-in of a kind. What is malformed is left for validation to report."""

    def entries(holder: Any) -> list[dict[str, Any]]:
        values = holder.values() if isinstance(holder, dict) else holder if isinstance(holder, list) else ()
        return [each for each in values if isinstance(each, dict)]

    groups = entries(data.get("groups"))
    if kind == "drives":
        return entries([group.setdefault("drive", {}) for group in groups])
    if kind == "controllers":
        return entries([group.get("controller") for group in groups])
    return [block for holder in (data, *groups, *entries(data.get("objects"))) for block in entries(holder.get(kind))]
