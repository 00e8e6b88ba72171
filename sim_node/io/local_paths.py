"""Names for this machine's files that say nothing of its users or its folders, for all that is stored."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import PurePath

from sim_node.core import resources

# A name starts with one of these, or with the hash of some other folder.
_ANCHOR = re.compile(r"@(cwd|home|sim|[0-9a-f]{8})@")
# What may be an absolute path in a message or a URI.
_PATH = re.compile(r"(?:(?<![\w./@])|(?<=file://))(?:/[^\s/\\\"'<>:,;()]+){2,}")


def _hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _tree_of(path: str) -> str:
    """Within a tree, the way from one place to another passes neither the root nor the name of the user's home."""
    if any(PurePath(path).is_relative_to(resources.share() / part) for part in ("config", "maps")):
        return "@sim@"
    if (home := os.path.expanduser("~")) != "/" and PurePath(path).is_relative_to(home):
        return "@home@"
    return "/".join(path.split("/")[:2])


class StoredNames:
    def __init__(self, folders: Iterable[str] = (), cwd: str | None = None) -> None:
        """Files in the `folders` keep their places relative to each other."""
        self._cwd, trees = cwd or os.getcwd(), dict[str, list[str]]()
        for folder in folders:
            trees.setdefault(_tree_of(folder), []).append(folder)
        self._roots = {tree: os.path.commonpath(own) for tree, own in trees.items()}

    def of(self, path: str) -> str:
        """For an absolute path."""
        if (tree := _tree_of(path)) == "@sim@":
            anchor, root = tree, str(resources.share())
        elif tree == _tree_of(self._cwd):
            anchor, root = "@cwd@", self._cwd
        elif tree == "@home@":
            anchor, root = tree, os.path.expanduser("~")
        else:
            root = self._roots.get(tree, "")
            root = root if root and PurePath(path).is_relative_to(root) else os.path.dirname(path)
            anchor = f"@{_hash(root)[:8]}@"
        return f"{anchor}/{os.path.relpath(path, root)}"

    def in_text(self, text: str, paths: Iterable[str] = (), and_others: bool = True) -> str:
        """With these paths replaced, and perhaps all others that lead into a folder of this machine."""
        if known := "|".join(map(re.escape, sorted(paths, key=len, reverse=True))):
            text = re.sub(rf"(?:(?<![\w./])|(?<=file://))(?:{known})(?![\w./])", lambda path: self.of(path[0]), text)

        def replaced(path: re.Match) -> str:
            is_local = os.path.lexists(path[0]) or os.path.isdir("/".join(path[0].split("/")[:3]))
            return self.of(path[0]) if is_local else path[0]

        return _PATH.sub(replaced, text) if and_others else text


def _readable(name: str) -> str:
    return name.replace("@cwd@/", "").replace("@home@/", "~/").replace("@sim@/", "built-in ")


def short_name(path: str, folder: str | os.PathLike | None = None) -> str:
    """For a table or a label: relative to a folder, which is usually the working one, if the file is near that."""
    return _readable(StoredNames(cwd=os.path.abspath(folder or ".")).of(path))


def with_short_names(message: str) -> str:
    return _readable(StoredNames().in_text(message))


def on_this_machine(text: str, is_apart: bool = False) -> str:
    """Stored names as absolute paths. If they must be kept `apart`, those are not the real folders."""
    real = {"cwd": os.getcwd(), "home": os.path.expanduser("~"), "sim": str(resources.share())}
    return _ANCHOR.sub(
        lambda name: real[name[1]] if name[1] in real and not is_apart else f"/stored/{name[1]}{'/_' * 20 * is_apart}",
        text,
    )


def as_in_a_scenario(name: str) -> str:
    """A stored name as a user would write it. Other text stays."""
    return PurePath(name).stem if name.startswith("@sim@/") else _readable(name)


def spellings(path: str, cwd: str, home: str) -> list[str]:
    """Hashes of the ways in which a map or a plug-in may name a file, whatever its stored name is."""
    plain = os.path.normpath(os.path.join(cwd, path))
    near = [
        f"{mark}{os.path.relpath(plain, to)}" for mark, to in (("./", cwd), ("~/", home)) if plain.startswith(f"{to}/")
    ]
    return [_hash(each) for each in (plain, *near, *re.findall(r"/(\.\./.*)", path))]
