"""Finds the modules of a user's project, and runs copies of them on a machine that does not have them."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import importlib.abc
import importlib.machinery
import importlib.metadata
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

from sim_node.core.params import Params
from sim_node.io.files import Files


class PackedModule(Params):
    file: str | None  # a package without __init__.py has none
    folders: list[str] | None  # only a package has them


def local_modules(plugins: Sequence[str], roots: list[str], files: Files) -> dict[str, PackedModule]:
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


def installed_versions(modules: Mapping[str, PackedModule], code: Mapping[str, bytes]) -> dict[str, str]:
    """The version of each installed package that these modules import. `code` is by path."""
    names = {
        name.partition(".")[0]
        for module in modules.values()
        if module.file
        for name in _imported_by("", "", code[module.file])
    }
    owners = importlib.metadata.packages_distributions() if names else {}
    return {owner: importlib.metadata.version(owner) for name in sorted(names) for owner in owners.get(name, ())}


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


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):
    """Gives the modules under the paths that they had, so that tracebacks and `__file__` are those that users know."""

    def __init__(self, modules: Mapping[str, PackedModule], contents: Mapping[str, bytes], scratch: str) -> None:
        self._modules, self._contents, self._scratch = modules, contents, scratch

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (module := self._modules.get(name)):
            return None
        spec = ModuleSpec(name, self if module.file else None, origin=module.file)
        spec.submodule_search_locations, spec.has_location = module.folders, bool(module.file)
        return spec

    def get_filename(self, name: str) -> str:
        return self._modules[name].file or ""

    def get_data(self, path: str) -> bytes:
        return self._contents[path]

    def source_to_code(self, code: Any, path: Any) -> Any:  # type: ignore[override]
        if b"numba" in code and not os.path.isfile(path):
            # numba's cache=True refuses a function whose file is not on the disk.
            path = Path(self._scratch, f"{hashlib.sha256(code).hexdigest()[:8]}_{Path(path).name}")
            path.write_bytes(code)
        return super().source_to_code(code, str(path))


# Python has one table of modules for each process, so the runs in a worker's threads take turns.
_MODULE_TABLE = threading.RLock()


@contextlib.contextmanager
def importable(modules: Mapping[str, PackedModule], contents: Mapping[str, bytes]) -> Iterator[None]:
    """Inside, these modules are run afresh, in place of any others of the same names."""

    def take_out() -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in modules}

    with _MODULE_TABLE if modules else contextlib.nullcontext(), tempfile.TemporaryDirectory(prefix="sim-") as scratch:
        displaced, importer = take_out(), _Importer(modules, contents, scratch)
        sys.meta_path.insert(0, importer)
        try:
            yield
        finally:
            sys.meta_path.remove(importer)
            # Caches outlive a plug-in's class, and would keep its module's data, such as a policy's weights.
            for name, module in take_out().items():
                if name in modules:
                    vars(module).clear()
            sys.modules.update(displaced)
