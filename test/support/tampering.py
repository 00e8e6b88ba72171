"""Changes stored files as a bad disk, a bad tool or an editor might."""

import zipfile

from hypothesis import strategies as st

ODD_VALUES = st.sampled_from(
    [None, True, -1, 0, 1, 3, 2**70, 0.5, 1e300, float("nan"), "", "x", "a\0b", "../x", [], [[]], [0, 1], {}, {"a": 1}]
)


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
