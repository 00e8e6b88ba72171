"""Reading and writing files, with errors that say what to do."""

from __future__ import annotations

import codecs
import contextlib
import os
from pathlib import Path

from sim_node.core import limits
from sim_node.core.errors import InputError, suggest


def missing(path: Path) -> str:
    """Words for a file that is not there, with the nearest name that is."""
    try:
        neighbours = [other.name for other in path.parent.iterdir()]
    except OSError:
        return f"there is no folder {path.parent}. Check the path."
    hint = suggest(path.name, neighbours)
    return f"no such file. {hint if hint.startswith('Did') else 'Check the path.'}"


def is_file(path: Path) -> bool:
    """Like Path.is_file, but false too for names that the system refuses to look up."""
    return os.path.isfile(path)


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            content = b"" if size > most else file.read(size or limits.TEXT_BYTES)
    except FileNotFoundError:
        raise InputError(f"{path}: {missing(path)}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Name a readable file.") from None
    if size > most:
        raise InputError(f"{path}: is larger than the limit of {most // 2**20} MiB. Make it smaller.")
    return content


def read_text(path: Path) -> str:
    """A text file as editors save it: UTF-8 or UTF-16, with or without a mark, or Windows-1252."""
    raw = read_bytes(path, limits.TEXT_BYTES)
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in raw[:2]:
        encodings = ["utf-16-be" if raw[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        with contextlib.suppress(UnicodeDecodeError):
            text = raw.decode(encoding)
            if "\0" not in text:
                return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: is not a text file. Save it as UTF-8.")


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the whole new one, never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
