"""Reading and writing files, with errors that say what to do.

Loading looks at the disk only through `is_file` and `read_bytes`, so it can be recorded and replayed elsewhere.
"""

from __future__ import annotations

import codecs
import contextlib
import errno
import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from sim_node.core import limits
from sim_node.core.errors import InputError, suggest

_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass
class Shelf:
    """What some code asked of the disk, and the answers. Keys are absolute paths on the machine that recorded it."""

    cwd: str
    contents: dict[str, bytes] = field(default_factory=dict)
    probes: dict[str, bool] = field(default_factory=dict)
    sealed: bool = False  # whether `keeping` must do without the disk

    def key(self, path: Path) -> str:
        return os.path.normpath(os.path.join(self.cwd, path))


@dataclass(frozen=True)
class _Replay:
    shelf: Shelf
    moved: Sequence[tuple[str, str]]

    def key(self, path: Path) -> str:
        plain = Path(self.shelf.key(path))
        elsewhere = [there / plain.relative_to(here) for here, there in self.moved if plain.is_relative_to(here)]
        known = (key for key in map(str, [plain, *elsewhere]) if key in self.shelf.contents or key in self.shelf.probes)
        return next(known, str(plain))


_recorders: ContextVar[tuple[Shelf, ...]] = ContextVar("recorders", default=())
_replay: ContextVar[_Replay | None] = ContextVar("replay", default=None)
_kept: ContextVar[Shelf | None] = ContextVar("kept", default=None)


@contextlib.contextmanager
def recording() -> Iterator[Shelf]:
    """Keep whatever this thread reads or looks for."""
    shelf = Shelf(os.getcwd())
    token = _recorders.set((*_recorders.get(), shelf))
    try:
        yield shelf
    finally:
        _recorders.reset(token)


@contextlib.contextmanager
def replaying(shelf: Shelf, moved: Sequence[tuple[str, str]]) -> Iterator[None]:
    """Answer this thread from `shelf` alone. `moved` pairs folders here, such as the home, with the recorded ones."""
    token = _replay.set(_Replay(shelf, moved))
    try:
        yield
    finally:
        _replay.reset(token)


@contextlib.contextmanager
def keeping(shelf: Shelf) -> Iterator[None]:
    """Answer this thread from `shelf` where it can, and add to it whatever else is read."""
    token = _kept.set(shelf)
    try:
        yield
    finally:
        _kept.reset(token)


def missing(path: Path) -> str:
    """Words for a file that is not there, with the nearest name that is."""
    if _replay.get() or ((kept := _kept.get()) and kept.sealed):
        return "is not among the files that were packed with the scenario. Read it while loading, as in `setup`."
    try:
        neighbours = [other.name for other in path.parent.iterdir()]
    except (OSError, ValueError):
        return f"there is no folder {path.parent}. Check the path."
    hint = suggest(path.name, neighbours)
    return f"no such file. {hint if hint.startswith('Did') else 'Check the path.'}"


def is_file(path: Path) -> bool:
    """Like Path.is_file, but false too for names that the system refuses to look up."""
    kept = _kept.get()
    if kept and ((on_shelf := kept.key(path) in kept.contents or kept.probes.get(kept.key(path))) or kept.sealed):
        found = bool(on_shelf)
    elif replay := _replay.get():
        key = replay.key(path)
        found = replay.shelf.probes.get(key, key in replay.shelf.contents)
    else:
        found = os.path.isfile(path)
    for shelf in (*_recorders.get(), *([kept] if kept and found else [])):
        shelf.probes[shelf.key(path)] = found
    return found


def read_bytes(path: str | os.PathLike, most: int = limits.ARCHIVE_BYTES) -> bytes:
    """A file of at most this many bytes. What a plug-in reads so goes into snapshots, recordings and batches."""
    path, kept, replay = Path(path), _kept.get(), _replay.get()
    content = kept.contents.get(kept.key(path)) if kept else None
    if content is None and not (kept and kept.sealed):
        content = replay.shelf.contents.get(replay.key(path)) if replay else _read_disk(path, most)
    if content is None:
        raise InputError(f"{path}: {missing(path)}")
    _check_size(path, len(content), most)
    for shelf in (*_recorders.get(), *([kept] if kept else [])):
        if shelf.contents.setdefault(shelf.key(path), content) != content:
            raise InputError(f"{path}: changed while the scenario was loading. Try again once it is saved.")
    return content


def _read_disk(path: Path, most: int) -> bytes | None:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            _check_size(path, size, most)
            return file.read(size or min(most, limits.TEXT_BYTES))
    except InputError:
        raise
    except (FileNotFoundError, ValueError):  # a name with a NUL in it is no file's
        return None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Name a readable file.") from None


def _check_size(path: Path, size: int, most: int) -> None:
    if size > most:
        raise InputError(f"{path}: is larger than the limit of {most // 2**20} MiB. Make it smaller.")


def encoding_of(content: bytes) -> tuple[bytes, str]:
    """The byte order mark and the encoding: UTF-8 or UTF-16, with or without a mark, or else Windows-1252."""
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return mark, encoding
    if b"\0" in content[:2]:
        return b"", "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        content.decode()
    except UnicodeDecodeError:
        return b"", "cp1252"
    return b"", "utf-8"


def read_text(path: Path) -> str:
    """A text file as editors save it, with \\n for line ends."""
    content = read_bytes(path, limits.TEXT_BYTES)
    mark, encoding = encoding_of(content)
    with contextlib.suppress(UnicodeDecodeError):
        text = content[len(mark) :].decode(encoding)
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: is not a text file. Save it as UTF-8.")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write, which takes the place of `path` if the block ends well.

    Readers see the old file or the whole new one, never a part. A link is followed, and permissions stay.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name[:100]}.{os.getpid()}.{threading.get_ident()}.partial")
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path}: is a folder or a device. Name a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        remedy = "Make room, or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "Choose"
        raise InputError(f"{path}: cannot be written ({error.strerror}). {remedy} another place.") from None
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
