"""A scenario with every file that it needs, to be loaded on another machine or another day."""

from __future__ import annotations

import ast
import builtins
import contextlib
import hashlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from sim_node.core import files, resources
from sim_node.core.documents import Document
from sim_node.core.errors import InputError, KeyPath, SettingError
from sim_node.core.params import Params, validate
from sim_node.scenario.compile import Scenario, compile_description, load_scenario
from sim_node.scenario.description import Description, Source

BUNDLE_VERSION = 1


class _Module(Params):
    file: str | None  # a package without __init__.py has none
    folders: list[str] | None  # only a package has them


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
    modules: dict[str, _Module]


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
            plain_source, plain_overrides = _as_json(source), _as_json(list((overrides or {}).items()))
            plugins = sorted({module for _, module in _plugin_modules(scenario.description.resolved())})
            folder = shelf.key(scenario.description.folder)
            modules = _local_modules(plugins, [folder, shelf.cwd])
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

    def _importer(self, packed_code: bool) -> _Importer:
        return _Importer(self._index.modules if packed_code else {}, self._contents())

    def _replaying(self) -> contextlib.AbstractContextManager[None]:
        index = self._index
        shelf = files.Shelf(index.cwd, self._contents(), index.probes)
        # Two of these may be one folder here and have been two there.
        moved = [(str(resources.share()), index.share), (os.path.expanduser("~"), index.home), (os.getcwd(), index.cwd)]
        return files.replaying(shelf, moved)

    def _load(self, allow: Collection[str], importer: _Importer) -> Scenario:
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


def _as_json(value: Any) -> Any:
    def plain(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if inspect.isclass(item):
            if item.__module__ == "__main__" or "." in item.__qualname__:
                raise InputError(f"the class {item.__qualname__} cannot be packed. Define it at the top of a module.")
            return f"{item.__module__}:{item.__name__}"
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise InputError(f"the scenario holds a {type(item).__name__}, which cannot be packed. Use plain data.")

    return json.loads(json.dumps(value, default=plain))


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


def _local_modules(plugins: Sequence[str], roots: list[str]) -> dict[str, _Module]:
    """Read the plug-ins' modules and, in turn, all that they import, except what is installed."""
    found: dict[str, _Module] = {}
    seen, waiting = set(), list(plugins)
    while waiting:
        name = waiting.pop()
        parent = name.rpartition(".")[0]
        if name in seen or not name:
            continue
        if parent and parent not in seen:
            waiting += [name, parent]
            continue
        seen.add(name)
        if parent and parent not in found:
            continue
        module = _locate(name, (found[parent].folders or []) if parent else [*roots, *sys.path])
        if module:
            found[name] = module
            if module.file:
                package = parent if module.folders is None else name
                waiting += _imported_by(name, package, files.read_bytes(Path(module.file)))
    return dict(sorted(found.items()))


def _locate(name: str, folders: list[str]) -> _Module | None:
    if name in ("sim_node", "__main__", *sys.builtin_module_names):
        return None
    # By its last part, or the finder would want a namespace package's parent to be imported.
    spec = getattr(sys.modules.get(name), "__spec__", None)
    spec = spec or importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], folders)
    if spec is None or (spec.origin and not spec.origin.endswith(".py")):
        return None
    inside = spec.submodule_search_locations
    # A namespace package's list would be searched for anew, and the scenario's folder is off sys.path by now.
    inside = None if inside is None else [os.path.abspath(folder) for folder in getattr(inside, "_path", inside)]
    places = [Path(place) for place in ([spec.origin] if spec.origin else inside or [])]
    standard_library = Path(os.__file__).parent
    if any({"site-packages", "dist-packages"} & set(at.parts) or at.is_relative_to(standard_library) for at in places):
        return None
    return _Module(file=spec.origin and os.path.abspath(spec.origin), folders=inside) if places else None


def _imported_by(name: str, package: str, code: bytes) -> Iterator[str]:
    """Names that may be modules: those in import statements anywhere, and those that the module holds."""
    for value in list(getattr(sys.modules.get(name), "__dict__", {}).values()):
        if isinstance(value, ModuleType) and not value.__name__.startswith(f"{name}."):
            yield value.__name__
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):  # reported if it is ever imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


class _Importer:
    """Runs a bundle's modules afresh, apart from any others of the same names.

    Python has one table of modules per process, so these stand in it only while something imports them.
    """

    _turn = threading.RLock()

    def __init__(self, modules: Mapping[str, _Module], contents: Mapping[str, bytes]) -> None:
        self._modules, self._contents = modules, contents
        self._loaded: dict[str, ModuleType] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    @contextlib.contextmanager
    def active(self) -> Iterator[None]:
        # The lock is taken even without modules, so that no load sees another bundle's.
        with self._turn:
            if self in sys.meta_path:
                yield
                return
            displaced = self._take_out()
            sys.modules.update(self._loaded)
            sys.meta_path.insert(0, self)
            try:
                yield
            finally:
                sys.meta_path.remove(self)
                self._loaded = self._take_out()
                sys.modules.update(displaced)

    def close(self) -> None:
        """Caches outlive a plug-in's class, and would keep its module's data, such as a policy's weights."""
        for name in self._loaded.keys() & self._modules.keys():
            vars(self._loaded[name]).clear()
        if self._scratch:
            self._scratch.cleanup()

    def _take_out(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in self._modules}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._modules:
            return None
        spec = ModuleSpec(name, self, origin=self._modules[name].file)  # type: ignore[arg-type]
        spec.submodule_search_locations, spec.has_location = self._modules[name].folders, bool(spec.origin)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        path = self._modules[module.__name__].file
        if path is None:
            return
        code = self._contents[path]
        if b"numba" in code and not os.path.isfile(path):
            # numba's cache=True refuses a function whose file is not on the disk.
            self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="sim-")
            path = os.path.join(self._scratch.name, f"{hashlib.sha256(code).hexdigest()[:8]}_{Path(path).name}")
            Path(path).write_bytes(code)
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
        exec(compile(code, path, "exec", dont_inherit=True), vars(module))

    def _import(self, name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """Lets an import statement inside a function find the bundle's modules, long after loading."""
        with self.active() if level or name.partition(".")[0] in self._modules else contextlib.nullcontext():
            return builtins.__import__(name, scope, local, fromlist, level)
