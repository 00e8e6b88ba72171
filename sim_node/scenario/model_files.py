"""Reads a 3D model and the files that it refers to, so that snapshots and recordings carry them."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from urllib.parse import unquote

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.io.files import Files

_REFERENCES = {
    ".gltf": rb'"uri"\s*:\s*"(?!data:)([^"]{1,1000})"',
    ".obj": rb"(?m)^mtllib[ \t]+([^\r\n]{1,1000})",
    ".mtl": rb"(?m)^[ \t]*map_\w+[ \t]+([^\r\n]{1,1000})",
    ".dae": rb"<init_from>([^<]{1,1000})</init_from>",
}
# Nothing else is taken, so that a model cannot slip some other file of the user's into a snapshot or a page.
PARTS = (".bin", ".mtl", ".png", ".jpg", ".jpeg", ".webp")


def read_model_files(path: Path, files: Files) -> None:
    """What cannot be read is left out: models are only drawn, and whatever draws them says so."""
    with contextlib.suppress(InputError):
        content = files.read_bytes(path, limits.MODEL_BYTES)
        pattern = _REFERENCES.get(path.suffix.lower())
        for name in set(re.findall(pattern, content)) if pattern else ():
            part = path.parent / unquote(name.decode(errors="replace").strip().replace("\\/", "/"))
            if part.suffix.lower() in set(PARTS) - {path.suffix.lower()} and files.is_file(part):
                read_model_files(part, files)
