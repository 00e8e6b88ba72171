"""The one file that the editor reads and writes."""

from __future__ import annotations

import codecs
import contextlib
import hashlib
import itertools
import os
import secrets
import stat
import threading
from pathlib import Path
from typing import NamedTuple

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.frontends.editor.opening import template_for
from sim_node.io.files import DISK, decoded, hidden_name, remove_leftovers


class ChangedOnDisk(InputError):
    """The file is no longer the version that the edits began from."""


class Contents(NamedTuple):
    text: str  # with \n for line ends
    version: str | None
    is_template: bool  # the file is missing or empty, and the text is a map to start from


class Saved(NamedTuple):
    version: str | None
    copy: str | None = None  # the name of the file that holds what was replaced


class MapFile:
    """A version is a hash of the file's place and bytes, or None while there is no file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # What tells this file from another one that is served on the same port later.
        self.full_path = os.path.realpath(path)
        self._saving = threading.Lock()

    def version(self) -> str | None:
        return self._version_of(self._bytes())

    def read(self) -> Contents:
        # The version comes first: if the file changes in between, the next save is refused.
        version = self.version()
        text = "" if version is None else DISK.read_text(self.path)
        return Contents(text, version, False) if text.strip() else Contents(template_for(self.path), version, True)

    def save(self, text: str, version: str | None, keep_copy: bool = False) -> Saved:
        """Replace `version` of the file, in the same encoding and line ends."""
        with self._saving:
            old = self._unchanged(version) or b""
            if old and text == DISK.read_text(self.path):
                return Saved(version)
            content = _encoded_like(old, text)
            if len(content) > limits.TEXT_BYTES:
                raise InputError(f"{self.path}: would be over {limits.TEXT_BYTES // 2**20} MiB. Make it smaller.")
            try:
                copy = self._replace(content, version, old if keep_copy and old.strip() else None)
            except OSError as error:
                raise InputError(f"{self.path}: cannot be written ({error.strerror}). Download a copy.") from None
            return Saved(self._version_of(content), copy)

    def _version_of(self, content: bytes | None) -> str | None:
        return None if content is None else hashlib.sha256(os.fsencode(self.full_path) + b"\0" + content).hexdigest()

    def _bytes(self) -> bytes | None:
        return DISK.read_bytes(self.path, limits.TEXT_BYTES) if os.path.exists(self.path) else None

    def _unchanged(self, version: str | None) -> bytes | None:
        content = self._bytes()
        if self._version_of(content) != version:
            raise ChangedOnDisk(f"{self.path}: changed on disk since this page read it. Reload it, or overwrite it.")
        return content

    def _replace(self, content: bytes, version: str | None, to_keep: bytes | None) -> str | None:
        """Returns the name of the copy that holds `to_keep`."""
        # Through a link, it is the file behind it that changes.
        target = Path(os.path.realpath(self.path))
        old = target.stat() if target.exists() else None
        # Renaming would get round the file's own permissions.
        if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise InputError(f"{self.path}: is read-only. Make it writable, or download a copy.")
        remove_leftovers(target.parent)
        partial, copy = target.with_name(f"{hidden_name()}.{secrets.token_hex(8)}.partial"), None
        with contextlib.ExitStack() as on_failure:
            _create(partial, content, old, on_failure)
            if to_keep is not None:
                names = (self.path.with_stem(f"{self.path.stem}.conflict-{number}") for number in itertools.count(1))
                copy = next(name for name in names if not os.path.lexists(name))
                _create(copy, to_keep, old, on_failure)
            self._unchanged(version)
            os.replace(partial, target)
            on_failure.pop_all()
        return copy.name if copy else None


def _create(path: Path, content: bytes, like: os.stat_result | None, on_failure: contextlib.ExitStack) -> None:
    with path.open("xb") as file:
        on_failure.callback(path.unlink, missing_ok=True)
        if like:
            with contextlib.suppress(OSError):
                os.chown(path, like.st_uid, like.st_gid)
            path.chmod(stat.S_IMODE(like.st_mode))
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _encoded_like(old: bytes, text: str) -> bytes:
    match = decoded(old)
    encoding, before = (match.encoding, str(match)) if match else ("utf_8", "")
    encoding = {codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}.get(old[:2], encoding)
    text = "\ufeff" + text if match and match.bom else text
    pairs = before.count("\r\n")
    ends = {"\n": before.count("\n") - pairs, "\r\n": pairs, "\r": before.count("\r") - pairs}
    try:
        return text.replace("\n", max(ends, key=ends.__getitem__)).encode(encoding)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise InputError(f"The file is in {encoding}, which has no {character!a}. Remove that character.") from None
