"""An export is made beside its destination and moved there when whole, so that a failure leaves nothing behind."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from sim_node.core.errors import InputError
from sim_node.io.files import hidden_name, remove_leftovers


def _is_taken(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else os.path.lexists(path)


@contextlib.contextmanager
def staging(targets: Sequence[Path], force: bool) -> Iterator[Path]:
    """Gives a folder in which to make files or folders with the names of `targets`, which lie side by side."""
    parent = targets[0].parent
    try:
        for target in targets:
            if not force and _is_taken(target):
                raise InputError(f"{target}: exists already. Choose another --out, or add --force.")
        parent.mkdir(parents=True, exist_ok=True)
        remove_leftovers(parent)
        with tempfile.TemporaryDirectory(prefix=hidden_name(), dir=parent) as folder:
            yield Path(folder)
            for made in [path for path in Path(folder).rglob("*") if path.is_file()]:
                target = parent / made.relative_to(folder)
                target.parent.mkdir(exist_ok=True)
                made.replace(target)
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"{targets[0]}: cannot be written ({reason}). Make room, or choose another --out.") from None
