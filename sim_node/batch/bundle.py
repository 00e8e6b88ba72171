"""A scenario with every file that it needs, to be loaded by a worker that runs the same sim."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim_node.batch.packed_code import Importer, PackedModule, local_modules
from sim_node.core import files, resources
from sim_node.core.documents import Document
from sim_node.core.errors import InputError
from sim_node.core.params import Params
from sim_node.scenario.compile import Scenario, compile_description, load_scenario
from sim_node.scenario.description import Description, Source
from sim_node.scenario.packing import as_plain_data
from sim_node.scenario.trust import name_of_class


class _Index(Params):
    """All of a bundle but the bytes. Paths are those of the machine that packed it."""

    source: str | dict[str, Any]
    overrides: list[tuple[str, Any]]  # pairs, because their order matters
    cwd: str
    home: str
    share: str
    folder: str
    files: dict[str, str]  # path: SHA-256
    probes: dict[str, bool]
    modules: dict[str, PackedModule]


@dataclass(frozen=True)
class Bundle:
    _index: _Index
    _blobs: Mapping[str, bytes]

    @classmethod
    def capture(
        cls,
        source: Source,
        overrides: Mapping[str, Any] | None = None,
        build: Callable[[Scenario], object] | None = None,
    ) -> tuple[Scenario, Bundle]:
        """Load as usual, and keep what was read. What `build` reads, as plug-ins do in `setup`, is kept too."""
        with files.recording() as shelf:
            scenario = load_scenario(source, overrides)
            if build:
                build(scenario)
            plain_source, plain_overrides = as_plain_data([source, list((overrides or {}).items())], _importable_name)
            plugins = sorted(set(_plugin_modules(scenario.description.resolved())))
            folder = shelf.key(scenario.description.folder)
            modules = local_modules(plugins, [folder, shelf.cwd])
        hashes = {path: hashlib.sha256(content).hexdigest() for path, content in shelf.contents.items()}
        index = _Index(
            source=plain_source,
            overrides=plain_overrides,
            cwd=shelf.cwd,
            home=os.path.expanduser("~"),
            share=str(resources.share()),
            folder=folder,
            files=hashes,
            probes=shelf.probes,
            modules=modules,
        )
        return scenario, cls(index, {hashes[path]: content for path, content in shelf.contents.items()})

    def to_data(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Data for JSON, and each file's bytes by their SHA-256 in hex."""
        return self._index.model_dump(), dict(self._blobs)

    @classmethod
    def from_data(cls, data: Any, blobs: Mapping[str, bytes]) -> Bundle:
        index = _Index.model_validate(data)
        return cls(index, {sha: blobs[sha] for sha in index.files.values()})

    @property
    def modules(self) -> list[str]:
        """The modules whose code is in the bundle."""
        return list(self._index.modules)

    def fingerprints(self) -> dict[str, str]:
        """Each file's SHA-256, under a name that stays when the project or sim's install is moved."""
        index = self._index

        def label(path: str) -> str:
            if any(Path(path).is_relative_to(Path(index.share, part)) for part in ("config", "maps")):
                return f"built-in {os.path.relpath(path, index.share)}"
            return os.path.relpath(path, index.cwd if built_in else index.folder)

        built_in = any(Path(index.folder).is_relative_to(Path(index.share, part)) for part in ("config", "maps"))
        return {label(path): sha for path, sha in index.files.items()}

    @contextlib.contextmanager
    def opened(self) -> Iterator[Scenario]:
        """Runs the packed code. Until the block ends, the scenario and its plug-ins read the bundle's files alone."""
        index = self._index
        contents = {path: self._blobs[sha] for path, sha in index.files.items()}
        # Two of these may be one folder here and have been two there.
        moved = [(str(resources.share()), index.share), (os.path.expanduser("~"), index.home), (os.getcwd(), index.cwd)]
        with (
            files.replaying(files.Shelf(index.cwd, contents, index.probes), moved),
            contextlib.closing(Importer(index.modules, contents)) as importer,
        ):
            description = self._description()
            with importer.active():
                scenario = compile_description(description)
            yield scenario

    def _description(self) -> Description:
        index = self._index
        if isinstance(index.source, str):
            description = Description.of(index.source)
        else:
            description = Description(Document("the scenario", index.source), Path(index.cwd))
        for key, value in index.overrides:
            description.override(key, value, Path(index.cwd))
        return description


def _importable_name(cls: type) -> str:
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
