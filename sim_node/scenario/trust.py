"""Which modules a scenario out of a snapshot or a recording may import."""

from __future__ import annotations

import importlib.machinery
import inspect
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from sim_node.core.errors import InputError, KeyPath, SettingError
from sim_node.io.files import DISK

# A module's name, its .py file, the module itself, or one class.
Allowed = str | os.PathLike | ModuleType | type


def name_of_class(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


@dataclass(frozen=True)
class Trust:
    modules: Mapping[str, Path | None]  # with the folder, where the user named a file
    classes: Mapping[str, type]  # by module:Class

    @classmethod
    def of(cls, allow: Iterable[Allowed] | Allowed) -> Trust:
        modules: dict[str, Path | None] = {}
        classes = {}
        is_one = isinstance(allow, str | ModuleType) or not isinstance(allow, Iterable)
        entries: Any = [allow] if is_one else allow
        for entry in entries:
            if inspect.isclass(entry):
                classes[name_of_class(entry)] = entry
            elif isinstance(entry, ModuleType):
                modules[entry.__name__] = None
            elif not isinstance(entry, str | os.PathLike):
                raise InputError(f"allow holds names of modules, .py files or classes, not {entry!r}.")
            elif (path := Path(entry)).suffix != ".py":
                modules[os.fspath(entry).partition(":")[0]] = None
            elif path.is_file():
                modules[path.stem] = path.absolute().parent
            else:
                raise InputError(f"{path}: {DISK.missing(path)}")
        return cls(modules, classes)

    def with_classes(self, classes: Iterable[type]) -> Trust:
        """These too, which are running already, under any name that their modules know them by."""
        known = {name_of_class(cls): cls for cls in classes}
        return Trust({**{cls.__module__: None for cls in known.values()}, **self.modules}, {**known, **self.classes})

    def folders_for(self, module: str, keys: KeyPath, scenario_folders: Sequence[Path]) -> list[Path]:
        """Where to look for a module besides the usual places. Raises if it is not allowed."""
        if module.startswith("sim_node.") and "__" not in module:
            return []
        if module not in self.modules:
            raise SettingError(
                keys,
                f"would run the module '{module}'. If you trust it, add it to `allow`, or give --allow {module}.",
            )
        if folder := self.modules[module]:
            return [folder]
        # The file chose these folders, so they never come before what the user has installed or works in.
        top, find = module.partition(".")[0], importlib.machinery.PathFinder.find_spec
        importlib.invalidate_caches()
        if top in sys.modules or find(top, [os.getcwd(), *sys.path]):
            return []
        return [folder for folder in scenario_folders if find(top, [str(folder)])][:1]
