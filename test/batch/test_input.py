"""What is refused before any work, and what a folder may be resumed with."""

import json
import re
import shutil

import pytest

from sim_node.io.packages import fingerprint

pytest.importorskip("distributed", reason="needs the extra `batch`")

from typer.testing import CliRunner

from sim_node import InputError
from sim_node.batch.arguments import split_sweep
from sim_node.batch.folder import open_folder
from sim_node.batch.plan import make_plan
from sim_node.batch.run import Result
from sim_node.cli.app import app
from sim_node.core.seeds import parse_seeds
from support.worlds import scenario

COUNT = "groups.robot.count"


def test_seeds_are_ranges_with_their_ends_and_lists():
    assert parse_seeds("7, 0..3,2") == [0, 1, 2, 3, 7]


def test_commas_in_brackets_and_quotes_do_not_split_a_sweep():
    assert split_sweep("k=-1, [2,3],{a: 1, b: 2},'x,y',it's,#ff0000") == (
        "k",
        ["-1", "[2,3]", "{a: 1, b: 2}", "'x,y'", "it's", "#ff0000"],
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--seeds 9..0", "Write 0..9"),
        ("--seeds 0-9", "no seed and no range"),
        ("--seeds 0..99999999999", "more than 1,000,000"),
        ("--seeds 1 --seed 2", "Give one of them"),
        ("--steps 1 --duration 2", "Give one of them"),
        ("--duration nan", "seconds from 0 up"),
        ("--workers 1 --scheduler unused", "Give one of them"),
        ("--sweep step", "should be KEY=A,B"),
        ("--sweep step=0.1,", "empty value"),
        ("--sweep step=[1", "do not pair up"),
        ("--sweep step=0.1,0.10", "lists 0.1 twice"),
        ("--sweep step=0.1 --sweep step=0.2", "given twice"),
        ("--sweep step=0.1 --set step=0.2", "also given with --set"),
        ("--sweep seed=1,2", "Use --seeds"),
        (f"--sweep {COUNT}=1,-2", f"with {COUNT}=-2: .*world.yaml: --sweep {COUNT}: should be"),
        (f"--sweep {COUNT}=1,900", f"with {COUNT}=900: "),
        ("--sweep groups.robot.cont=1", "Did you mean 'count'"),
        ("--sweep map=room.yaml,rom.yaml", "Did you mean 'room.yaml'"),
    ],
)
def test_bad_input_is_refused_before_any_work(lab, arguments, words):
    with pytest.raises(InputError, match=words):
        CliRunner().invoke(
            app, ["batch", str(lab.source), "--out", str(lab.out), *arguments.split()], catch_exceptions=False
        )
    assert not lab.out.exists()


def plan_of(lab, source=None, **changes):
    return make_plan(source or lab.source, [0], **{"steps": 10, "sweeps": {COUNT: [1, 2]}, **changes})


def finish(lab, count=1, seed=0, plan=None, **outcome):
    with open_folder(lab.out, plan or plan_of(lab)) as folder:
        folder.add(Result(parameters={COUNT: count}, seed=seed, **(outcome or {"digest": "ab"})))
        return [(result.parameters[COUNT], result.seed) for result in folder.results()]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["world.yaml", "room.yaml", "probe.py", "probe_speed.py"])
@pytest.mark.parametrize("counts", [[1, 2], [3]])
def test_a_changed_file_is_named_and_the_folder_left_alone(lab, name, counts):
    finish(lab)
    before = contents(lab.out)
    with (lab.project / name).open("a") as file:
        file.write("\n# edited\n")
    with pytest.raises(InputError, match=f"from before a change to {name}. Choose another --out"):
        finish(lab, plan=plan_of(lab, sweeps={COUNT: counts}))
    assert contents(lab.out) == before


@pytest.mark.parametrize(
    ("library", "words"), [("numba", "from numba 0.0.1"), ("threadpoolctl", "version of threadpoolctl")]
)
def test_another_version_of_a_library_is_named(lab, library, words):
    """sim uses the first, and only the user's module imports the second."""
    finish(lab)
    manifest = lab.out / "batch.json"
    manifest.write_text(re.sub(rf'{library}": "[^"]+"', f'{library}": "0.0.1"', manifest.read_text()))
    with pytest.raises(InputError, match=words):
        finish(lab)


def test_a_rebuilt_package_has_another_fingerprint(tmp_path, monkeypatch):
    files = [
        "share/ament_index/resource_index/packages/mine",
        "lib/mine/node",
        "lib/python3.12/site-packages/mine/a.py",
    ]
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("1")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    seen = {fingerprint("mine")}
    for name in files[1:]:
        (tmp_path / name).write_text("2")
        seen.add(fingerprint("mine"))
    assert len(seen) == 3


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"source": "swarm"}, "another scenario"),
        ({"steps": 11}, "runs of 10 steps, not 11 steps"),
        ({"settings": {"step": 0.1}}, "other --set values"),
        ({"sweeps": {}}, "other --sweep keys"),
    ],
)
def test_another_experiment_is_refused(lab, changes, words):
    finish(lab)
    with pytest.raises(InputError, match=words):
        finish(lab, plan=plan_of(lab, **changes))


def test_a_moved_project_adds_seeds_and_values_in_a_stable_order(lab, tmp_path):
    finish(lab, 2, 10)
    finish(lab, 2, 9)
    moved = shutil.move(lab.project, tmp_path / "moved") / "world.yaml"
    finish(lab, 3, 0, plan_of(lab, moved, sweeps={COUNT: [3]}))
    assert finish(lab, 1, 4, plan_of(lab, moved)) == [(1, 4), (2, 9), (2, 10), (3, 0)]


def test_failed_runs_are_due_again_and_alone_do_not_bind_the_folder(lab):
    finish(lab, error="broken")
    with open_folder(lab.out, plan_of(lab)) as folder:
        assert not folder.has_finished({COUNT: 1}, 0)
    (lab.project / "probe_speed.py").write_text("SPEED = 0.25")
    assert finish(lab, 2) == [(2, 0)]


def test_a_damaged_line_costs_only_its_own_run(lab, caplog):
    finish(lab, 1)
    finish(lab, 2)
    journal = lab.out / "runs.jsonl"
    journal.write_bytes(b"\0\xff" + journal.read_bytes())
    assert finish(lab, 2, 1) == [(2, 0), (2, 1)]
    assert "runs.jsonl:1: is damaged" in caplog.text


def test_files_of_unknown_origin_or_version_are_kept(lab):
    finish(lab)
    manifest = lab.out / "batch.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "version": 2}))
    with pytest.raises(InputError, match=r"batch.json:1: version: is 2"):
        finish(lab)
    manifest.unlink()
    with pytest.raises(InputError, match=r"no batch\.json"):
        finish(lab)
    assert lab.finished() == 1
    with pytest.raises(InputError, match="cannot be used as a folder"), open_folder(lab.source, plan_of(lab)):
        pass


def test_a_run_takes_the_scenarios_duration_unless_told():
    world = scenario(top={"duration": 3})
    assert [variant.steps for variant in make_plan(world).variants] == [150]
    assert [variant.steps for variant in make_plan(world, sweeps={"duration": [1, 2]}).variants] == [50, 100]
    assert [variant.steps for variant in make_plan(world, duration=1).variants] == [50]
