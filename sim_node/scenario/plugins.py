"""Finds the class that a `type` key names, and checks the settings beside it."""

from __future__ import annotations

import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from sim_node.core.errors import PLUGIN_FAILURES, KeyPath, SettingError, describe, suggest
from sim_node.core.params import Params, validate
from sim_node.plugins.actuators.base import Actuator
from sim_node.plugins.base import PluginSpec
from sim_node.plugins.controllers.base import Controller
from sim_node.plugins.drives.base import Drive
from sim_node.plugins.faults.base import Fault
from sim_node.plugins.observers.base import Observer
from sim_node.plugins.sensors.base import Sensor
from sim_node.scenario.description import Description


@dataclass(frozen=True)
class PluginKind:
    name: str  # also that of the entry point group sim.NAME, and of our package of them
    base: Any
    exported_by: str = "sim_node"
    listed: Mapping[str, type] | None = None  # the built-in ones, if there is no package of them

    @cached_property
    def built_in(self) -> Mapping[str, Any]:
        if self.listed:
            return self.listed
        folders = [folder for package in self.packages for folder in importlib.import_module(package).__path__]
        names = sorted(module.name for module in pkgutil.iter_modules(folders))
        return {name: cls for name in names if (cls := self.find_built_in(name))}

    @property
    def packages(self) -> list[str]:
        return [f"sim_node.plugins.{name}" for name in (self.name, *["tasks"] * (self.name == "sensors"))]

    def find_built_in(self, name: str) -> Any:
        """A module such as sensors/lidar.py is a plug-in if it has the class Lidar. Only that one is imported."""
        if self.listed:
            return self.listed.get(name)
        for package in self.packages if name.isidentifier() else ():
            if importlib.util.find_spec(f"{package}.{name}"):
                return getattr(importlib.import_module(f"{package}.{name}"), name.title().replace("_", ""), None)
        return None

    def installed(self) -> dict[str, importlib.metadata.EntryPoint]:
        return {entry.name: entry for entry in importlib.metadata.entry_points(group=f"sim.{self.name}")}


PLUGIN_KINDS = {
    kind.name: kind
    for kind in (
        PluginKind("drives", Drive),
        PluginKind("sensors", Sensor),
        PluginKind("actuators", Actuator),
        PluginKind("controllers", Controller),
        PluginKind("observers", Observer),
        PluginKind("faults", Fault),
    )
}


def built_in_name(cls: type) -> str | None:
    package, _, name = cls.__module__.rpartition(".")
    is_ours = any(package in kind.packages and kind.find_built_in(name) is cls for kind in PLUGIN_KINDS.values())
    return name if is_ours else None


def choose(kind: PluginKind, block: Mapping[str, Any], keys: KeyPath, description: Description) -> PluginSpec:
    settings = dict(block)
    name = settings.pop("type", None)
    if name is None:
        for key in settings:
            if suggest(key, ["type"]).startswith("Did"):
                raise SettingError((*keys, key), "unknown key. Did you mean 'type'?")
        raise SettingError(keys, f"needs a `type`. {suggest('', kind.built_in)}")
    cls: Any = name if inspect.isclass(name) else _find(kind, str(name), (*keys, "type"), description)
    base = kind.base
    if base not in getattr(cls, "__mro__", ()):
        raise SettingError((*keys, "type"), f"{name} should be a subclass of {kind.exported_by}.{base.__name__}.")
    return PluginSpec(cls, validate(_full_params(cls, base), settings, keys, description.find_file), keys)


@cache
def _full_params(cls: Any, base: Any) -> type[Params]:
    """A plug-in's settings together with those of its kind, even if it did not inherit them."""
    if issubclass(cls.Params, base.Params):
        return cls.Params
    parents = (cls.Params, base.Params) if not issubclass(base.Params, cls.Params) else (base.Params,)
    return type("Params", parents, {"__module__": cls.__module__})


def _find(kind: PluginKind, name: str, keys: KeyPath, description: Description) -> Any:
    if cls := kind.find_built_in(name):
        return cls
    trust, folders = description.trust, description.folders
    if ":" not in name:
        if name not in kind.installed():
            hint = suggest(name, [*kind.built_in, *kind.installed()])
            raise SettingError(keys, f"unknown type '{name}'. {hint} Name your own as module:Class.")
        name = kind.installed()[name].value
    module_name, _, class_name = name.partition(":")
    module_name = module_name.removesuffix(".py")
    # Stored files may name one of ours by the module that it was in.
    former = kind.find_built_in(module_name.removeprefix(f"sim_node.{kind.name}.")) if "." in module_name else None
    if former and former.__name__ == class_name:
        return former
    if trust:
        if name in trust.classes:
            return trust.classes[name]
        folders = trust.folders_for(module_name, keys, folders)
    module = import_user_module(module_name, keys, folders)
    if not hasattr(module, class_name):
        classes = [key for key, value in vars(module).items() if inspect.isclass(value)]
        raise SettingError(keys, f"{module_name} has no class '{class_name}'. {suggest(class_name, classes)}")
    return getattr(module, class_name)


def _forget_namesake(name: str, folders: Sequence[Path]) -> None:
    """Two projects may each have a `controller.py`. What was built from the first one's goes on working."""
    loaded = getattr(sys.modules.get(name), "__file__", None)
    if not loaded or name in ("sim_node", "__main__", *sys.stdlib_module_names) or "-packages" in loaded:
        return
    beside = importlib.machinery.PathFinder.find_spec(name, [str(folder.resolve()) for folder in folders])
    if beside and beside.origin and Path(beside.origin).resolve() != Path(loaded).resolve():
        for each in [each for each in sys.modules if each.partition(".")[0] == name]:
            del sys.modules[each]


def import_user_module(name: str, keys: KeyPath, folders: Sequence[Path]) -> Any:
    """Look beside the scenario, then in the working directory, then among the installed packages."""
    kept = sys.path[:]
    sys.path[:0] = [str(folder.resolve()) for folder in (*folders, Path.cwd())]
    importlib.invalidate_caches()
    _forget_namesake(name.partition(".")[0], folders)
    try:
        return importlib.import_module(name)
    except PLUGIN_FAILURES as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            hint = suggest(name, [path.stem for path in (*folders, Path())[0].glob("*.py")])
            remedy = hint if hint.startswith("Did") else f"Put {name}.py beside the scenario, or install it."
            raise SettingError(keys, f"there is no module '{name}'. {remedy}") from None
        raise SettingError(keys, f"importing {name} failed: {describe(error)}") from error
    finally:
        sys.path[:] = kept
