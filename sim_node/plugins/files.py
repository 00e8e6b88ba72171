"""How a user's plug-in reads a file so that it is packed with the scenario."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

from sim_node.core import limits
from sim_node.io.files import DISK, Files

# Our own readers are handed their `Files`. `read_bytes` is public and takes only a path, so it must look them up.
_files: ContextVar[Files] = ContextVar("files", default=DISK)


@contextlib.contextmanager
def plugins_reading(files: Files) -> Iterator[None]:
    token = _files.set(files)
    try:
        yield
    finally:
        _files.reset(token)


def read_bytes(path: str | os.PathLike, most: int = limits.ARCHIVE_BYTES) -> bytes:
    """A file of at most this many bytes. What a plug-in reads so goes into snapshots, recordings and batches."""
    return _files.get().read_bytes(Path(path), most)
