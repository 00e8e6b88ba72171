"""A scenario with every file that it needs, to be loaded by a worker that runs the same sim."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim_node.batch.packed_code import PackedModule, importable, installed_versions, local_modules
from sim_node.core.errors import InputError
from sim_node.io.local_paths import short_name
from sim_node.plugins.files import plugins_reading
from sim_node.scenario.compile import Scenario
from sim_node.scenario.packing import PackedScenario, pack, unpacking
from sim_node.scenario.trust import name_of_class


@dataclass(frozen=True)
class Bundle:
    scenario: PackedScenario
    modules: dict[str, PackedModule]  # the user's own, whose code is among the scenario's files
    contents: Mapping[str, bytes]  # by SHA-256

    @classmethod
    def of(cls, scenario: Scenario) -> Bundle:
        """It has what the plug-ins have read so far, so build a Simulation first."""
        files, description = scenario.files, scenario.description
        plugins = sorted(set(_plugin_modules(description.resolved())))
        modules = local_modules(plugins, [files.key(description.folder), files.cwd], files)
        packed, contents = pack(scenario, importable_name)
        return cls(packed, modules, contents)

    def to_data(self) -> tuple[dict[str, Any], Mapping[str, bytes]]:
        """Data for JSON, and the files."""
        modules = {name: module.model_dump() for name, module in self.modules.items()}
        return {"scenario": self.scenario.model_dump(), "modules": modules}, self.contents

    @classmethod
    def from_data(cls, data: Any, contents: Mapping[str, bytes]) -> Bundle:
        scenario = PackedScenario(**data["scenario"])
        modules = {name: PackedModule(**module) for name, module in data["modules"].items()}
        return cls(scenario, modules, {sha: contents[sha] for sha in scenario.files.values()})

    def fingerprints(self) -> dict[str, str]:
        """Each file's SHA-256, under a name that stays when the project or sim's install is moved."""
        folder = self.scenario.folders[0]
        base = self.scenario.cwd if short_name(folder).startswith("built-in ") else folder
        versions = installed_versions(self.modules, self._code())
        return {
            **{short_name(path, base): sha for path, sha in self.scenario.files.items()},
            **{f"the version of {package}": version for package, version in versions.items()},
        }

    def _code(self) -> dict[str, bytes]:
        return {path: self.contents[sha] for path, sha in self.scenario.files.items()}

    @contextlib.contextmanager
    def opened(self) -> Iterator[Scenario]:
        """Runs the packed code. Until the block ends, the scenario and its plug-ins read the bundle's files alone."""
        with (
            importable(self.modules, self._code()),
            unpacking(self.scenario, self.contents.__getitem__, None, Path(self.scenario.name)) as scenario,
            plugins_reading(scenario.files),
        ):
            yield scenario


def importable_name(cls: type) -> str:
    if cls.__module__ == "__main__" or "." in cls.__qualname__:
        raise InputError(f"the class {cls.__qualname__} cannot be packed. Define it at the top of a module.")
    return name_of_class(cls)


def _plugin_modules(data: Any) -> Iterator[str]:
    """Every module that a `type` key names, at any depth, so that new kinds of plug-in are covered too."""
    if isinstance(data, dict):
        kind = data.get("type")
        if inspect.isclass(kind):
            yield kind.__module__
        elif ":" in str(kind):
            yield str(kind).partition(":")[0].removesuffix(".py")
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _plugin_modules(item)
