"""A scenario with every file that it needs, to be loaded on another machine or another day."""

from __future__ import annotations

import contextlib
import hashlib
import inspect
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim_node.core import files, resources
from sim_node.core.documents import Document
from sim_node.core.errors import InputError, KeyPath, SettingError
from sim_node.core.params import Params, validate
from sim_node.scenario.compile import Scenario, compile_description, load_scenario
from sim_node.scenario.description import Description, Source
from sim_node.scenario.packed_code import Importer, PackedModule, local_modules
from sim_node.scenario.packing import as_plain_data
from sim_node.scenario.trust import name_of_class

BUNDLE_VERSION = 1


class _Index(Params):
    """All of a bundle but the bytes. Paths are those of the machine that packed it."""

    version: int = BUNDLE_VERSION
    source: str | dict[str, Any]
    overrides: list[tuple[str, Any]]  # pairs, because their order matters
    cwd: str
    home: str
    share: str
    folder: str
    files: dict[str, str]  # path: SHA-256
    probes: dict[str, bool]
    plugins: list[str]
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
            plugins = sorted({module for _, module in _plugin_modules(scenario.description.resolved())})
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
            plugins=plugins,
            modules=modules,
        )
        return scenario, cls(index, {hashes[path]: content for path, content in shelf.contents.items()})

    def to_data(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Data for JSON, and each file's bytes by their SHA-256 in hex."""
        return self._index.model_dump(), dict(self._blobs)

    @classmethod
    def from_data(cls, data: Any, blobs: Mapping[str, bytes], name: str = "the bundle") -> Bundle:
        """Checks what `to_data` gave, and runs nothing. Errors blame `name`."""
        if isinstance(data, dict) and data.get("version") != BUNDLE_VERSION:
            found = data.get("version")
            raise InputError(f"{name}: has version {found!r}, but this sim reads {BUNDLE_VERSION}. Update sim.")
        try:
            index = validate(_Index, data)
        except SettingError as error:
            raise InputError(f"{name}: is damaged; make it again. {error}") from None
        for path in [*index.files, *(module.file for module in index.modules.values() if module.file)]:
            sha = index.files.get(path, "")
            if sha not in blobs or hashlib.sha256(blobs[sha]).hexdigest() != sha:
                raise InputError(f"{name}: its copy of {path} is missing or damaged. Make it again.")
        return cls(index, {sha: blobs[sha] for sha in index.files.values()})

    @property
    def plugins(self) -> list[str]:
        """The modules that the scenario names in `type: module:Class`."""
        return list(self._index.plugins)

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

    def load(self, allow: Collection[str] = (), *, packed_code: bool = False) -> Scenario:
        """The scenario, from the bundle's files alone. It is refused if it names a module that is not in `allow`.

        Allowed modules are imported from this machine, unless `packed_code` says to run the bundle's copies.
        """
        with self._replaying():
            return self._load(allow, self._importer(packed_code))

    @contextlib.contextmanager
    def opened(self, allow: Collection[str] = (), *, packed_code: bool = False) -> Iterator[Scenario]:
        """Like `load`, but plug-ins too read from the bundle until the block ends. Use the scenario only inside."""
        with self._replaying(), contextlib.closing(self._importer(packed_code)) as importer:
            yield self._load(allow, importer)

    def _contents(self) -> dict[str, bytes]:
        return {path: self._blobs[sha] for path, sha in self._index.files.items()}

    def _importer(self, packed_code: bool) -> Importer:
        return Importer(self._index.modules if packed_code else {}, self._contents())

    def _replaying(self) -> contextlib.AbstractContextManager[None]:
        index = self._index
        shelf = files.Shelf(index.cwd, self._contents(), index.probes)
        # Two of these may be one folder here and have been two there.
        moved = [(str(resources.share()), index.share), (os.path.expanduser("~"), index.home), (os.getcwd(), index.cwd)]
        return files.replaying(shelf, moved)

    def _load(self, allow: Collection[str], importer: Importer) -> Scenario:
        index = self._index
        if isinstance(index.source, str):
            description = Description.of(index.source)
        else:
            description = Description(Document("the scenario", index.source), Path(index.cwd))
        for key, value in index.overrides:
            description.override(key, value, Path(index.cwd))
        with description.blamed():
            # Judged by the scenario itself: the index's list of plug-ins could say anything.
            for keys, module in _plugin_modules(description.resolved()):
                if module not in allow:
                    raise SettingError(keys, f"would run the module '{module}'. If you trust it, add it to `allow`.")
        with importer.active():
            return compile_description(description)


def _importable_name(cls: type) -> str:
    if cls.__module__ == "__main__" or "." in cls.__qualname__:
        raise InputError(f"the class {cls.__qualname__} cannot be packed. Define it at the top of a module.")
    return name_of_class(cls)


def _plugin_modules(data: Any, keys: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Every module that a `type` key names, at any depth, so that new kinds of plug-in are covered too."""
    if isinstance(data, dict):
        kind = data.get("type")
        if inspect.isclass(kind):
            yield (*keys, "type"), kind.__module__
        elif ":" in str(kind):
            yield (*keys, "type"), str(kind).partition(":")[0].removesuffix(".py")
    if isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _plugin_modules(item, (*keys, key))
