"""Whatever a snapshot holds, it opens or is refused in one clear line."""

import contextlib
import hashlib
import io
import json
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sim_node import InputError, Simulation
from support.tampering import changed_somewhere, members_of, rezip, with_fitting_digest
from support.worlds import LIDAR, load

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    simulation, _ = load(count=2, sensors={"scan": {**LIDAR, "beams": 8}}, controller={"type": "avoid"})
    simulation.step(5)
    path = tmp_path_factory.mktemp("snapshots") / "good"
    simulation.save(path)
    return path


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def tampered(good, change, **members):
    members = {**members_of(good), **members}
    index = json.loads(members["index.json"])
    change(index)
    return rezip(good.with_name("bad"), {**members, "index.json": json.dumps(index)})


def robot(index):
    return index["scenario"]["data"]["groups"]["robot"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda index: index.update(version=4), "has version 4, but this sim reads up to version 3. Update sim"),
        (lambda index: index.update(format="sim part"), "is not a snapshot"),
        (lambda index: index.update(tick=6), "do not give its digest"),
        (lambda index: index["rosters"]["robot"].update(runs=[[0, 10**12]]), "more than .* bodies"),
        (lambda index: index["rosters"]["robot"].update(runs=[[1, 2], [0, 1]]), "do not rise"),
        (lambda index: index["rosters"].clear(), "groups are not those"),
        (lambda index: robot(index).update(controller={"type": "this:s"}), "would run the module 'this'"),
        (lambda index: robot(index).update(controller={"type": "sim_node.__main__:x"}), "would run the module"),
        (lambda index: index["scenario"]["data"].update(map=__file__), "not among the files"),
        (lambda index: index["scenario"]["data"].update(include="swarm"), "not among the files"),
    ],
)
def test_a_changed_index_is_named(good, change, words):
    path = tampered(good, change)
    with pytest.raises(InputError, match=words) as caught:
        Simulation.restore(path)
    assert str(caught.value).startswith(str(path)) and "this" not in sys.modules


def test_a_profile_that_it_carries_cannot_import_later(good):

    profile = b"controller: {type: 'this:s'}"
    sha = hashlib.sha256(profile).hexdigest()

    def plant(index):
        index["scenario"]["files"][f"{index['scenario']['folders'][0]}/epuck"] = sha

    restored = Simulation.restore(tampered(good, plant, **{f"files/{sha}": profile}))
    with pytest.raises(InputError, match="would run the module 'this'"):
        restored.spawn("epuck")


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([{}, {}], object), "does not unpack"),
        (np.zeros((3, 3)), r"holds float64 \(3, 3\), not float64 \(2, 3\)"),
        (np.full((2, 3), np.nan), "not finite"),
    ],
)
def test_a_bad_array_is_named_even_under_a_matching_digest(good, array, words):
    members = with_fitting_digest({**members_of(good), "state/bodies/pose.npy": npy(array)})
    with pytest.raises(InputError, match=f"bodies/pose.*{words}"):
        Simulation.restore(rezip(good.with_name("bad"), members))


def test_a_zip_bomb_is_refused_by_its_declared_size(good):
    path = rezip(good.with_name("bomb"), members_of(good))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("files/big", b"")
        archive.getinfo("files/big").file_size = 2**40
    with pytest.raises(InputError, match="unpacks to more than"):
        Simulation.restore(path)


@QUICK
@given(st.data())
def test_changed_bytes_are_refused_or_harmless(good, data):
    content = bytearray(good.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place : place + data.draw(st.sampled_from([1, 4, len(content)]))] = data.draw(st.binary(max_size=4))
    good.with_name("bad").write_bytes(content)
    with contextlib.suppress(InputError):
        assert Simulation.restore(good.with_name("bad")).digest() == Simulation.restore(good).digest()


@QUICK
@given(st.data())
def test_any_index_is_refused_or_steps(good, data):
    path = tampered(good, lambda index: changed_somewhere(index, data))
    with contextlib.suppress(InputError):
        simulation = Simulation.restore(path)
        simulation.step(2)
        assert simulation.steps == 7 and np.isfinite(simulation.groups["robot"].pose2d).all()
