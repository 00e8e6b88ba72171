"""Finds the modules of a user's project, and runs copies of them on a machine that does not have them."""

from __future__ import annotations

import ast
import builtins
import contextlib
import hashlib
import importlib.machinery
import importlib.util
import os
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from sim_node.core import files
from sim_node.core.params import Params


class PackedModule(Params):
    file: str | None  # a package without __init__.py has none
    folders: list[str] | None  # only a package has them


def local_modules(plugins: Sequence[str], roots: list[str]) -> dict[str, PackedModule]:
    """Read the plug-ins' modules and, in turn, all that they import, except what is installed."""
    found: dict[str, PackedModule] = {}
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


def _locate(name: str, folders: list[str]) -> PackedModule | None:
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
    return PackedModule(file=spec.origin and os.path.abspath(spec.origin), folders=inside) if places else None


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


class Importer:
    """Runs a bundle's modules afresh, apart from any others of the same names.

    Python has one table of modules per process, so these stand in it only while something imports them.
    """

    _turn = threading.RLock()

    def __init__(self, modules: Mapping[str, PackedModule], contents: Mapping[str, bytes]) -> None:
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
