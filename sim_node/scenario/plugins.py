"""Finds the class that a `type` key names, and checks the settings beside it."""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sim_node.actuators.base import Actuator
from sim_node.controllers.base import Controller
from sim_node.core.errors import PLUGIN_FAILURES, KeyPath, SettingError, SimError, describe, suggest
from sim_node.core.params import Params, validate
from sim_node.drives.base import Drive
from sim_node.faults.base import Fault
from sim_node.observers.base import Observer
from sim_node.scenario.trust import current_trust
from sim_node.sensors.base import Sensor

# Each kind is a package of ours, and the entry point group sim.KIND.
BASES: dict[str, Any] = {
    "drives": Drive,
    "sensors": Sensor,
    "actuators": Actuator,
    "controllers": Controller,
    "observers": Observer,
    "faults": Fault,
}


@dataclass(frozen=True)
class Chosen:
    """A plug-in class with checked settings, and where the scenario asks for it."""

    cls: Any
    params: Any
    keys: KeyPath

    @contextlib.contextmanager
    def building(self) -> Iterator[None]:
        """Lay whatever goes wrong while it is built at its place in the scenario."""
        try:
            yield
        except SettingError as error:
            raise SettingError((*self.keys, *error.keys), error.problem) from None
        except SimError:
            raise
        except PLUGIN_FAILURES as error:
            raise SettingError(self.keys, f"{self.cls.__name__} could not be set up: {describe(error)}") from error


@cache
def built_in(kind: str) -> dict[str, Any]:
    """A module such as sensors/lidar.py is a plug-in if it has the class Lidar."""
    modules = pkgutil.iter_modules(importlib.import_module(f"sim_node.{kind}").__path__)
    return {module.name: cls for module in modules if (cls := _built_in(kind, module.name))}


def _built_in(kind: str, name: str) -> Any:
    """Imports that one module only, which keeps the start quick."""
    if not (name.isidentifier() and importlib.util.find_spec(f"sim_node.{kind}.{name}")):
        return None
    return getattr(importlib.import_module(f"sim_node.{kind}.{name}"), name.title().replace("_", ""), None)


def installed(kind: str) -> dict[str, importlib.metadata.EntryPoint]:
    return {entry.name: entry for entry in importlib.metadata.entry_points(group=f"sim.{kind}")}


def choose(kind: str, block: Mapping[str, Any], keys: KeyPath, folders: Sequence[Path]) -> Chosen:
    settings = dict(block)
    name = settings.pop("type", None)
    if name is None:
        for key in settings:
            if suggest(key, ["type"]).startswith("Did"):
                raise SettingError((*keys, key), "unknown key. Did you mean 'type'?")
        raise SettingError(keys, f"needs a `type`. {suggest('', built_in(kind))}")
    cls: Any = name if inspect.isclass(name) else _find(kind, str(name), (*keys, "type"), folders)
    base = BASES[kind]
    if base not in getattr(cls, "__mro__", ()):
        raise SettingError((*keys, "type"), f"{name} should be a subclass of sim_node.{base.__name__}.")
    return Chosen(cls, validate(_full_params(cls, base), settings, keys, folders), keys)


@cache
def _full_params(cls: Any, base: Any) -> type[Params]:
    """A plug-in's settings together with those of its kind, even if it did not inherit them."""
    if issubclass(cls.Params, base.Params):
        return cls.Params
    parents = (cls.Params, base.Params) if not issubclass(base.Params, cls.Params) else (base.Params,)
    return type("Params", parents, {"__module__": cls.__module__})


def _find(kind: str, name: str, keys: KeyPath, folders: Sequence[Path]) -> Any:
    if cls := _built_in(kind, name):
        return cls
    trust = current_trust()
    if ":" not in name:
        if name not in installed(kind):
            hint = suggest(name, [*built_in(kind), *installed(kind)])
            raise SettingError(keys, f"unknown type '{name}'. {hint} Name your own as module:Class.")
        name = installed(kind)[name].value
    module_name, _, class_name = name.partition(":")
    module_name = module_name.removesuffix(".py")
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
