"""Changes stored files as a bad disk, a bad tool or an editor might."""

import contextlib
import copy
import io
import json
import struct
import zipfile

import numpy as np
from hypothesis import strategies as st

from sim_node.core.state import digest_of

ODD = [None, True, -1, 0, 1, 3, 2**70, 0.5, 1e300, np.nan, "", "x", "a\0b", "../x", [], [[]], [0, 1], {}, {"a": 1}]
ODD_VALUES = st.sampled_from(ODD)
ODD_NUMBERS = {
    "f": [np.nan, np.inf, -np.inf, 1e308, -1e308, 1e9, -1e9, 1e-320, -1, 0, 1, 100],
    "i": [-(2**63), 2**63 - 1, 2**52, -7, -1, 0, 1, 2, 1000],
}


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rezip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)


def changed_somewhere(tree, data):
    """Replace or remove one value anywhere in nested JSON data."""
    places = list(_places(tree))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    if data.draw(st.integers(0, 5)):
        holder[key] = data.draw(ODD_VALUES)
    else:
        del holder[key]


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def with_fitting_digest(members):
    """A snapshot's members as a tool would leave them that knows how the digest is made."""
    with contextlib.suppress(ValueError, TypeError, KeyError, EOFError):
        index = json.loads(members["index.json"])
        arrays = {name: content for name, content in members.items() if name.startswith("state/")}
        arrays = {name[len("state/") : -len(".npy")]: np.load(io.BytesIO(each)) for name, each in arrays.items()}
        return {**members, "index.json": json.dumps({**index, "digest": digest_of(index["tick"], arrays)}).encode()}
    return members


def edited(members, script):
    """Each six bytes of the script are an edit: the kind of member, the member, a place in it, how, and a value."""
    members = dict(members)
    for kind, number, place, how, value in struct.iter_unpack("BBHBB", script[: min(len(script) // 6, 8) * 6]):
        names = [name for name in members if (".json" if kind % 2 else ".npy") in name]
        name = names[number % len(names)] if names else None
        if name and how == 255:
            del members[name]
        elif name:
            members[name] = (_edited_json if kind % 2 else _edited_array)(members[name], place, how % 8, value)
    return members


def _edited_json(content, place, how, value):
    tree = json.loads(content)
    if places := list(_places(tree)):
        (holder, key), (other, other_key) = places[place % len(places)], places[(place + value) % len(places)]
        if how == 0:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(other[other_key] if how == 1 else ODD[value % len(ODD)])
    return json.dumps(tree).encode()


def _edited_array(content, place, how, value):
    array = np.load(io.BytesIO(content))
    numbers = ODD_NUMBERS["f" if array.dtype.kind == "f" else "i"]
    with np.errstate(all="ignore"):
        if how == 0:
            rows, flat = np.atleast_1d(array), array.reshape(-1)
            return npy([rows[1:], rows[..., :0], rows[None], flat, flat.sum(), array.astype(np.float32)][value % 6])
        chosen = slice(None) if how < 4 or not array.size else place % array.size
        array.reshape(-1)[chosen] = np.array(numbers[value % len(numbers)]).astype(array.dtype)
    return npy(array)
