"""The one file that the editor reads and writes."""

from __future__ import annotations

import codecs
import contextlib
import hashlib
import os
import secrets
import stat
import threading
from pathlib import Path

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.frontends.editor.opening import template_for
from sim_node.io.files import DISK, decoded, hidden_name, remove_leftovers


class ChangedOnDisk(InputError):
    """The file is no longer the version that the edits began from."""


class MapFile:
    """A version is a hash of the file's bytes, or None while there is no file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saving = threading.Lock()

    def read(self) -> tuple[str, str | None]:
        """The text, with \\n for line ends, and its version."""
        # The version comes first: if the file changes in between, the next save is refused.
        version = _version_of(self._bytes())
        text = "" if version is None else DISK.read_text(self.path)
        return (text if text.strip() else template_for(self.path)), version

    def save(self, text: str, version: str | None) -> str | None:
        """Replace `version` of the file, in the same encoding and line ends. Returns the new version."""
        with self._saving:
            old = self._unchanged(version)
            if old and text == DISK.read_text(self.path):
                return version
            content = _encoded_like(old or b"", text)
            if len(content) > limits.TEXT_BYTES:
                raise InputError(f"{self.path}: would be over {limits.TEXT_BYTES // 2**20} MiB. Make it smaller.")
            try:
                self._replace(content, version)
            except OSError as error:
                raise InputError(f"{self.path}: cannot be written ({error.strerror}). Download a copy.") from None
            return _version_of(content)

    def _bytes(self) -> bytes | None:
        return DISK.read_bytes(self.path, limits.TEXT_BYTES) if os.path.exists(self.path) else None

    def _unchanged(self, version: str | None) -> bytes | None:
        content = self._bytes()
        if _version_of(content) != version:
            raise ChangedOnDisk(
                f"{self.path}: changed on disk since this page read it. "
                "Download a copy of your text, or reload; Undo then brings your text back."
            )
        return content

    def _replace(self, content: bytes, version: str | None) -> None:
        # Through a link, it is the file behind it that changes.
        target = Path(os.path.realpath(self.path))
        old = target.stat() if target.exists() else None
        # Renaming would get round the file's own permissions.
        if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise InputError(f"{self.path}: is read-only. Make it writable, or download a copy.")
        remove_leftovers(target.parent)
        partial = target.with_name(f"{hidden_name()}.{secrets.token_hex(8)}.partial")
        try:
            with partial.open("xb") as file:
                if old:
                    with contextlib.suppress(OSError):
                        os.chown(partial, old.st_uid, old.st_gid)
                    partial.chmod(stat.S_IMODE(old.st_mode))
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self._unchanged(version)
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _version_of(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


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
