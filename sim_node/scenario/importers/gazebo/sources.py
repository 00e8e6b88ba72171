"""Opens a description, and finds the files that it names. Nothing is downloaded."""

from __future__ import annotations

import functools
import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from sim_node.core.child_process import ChildProcess, NoAnswer
from sim_node.core.errors import InputError
from sim_node.io.files import DISK
from sim_node.io.packages import find_package
from sim_node.io.xml_text import Tag, parse_tags

XACRO_SECONDS = 60
MODEL_PATH_VARIABLES = ("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH")
# Models are also looked for in this many of the folders above a file, and in their `models`.
LEVELS_UP = 4


def read_xml(path: Path, xacro_args: Mapping[str, str] | None = None) -> Tag:
    root = parse_tags(DISK.read_text(path), str(path))
    if not any(each.tag.startswith("xacro:") for each in root.iter()) and path.suffix.lower() != ".xacro":
        if xacro_args:
            raise InputError(f"{path}: is no xacro file, so it takes no arguments. Remove xacro_args.")
        return root
    from sim_node.scenario.importers.gazebo.xacro_process import expand

    try:
        expanded = ChildProcess(
            functools.partial(expand, Path(os.path.abspath(path)), xacro_args or {}), XACRO_SECONDS
        ).result()
    except NoAnswer as error:
        raise InputError(f"{path}: xacro failed: {error}. Look for a loop in it, and try `xacro` on it.") from None
    return parse_tags(expanded, f"{path}, expanded")


class Finder:
    """Turns the URIs in one description into paths."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        self._package = functools.cache(functools.partial(find_package, near=self.path))

    def find(self, uri: str, beside: Path) -> Path | None:
        """`beside` is the file in which it stands."""
        scheme, _, rest = uri.strip().rpartition("://")
        first, _, within = rest.lstrip("/").partition("/")
        places: list[Path]
        if scheme in ("http", "https"):
            places = list(_in_fuel_cache(uri.strip()))
        elif scheme in ("package", "model"):
            places = [folder / first / within for folder in self._model_folders(beside)] if scheme == "model" else []
            if not any(os.path.exists(place) for place in places) and (package := self._package(first)):
                places = [package / within]
        else:
            places = [
                DISK.as_written(folder, unquote(rest)) for folder in (beside.parent, *self._model_folders(beside))
            ]
        return next((Path(os.path.abspath(place)) for place in places if os.path.exists(place)), None)

    def _model_folders(self, beside: Path) -> list[Path]:
        given = [
            Path(each) for name in MODEL_PATH_VARIABLES for each in os.environ.get(name, "").split(os.pathsep) if each
        ]
        near = [
            folder / part
            for file in (beside, self.path)
            for folder in file.parents[:LEVELS_UP]
            for part in ("models", "")
        ]
        return [*given, *near, Path(os.path.expanduser("~/.gazebo/models"))]


def _in_fuel_cache(uri: str) -> Iterator[Path]:
    """Gazebo keeps HOST/1.0/OWNER/models/NAME[/VERSION/files/PATH] as HOST/owner/models/name/VERSION/PATH."""
    if not (
        match := re.fullmatch(
            r"/[\d.]+/([^/]+)/models/([^/]+)(?:/[^/]+)?(?:/files/(.*))?/?", unquote(urlsplit(uri).path)
        )
    ):
        return
    for cache in filter(None, (os.environ.get("GZ_FUEL_CACHE_PATH"), "~/.gz/fuel", "~/.ignition/fuel")):
        versions = Path(os.path.expanduser(cache)).glob(
            glob.escape(f"{match[1]}/models/{match[2]}".lower()).join(["*/", "/[0-9]*"])
        )
        yield from (
            version / (match[3] or "")
            for version in sorted(versions, key=lambda each: each.name.zfill(9), reverse=True)
        )
